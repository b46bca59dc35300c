# SPDX-License-Identifier: MIT
"""The multi-variant monitor, its agent, and the way in which programs are linked for them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, libsmv, llvm, zydis
from pinfold.build.compiler import OWN_FLAGS, cc, key_for
from pinfold.build.steps import step
from pinfold.spec.architecture import X86
from pinfold.support import console, processes
from pinfold.support.sources import source

# The monitor looks for the agent beside itself.
MONITOR, AGENT = "mvee", "libmvee.so"
# Beside a program: the same with its debug information, which names the host's folders.
UNSTRIPPED = "unstripped"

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
            [*own, *flags, "-o", into / MONITOR, *monitor, decoder / "libZydis.a"],
            [*own, *_AGENT_FLAGS, "-o", into / AGENT, *agent],
        ]
        with console.progress("Building the monitor"), processes.workers(2) as pool:
            list(pool.map(step, commands))

    parts = [code / part for part in ("common", "monitor", "agent")]
    return cache.artefact("mvee", key_for(X86, *parts, decoder.name), build)


@dataclass(frozen=True)
class MonitoredLink:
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
        unstripped = program.rename(program.with_name(UNSTRIPPED))
        step([f"{X86.toolchain}strip", "--strip-debug", "-o", program, unstripped])


def _plugin() -> Path:
    return llvm.plugin("mvee-pass", source("guest-userland/mvee/pass"))


def pass_arguments(lines: Sequence[str]) -> list[str]:
    """For Clang. Only a plugin that -fplugin has loaded can have options."""
    plugin = _plugin()
    options = [word for line in lines for word in ("-mllvm", f"-mvee-line={line}")]
    return [f"-fplugin={plugin}", f"-fpass-plugin={plugin}", *options]
