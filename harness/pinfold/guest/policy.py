# SPDX-License-Identifier: MIT
"""A policy's file, checked and made ready for the driver, the library or the replayer."""

from pathlib import Path

from pinfold.build import cache
from pinfold.build.steps import step, tool_version
from pinfold.guest.inputs import snapshot
from pinfold.guest.users_c import UsersC
from pinfold.spec.architecture import Architecture
from pinfold.support.errors import InputError
from pinfold.support.sources import source

# What the driver calls a user's policy.
USERS = "user"
_USERS_SYMBOL = f"pf_policy_{USERS}"

# No C library, but the compiler's own headers, such as stdint.h. The macro lets limits.h work so.
_FREESTANDING = [
    *("-std=gnu11", "-O2", "-ffreestanding", "-fno-stack-protector"),
    *("-nostdinc", "-iwithprefix", "include", "-D_LIBC_LIMITS_H_"),
]
# Mistakes that would crash a kernel, or overflow its stack.
_ERRORS = [
    *("-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types"),
    *("-Werror=int-conversion", "-Werror=return-type"),
    *("-Werror=vla", "-Werror=frame-larger-than=1024"),
]
# What the kernel exports of the functions that a compiler calls unasked.
_PROVIDED = {
    *("memcpy", "memmove", "memset", "memcmp"),
    *(f"__aeabi_{name}" for name in ("idiv", "idivmod", "uidiv", "uidivmod")),
}
# Far from all that Linux maps by itself. guest-userland/libshred-user/policy.c loads it there.
_ON_ITS_OWN = [
    *("-fPIE", "-no-pie", "-static", "-nostdlib", "-s"),
    "-Wl,-Ttext-segment=0x200000000000,--entry=pf_chosen_policy,--build-id=none,-z,norelro",
]
_TRAPS = ["-fsanitize=bounds-strict", "-fsanitize-undefined-trap-on-error"]


def _source(file: Path, cc: str, *flags: str) -> UsersC:
    return UsersC(file, [cc, *_FREESTANDING, f"-I{source('models/policy')}", *flags])


def _text(file: Path, cc: str, *flags: str) -> str:
    """Return the policy as a text that stands for all that it reads, and compiles anywhere."""
    own = _source(file, cc, *flags)
    text = own.preprocessed("-P")
    for name, path in own.assembled(text).items():
        text = text.replace(rf"\"{name}\"", rf"\"{snapshot(path)}\"")
        text += f"// {cache.digest(path)}\n"
    return text


def identity(file: Path) -> str:
    return cache.digest(_text(file, "cc"))


def _check(file: Path, cc: str, flags: list[str], symbol: str, folder: Path) -> None:
    compiled = folder / "policy.o"
    _source(file, cc, *flags).compile(*_ERRORS, "-fno-pic", "-c", "-o", compiled)
    kinds = dict(line.split()[:2] for line in step(["nm", "-gP", compiled]).splitlines())
    if kinds.get(symbol, "U") == "U":
        raise InputError(f"{file} defines no policy. It needs: const struct pf_policy PF_POLICY")
    if calls := [name for name, kind in kinds.items() if kind == "U" and name not in _PROVIDED]:
        raise InputError(
            f"{file} needs {', '.join(calls)}. A policy runs in the kernel, where it has no C "
            "library, no floating point and, on ARM, no 64-bit division"
        )
    # So that its own names cannot clash with the driver's.
    if exported := [name for name, kind in kinds.items() if kind != "U" and name != symbol]:
        raise InputError(f"{file}: declare {', '.join(exported)} as static")


def _driver_flags(architecture: Architecture) -> list[str]:
    return [f"-DPF_POLICY={_USERS_SYMBOL}", *architecture.integer_flags]


def users_files(file: Path, architecture: Architecture) -> list[Path]:
    """Return the file, and all that it includes."""
    return _source(file, architecture.cc, *_driver_flags(architecture)).sources()


def for_the_driver(file: Path, architecture: Architecture) -> Path:
    """One C file that includes nothing."""
    flags = _driver_flags(architecture)
    text = _text(file, architecture.cc, *flags)

    def build(folder: Path) -> None:
        _check(file, architecture.cc, flags, _USERS_SYMBOL, folder)
        (folder / "policy.c").write_text(text)

    key = cache.digest(tool_version(architecture.cc), flags, text)
    return cache.artefact("policy", key, build) / "policy.c"


def for_the_library(file: Path, architecture: Architecture) -> Path:
    """An executable that needs nothing else, and whose entry point is the policy."""
    cc, flags = architecture.cc, list(architecture.integer_flags)
    strings = source("guest-userland/libsalus/inside/string.c")

    def build(folder: Path) -> None:
        _check(file, cc, flags, "pf_chosen_policy", folder)
        step([cc, "-O2", "-fPIE", "-fno-builtin", *flags, "-c", "-o", folder / "string.o", strings])
        _source(file, cc, *flags).compile(
            *_TRAPS, *_ON_ITS_OWN, f"-Wl,{folder}/string.o", "-o", folder / "policy"
        )

    key = cache.digest(tool_version(cc), _ON_ITS_OWN, strings, _text(file, cc, *flags))
    return cache.artefact("library-policy", key, build) / "policy"


def opens_at_fault(executable: Path) -> bool:
    """Read .open, the first field of a policy from for_the_library()."""
    from elftools.elf.elffile import ELFFile

    with executable.open("rb") as file:
        elf = ELFFile(file)
        file.seek(next(elf.address_offsets(elf["e_entry"])))
        return any(file.read(4))


def for_the_replayer(file: Path) -> tuple[Path, Path]:
    """Return two shared objects: the policy, and a copy that counts its basic blocks."""
    counter = source("models/replay/blocks.c")

    def build(folder: Path) -> None:
        _check(file, "cc", [], "pf_chosen_policy", folder)
        shared = [*_TRAPS, "-shared", "-fPIC"]
        step(["cc", "-O2", "-fPIC", "-c", "-o", folder / "blocks.o", counter])
        _source(file, "cc").compile(*shared, "-o", folder / "policy.so")
        metering = ["-fsanitize-coverage=trace-pc", f"-Wl,{folder}/blocks.o"]
        _source(file, "cc").compile(*shared, *metering, "-o", folder / "metered.so")

    key = cache.digest(tool_version("cc"), counter, identity(file))
    folder = cache.artefact("replay-policy", key, build)
    return folder / "policy.so", folder / "metered.so"
