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

ZYDIS = upstream.Upstream(
    name="Zydis",
    package="zydis",
    kind="deb-src",
    suites=("trixie",),
    series="4.",
    locked_version="4.1.1-1",
    locked_sha256="dcc31180a31e7f568d79d55f8181bd961981559a5666bf6fac43a69ad8b406bf",
    release_url="https://github.com/zyantific/zydis/archive/refs/tags/v4.1.1.tar.gz",
)
# Only its headers are needed.
ZYCORE = upstream.Upstream(
    name="Zycore",
    package="zycore-c",
    kind="deb-src",
    suites=("trixie",),
    series="1.",
    locked_version="1.5.2-1",
    locked_sha256="828f2e2e502c4a339c53162b865afd13de80fdfa068a9ba18032e743243027ea",
    release_url="https://github.com/zyantific/zycore-c/archive/refs/tags/v1.5.2.tar.gz",
)
_DECODER = (ZYDIS, ZYCORE)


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
