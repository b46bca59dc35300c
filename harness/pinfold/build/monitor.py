# SPDX-License-Identifier: MIT
"""The multi-variant monitor, its agent, and the way in which programs are linked for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import libsmv, llvm, sysroot, upstream
from pinfold.build.compiler import cc
from pinfold.build.steps import step
from pinfold.spec.architecture import X86
from pinfold.support.memo import per_command
from pinfold.support.sources import source

# The monitor looks for the agent beside itself.
MONITOR, AGENT = "mvee", "libmvee.so"
# Beside a program: the same with its debug information, which names the host's folders.
UNSTRIPPED = "unstripped"

_DECODER = (upstream.LOCKED["Zydis"], upstream.LOCKED["Zycore"])


def provenance() -> dict[str, dict[str, str]]:
    return {each.name.lower(): upstream.fetch(each).provenance() for each in _DECODER}


@per_command
def folder() -> Path:
    """Holds the monitor and the agent. They are built apart, since they need a download."""
    prefix = sysroot.install(X86, "monitor", ["mvee"], ["-Dparts=monitor"], _DECODER)
    return prefix / sysroot.HELPERS


@dataclass(frozen=True)
class MonitoredLink:
    """How a program is linked for the monitor: dynamically, and so that it can be moved."""

    # Source lines whose accesses could get a redirection check, which takes Clang.
    lines: tuple[str, ...] = ()
    # Whether they get it. If not, the compiler is still Clang, so that the points compare.
    redirected: bool = True

    def command(self, *arguments: str | Path) -> list[str | Path]:
        # Only a baseline gets here with views, whose library needs a static link.
        if any(Path(each).match(libsmv.STATIC) for each in arguments):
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
