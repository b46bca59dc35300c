# SPDX-License-Identifier: MIT
"""The S-compiler's parts for one guest: passes, runtime, in-shred libc and driver."""

import shutil
import sys
from pathlib import Path

from pinfold.build import cache, libsmv, llvm, sysroot
from pinfold.build.compiler import OWN_FLAGS, arch_folder, includes
from pinfold.build.steps import step
from pinfold.spec.architecture import X86, Architecture
from pinfold.support import console, processes
from pinfold.support.sources import source

# The files of its folder, as guest-userland/scompiler/driver.py knows them.
_COMMAND, _PLUGIN, _OUTSIDE, _FLAGS = "shred-cc", "shreds.so", "liboutside.a", "flags"


def vanilla_cc(architecture: Architecture) -> list[str]:
    """Clang for the guest, with nothing of ours."""
    target = f"--target={architecture.toolchain.rstrip('-')}"
    # On x86, constants that shared a page with code could be run as a write of the rights register.
    pages = ["-Wl,-z,separate-code"] if architecture is X86 else []
    linker = ["--start-no-unused-arguments", "-fuse-ld=lld", *pages, "--end-no-unused-arguments"]
    return [llvm.CLANG, target, *architecture.clang_flags, *linker]


def shred_cc(architecture: Architecture) -> list[str]:
    return [str(folder(architecture) / _COMMAND)]


def _build_parts(architecture: Architecture, into: Path) -> None:
    code = source("guest-userland/scompiler")
    headers = [f"-I{each}" for each in includes()]
    clang = [*vanilla_cc(architecture), *headers, *OWN_FLAGS, "-Os", "-fPIC"]

    def bitcode(name: str, *flags: str) -> None:
        scratch = into / name
        scratch.mkdir()
        files = sorted((code / name).glob("*.c"))
        step([*clang, "-fno-builtin", *flags, "-c", *files], cwd=scratch)
        step([llvm.tool("llvm-link"), "-o", into / f"{name}.bc", *sorted(scratch.iterdir())])
        shutil.rmtree(scratch)

    with processes.workers(2) as pool:
        # The libc is checked like a program's own code, so it too is not optimised yet.
        unoptimised = ["-flto", f"-fpass-plugin={into / _PLUGIN}", "-D__SHRED_CC__"]
        libc = pool.submit(bitcode, "libc", *unoptimised)
        bitcode("runtime", "-flto")
        gate = arch_folder(architecture) / "shred_gate.S"
        step([*clang, "-E", "-P", f"-I{code}/runtime", gate, "-o", into / "gate.s"])
        # A plug-in cannot take hint.c from libshred, which is not position-independent.
        outside = [code / "outside.c", source("guest-userland/libshred/hint.c")]
        step([*clang, "-fvisibility=hidden", "-c", *outside], cwd=into)
        step([llvm.tool("llvm-ar"), "rcsD", _OUTSIDE, "outside.o", "hint.o"], cwd=into)
        libc.result()


def folder(architecture: Architecture) -> Path:
    code = source("guest-userland/scompiler")
    plugin = llvm.plugin("shreds", code / "pass")
    python = str(Path(sys.executable).resolve())
    libshred: list[str | Path] = [sysroot.libshred(architecture)]
    views = libsmv.link_arguments(architecture)

    def build(into: Path) -> None:
        with console.progress(f"Building the S-compiler for {architecture.name}"):
            shutil.copy(plugin, into / _PLUGIN)
            _build_parts(architecture, into)
        for each in includes():
            shutil.copytree(each, into / "include", dirs_exist_ok=True)
        # Makefiles name libsmv like this. The driver links the real one if the program calls it.
        for name in ("libsmv.a", "libsmv_lib.a"):
            (into / name).write_text("!<arch>\n")
        # It has its own copies, since an edit to any workload gives the sysroot a new path.
        (into / "lib").mkdir()
        final = into.with_suffix("")
        lines = [vanilla_cc(architecture), [f"-isystem{final}/include"]]
        for words in (libshred, views):
            files = [Path(shutil.copy(w, into / "lib")) for w in words if isinstance(w, Path)]
            options = [word for word in words if isinstance(word, str)]
            lines.append([*(f"{final}/lib/{file.name}" for file in files), *options])
        (into / _FLAGS).write_text("\n".join(map("\0".join, lines)))
        (into / _COMMAND).write_text(f"#!{python} -IS\n{(code / 'driver.py').read_text()}")
        (into / _COMMAND).chmod(0o755)

    inputs = [code, arch_folder(architecture), *includes(), *libshred, *views]
    key = cache.digest(str(plugin), python, vanilla_cc(architecture), OWN_FLAGS, *inputs)
    return cache.artefact(f"scompiler-{architecture.name}", key, build)
