# SPDX-License-Identifier: MIT
"""Programs from the kernel's own tools/testing/selftests."""

from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, libsmv
from pinfold.build.kernel import Kernel
from pinfold.build.steps import step, tool_version
from pinfold.build.userland import Userland
from pinfold.sources import source
from pinfold.spec.architecture import ARCHITECTURES, X86

# The tests pass libc's timespec to ARM's old system calls, which take 32 bits of seconds.
_FLAGS = ["-O2", "-pthread", "-D_GNU_SOURCE=", "-U_TIME_BITS", "-w"]


@dataclass(frozen=True)
class Selftest:
    # A program's, without ".c"; or a folder's, which stands for each program in it.
    path: str
    # What it prints only if it ran and passed: some exit with 0 where they test nothing. None for
    # a test of views, which must pass with a view for each thread whatever it passes without.
    success: str | None
    architectures: tuple[str, ...] = tuple(ARCHITECTURES)
    # Further sources beside it.
    helpers: tuple[str, ...] = ()
    # Where its headers are, in the kernel's tree.
    include: str = "tools/include"
    # Besides each program once, without arguments.
    commands: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return Path(self.path.removesuffix("/functional")).name


_ALL_PASSED = r"Totals: pass:[1-9]\d* fail:0 xfail:0 xpass:0 skip:0 error:0"
# The combinations that its run.sh tries.
_REQUEUE_FLAGS = [
    *("-b", "-l", "-o", "-b -l", "-b -o"),
    *(f"{f}-t {ns}" for f in ("", "-b ", "-l ", "-b -l ", "-b -o ") for ns in (5000, 500_000)),
    *(f"{f} -t 2000000000" for f in ("-l", "-b -l")),
]

SELFTESTS = [
    Selftest("mm/protection_keys", r"done \(all tests OK\)", (X86.name,)),
    Selftest("mm/pkey_sighandler_tests", _ALL_PASSED, (X86.name,)),
    Selftest("sigaltstack/sas", _ALL_PASSED),
    Selftest("mm/mremap_dontunmap", _ALL_PASSED),
    Selftest(
        "futex/functional",
        None,
        include="tools/testing/selftests/futex/include",
        commands=tuple(f"futex_requeue_pi {flags}" for flags in _REQUEUE_FLAGS),
    ),
    Selftest("mm/cow", None, helpers=("vm_util.c", "thp_settings.c"), include="tools/include/uapi"),
    Selftest("mm/mremap_test", None),
]


def _objects(kernel: Kernel, test: Selftest) -> Path:
    """A relocatable object for each of its programs."""
    cc, headers = kernel.architecture.cc, source("guest-userland/selftest-headers")

    def build(into: Path) -> None:
        # What its Makefile would generate, for a host without liburing.
        (into / "local_config.h").touch()
        with kernel.source_tree() as tree:
            tests = tree / "tools/testing/selftests"
            includes = [headers, tests, tree / test.include, into]
            # protection_keys saves its state with XSAVE.
            machine = ["-mxsave"] if kernel.architecture is X86 else []
            flags = [*_FLAGS, *machine, *(f"-I{folder}" for folder in includes), "-r"]
            for main in sorted((tests / test.path).glob("*.c")) or [tests / f"{test.path}.c"]:
                files = [main, *map(main.with_name, test.helpers)]
                target = into / f"{main.stem}.o"
                title = f"Building {main.stem}"
                step([cc, *flags, "-o", target, *files], title=title, blame=kernel.blame)

    origin = kernel.snapshot.tools_sha256 if kernel.snapshot else kernel.tarball.sha256
    key = cache.digest(origin, tool_version(cc), test, headers)
    return cache.artefact("selftest-objects", key, build)


def build_selftest(kernel: Kernel, test: Selftest, thread_views: bool = False) -> dict[str, Path]:
    """All that the guest needs to run it, by path there. Its programs are in selftests/."""
    architecture, objects = kernel.architecture, _objects(kernel, test)
    libraries = libsmv.link_arguments(architecture, automatic=True) if thread_views else []

    def build(into: Path) -> None:
        for folder in ("selftests", "etc"):
            (into / folder).mkdir()
        for file in objects.glob("*.o"):
            target = into / "selftests" / file.stem
            step([architecture.cc, "-static", "-s", "-pthread", "-o", target, file, *libraries])
        (into / "etc/passwd").write_text("root:x:0:0:root:/:/bin/sh\n")

    folder = cache.artefact("selftest", cache.digest(objects.name, *libraries), build)
    reaper = Userland(architecture).own_program([source("guest-userland/reaper/reaper.c")])
    return {"program": reaper} | {str(n): path for n, path in cache.files_under(folder).items()}
