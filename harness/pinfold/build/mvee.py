# SPDX-License-Identifier: MIT
"""Multi-variant execution: the monitor, its agent, and programs that can run under them."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

from pinfold import console, processes
from pinfold.build import cache, elf, libsmv, llvm, zydis
from pinfold.build.compiler import OWN_FLAGS, cc, key_for
from pinfold.build.inputs import snapshot_of
from pinfold.build.steps import step
from pinfold.errors import InputError
from pinfold.sources import source
from pinfold.spec import baseline
from pinfold.spec.accesses import PROGRAM, Accesses, read_accesses
from pinfold.spec.architecture import X86
from pinfold.spec.point import Point

# Paths in the guest. The monitor looks for the agent beside itself.
MONITOR, AGENT, SITES = "pinfold/mvee", "pinfold/libmvee.so", "pinfold/sites"
# Init sends it to the host.
_LOG = "/pinfold/monitor.log"
# mvee.h puts this section in a program that calls mvee_exec().
_LAUNCHER = ".mvee_launcher"
# Beside a program: the same with its debug information, which names the host's folders.
_UNSTRIPPED = "unstripped"

# A patched site calls the agent between any two instructions, so it must leave the vector
# registers alone. And its loops must not become calls of its own wrappers.
_AGENT_FLAGS = [
    *("-shared", "-fPIC", "-fvisibility=hidden", "-fno-semantic-interposition"),
    *("-mgeneral-regs-only", "-fno-builtin", "-fno-tree-loop-distribute-patterns"),
    *("-Wl,-z,now,-Bsymbolic", "-U_FORTIFY_SOURCE"),
]


def _call_names() -> str:
    macros = step([X86.cc, "-dM", "-E", "-include", "asm/unistd.h", "-xc", "/dev/null"])
    rows = sorted((int(n), name) for name, n in re.findall(r"#define __NR_(\w+) (\d+)", macros))
    return "".join(f'[{number}] = "{name}",\n' for number, name in rows)


def folder() -> Path:
    """Holds the monitor, which is static and runs on an x86-64 host too, and the agent."""
    code, decoder = source("guest-userland/mvee"), zydis.folder()

    def build(into: Path) -> None:
        (into / "call-names.h").write_text(_call_names())
        monitor, agent = (sorted((code / part).glob("*.[cS]")) for part in ("monitor", "agent"))
        own = cc(X86, *OWN_FLAGS, "-mcx16")
        flags = [f"-I{into}", f"-isystem{decoder}/include", "-static", "-flto"]
        commands = [
            [*own, *flags, "-o", into / Path(MONITOR).name, *monitor, decoder / "libZydis.a"],
            [*own, *_AGENT_FLAGS, "-o", into / Path(AGENT).name, *agent],
        ]
        with console.progress("Building the monitor"), processes.workers(2) as pool:
            list(pool.map(step, commands))

    parts = [code / part for part in ("common", "monitor", "agent")]
    return cache.artefact("mvee", key_for(X86, *parts, decoder.name), build)


@dataclass(frozen=True)
class Variants:
    """How a program is linked for the monitor: dynamically, and so that it can be moved."""

    # Source lines whose accesses could get a redirection check, which takes Clang.
    lines: tuple[str, ...] = ()
    # Whether they get it. If not, the compiler is still Clang, so that the points compare.
    redirected: bool = True

    def command(self, *arguments: str | Path) -> list[str | Path]:
        # Only a baseline gets here with views, whose library needs a static link.
        if any(Path(each).name == libsmv.STATIC for each in arguments):
            return cc(X86, "-static", *arguments)
        gcc, *rest = cc(X86, "-g", "-fPIE", "-pie", "-Wl,--build-id=none", *arguments)
        if not self.lines:
            return [gcc, *rest]
        target = f"--target={X86.toolchain.rstrip('-')}"
        return [llvm.CLANG, target, *(pass_arguments(self.lines) if self.redirected else ()), *rest]

    def key_inputs(self) -> list[object]:
        clang = [llvm.version(), self.redirected and _plugin()] if self.lines else []
        return [Path(__file__), self.lines, *clang]

    @staticmethod
    def strip(program: Path) -> None:
        unstripped = program.rename(program.with_name(_UNSTRIPPED))
        step([f"{X86.toolchain}strip", "--strip-debug", "-o", program, unstripped])


def _plugin() -> Path:
    return llvm.plugin("mvee-pass", source("guest-userland/mvee/pass"))


def pass_arguments(lines: Sequence[str]) -> list[str]:
    """For Clang. Only a plugin that -fplugin has loaded can have options."""
    plugin = _plugin()
    options = [word for line in lines for word in ("-mllvm", f"-mvee-line={line}")]
    return [f"-fplugin={plugin}", f"-fpass-plugin={plugin}", *options]


def _profile(point: Point) -> Accesses:
    return read_accesses(Path(point.access_profile)) if point.access_profile else Accesses()


def _has_agent(point: Point) -> bool:
    return point.monitored and point.handling != "fault"


def variants_of(point: Point) -> Variants | None:
    if not (point.monitored or point.is_baseline_for(baseline.VARIANTS)):
        return None
    return Variants(_profile(point).lines, redirected=_has_agent(point))


def files(point: Point, *, recompiled: bool) -> dict[str, Path]:
    """By path in the guest. What the pass has seen to needs no patch, and has moved."""
    built = folder()
    found = {place: built / Path(place).name for place in (MONITOR, AGENT)}
    profile = _profile(point) if _has_agent(point) else Accesses()
    if recompiled and profile.lines:
        profile = profile.in_libraries()
    if profile.sites:
        text = profile.text()
        found[SITES] = snapshot_of(text.encode(), cache.digest(text))
    return found


def command(point: Point, *, has_sites: bool) -> list[str]:
    """The words before the program."""
    options = {
        "variants": point.variants,
        "handling": point.handling,
        "shadow": point.shadow,
        "read-ahead": point.read_ahead,
        "patching": point.patching,
        "log": _LOG,
        **({"access-profile": f"/{SITES}"} if has_sites else {}),
    }
    return [f"/{MONITOR}", *(f"--{name}={value}" for name, value in options.items())]


def is_launcher(program: bytes | memoryview) -> bool:
    """Whether it stays outside, and starts the monitor itself."""
    return bool(elf.machine(program)) and ELFFile(io.BytesIO(program)).has_section(_LAUNCHER)


def check_program(point: Point, program: Path) -> None:
    """Refuses before a boot what the monitor would, or could not give its agent."""
    data = program.read_bytes()
    if not elf.machine(data) or is_launcher(data):
        return
    found = elf.Elf.parse(data)
    if found.kind != "ET_DYN":
        raise InputError(
            f"{point.workload} is not position-independent, so its variants cannot have disjoint "
            "layouts. Link it with -pie"
        )
    if not found.loader and point.handling != "fault":
        raise InputError(
            f"{point.workload} is static, so the agent cannot be loaded into it. Link it "
            "dynamically, or use the handling fault"
        )


def add_lines(accesses: Accesses, program: Path) -> None:
    sites = [site for site in accesses.sites if site.file == PROGRAM]
    if not sites:
        return
    known = each if (each := program.with_name(_UNSTRIPPED)).exists() else program
    addresses = [hex(site.address) for site in sites]
    said = step([f"{X86.toolchain}addr2line", "--basenames", "-e", known, *addresses])
    # Its warnings come first.
    for site, answer in zip(sites, said.splitlines()[-len(sites) :], strict=True):
        found = re.match(r"[^?].*:[1-9]\d*", answer)
        site.line = found[0] if found else None
