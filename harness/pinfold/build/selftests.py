# SPDX-License-Identifier: MIT
"""Programs from the kernel's own tools/testing/selftests."""

from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache
from pinfold.build.kernel import Kernel
from pinfold.build.steps import step, tool_version
from pinfold.build.userland import Userland
from pinfold.sources import source
from pinfold.spec.architecture import ARCHITECTURES, X86

_FLAGS = ["-O2", "-static", "-pthread", "-D_GNU_SOURCE=", "-w"]


@dataclass(frozen=True)
class Selftest:
    path: str
    # What it prints only if it ran and passed: some exit with 0 where they test nothing.
    success: str
    architectures: tuple[str, ...] = tuple(ARCHITECTURES)

    @property
    def name(self) -> str:
        return Path(self.path).name


_ALL_PASSED = r"Totals: pass:[1-9]\d* fail:0 xfail:0 xpass:0 skip:0 error:0"

SELFTESTS = [
    Selftest("mm/protection_keys", r"done \(all tests OK\)", (X86.name,)),
    Selftest("mm/pkey_sighandler_tests", _ALL_PASSED, (X86.name,)),
    Selftest("sigaltstack/sas", _ALL_PASSED),
    Selftest("mm/mremap_dontunmap", _ALL_PASSED),
]


def build_selftest(kernel: Kernel, test: Selftest) -> dict[str, Path]:
    """All that the guest needs to run it, by path there."""
    cc = kernel.architecture.cc

    def build(into: Path) -> None:
        with kernel.source_tree() as tree:
            tests = tree / "tools/testing/selftests"
            includes = [f"-I{tests}", f"-I{tree / 'tools/include'}"]
            # protection_keys saves its state with XSAVE.
            machine = ["-mxsave"] if kernel.architecture is X86 else []
            inputs: list[str | Path] = [*includes, *machine, tests / f"{test.path}.c"]
            step([cc, *_FLAGS, "-o", into / "program", *inputs], title=f"Building {test.name}")
        (into / "passwd").write_text("root:x:0:0:root:/:/bin/sh\n")

    key = cache.digest(kernel.tarball.sha256, tool_version(cc), _FLAGS, test.path)
    folder = cache.artefact("selftest", key, build)
    reaper = Userland(kernel.architecture).own_program([source("guest-userland/reaper/reaper.c")])
    return {"program": reaper, "selftest": folder / "program", "etc/passwd": folder / "passwd"}
