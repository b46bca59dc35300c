# SPDX-License-Identifier: MIT
"""Runs programs from the kernel's own selftests: those that pinfold has chosen, or any by name."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pinfold.backends.dispatch import run_guest
from pinfold.boot.guest import Guest
from pinfold.guest.selftests import Collection, NotCompiledError
from pinfold.guest.userland import Userland
from pinfold.mechanisms.table import lack_of
from pinfold.mechanisms.views import Views
from pinfold.results.record import Record, Verdict
from pinfold.spec.architecture import ARCHITECTURES, ARM64, X86, Port
from pinfold.studies.conformance.results import Outcome, Result, label
from pinfold.support.errors import InputError

_PASSED = re.compile(r"(?m)^ok (?:\d+ )?(?!.*# SKIP)(.*)$")
# The lines of the Test Anything Protocol. Those of the reaper have no number.
_TAP = re.compile(r"(?m)^(not )?ok \d+\b(.*)$")
_ALL_PASSED = r"Totals: pass:[1-9]\d* fail:0 xfail:0 xpass:0 skip:0 error:0"
# tools/testing/selftests/kselftest.h calls this KSFT_SKIP.
_SKIP_STATUS = 4
# As in guest-userland/reaper/reaper.c.
_MAX_WORDS = 64


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"selftest: {command}: {error}") from None
    if len(words) > _MAX_WORDS or "/" in words[0]:
        raise InputError(f"selftest: give a program's name and at most {_MAX_WORDS - 1} arguments")
    return words


def _with_commands(guest: Guest, files: dict[str, Path], commands: Sequence[str]) -> Guest:
    point = guest.point.model_copy(update={"args": tuple("\t".join(_words(c)) for c in commands)})
    return replace(guest, point=point, files=guest.files | files)


def _has_ended(record: Record) -> bool:
    return record.verdict in (Verdict.PASS, Verdict.FAIL) and record.exit_code is not None


@dataclass(frozen=True)
class Chosen:
    """One of those that pinfold test runs by default."""

    name: str
    # One of its source files. Releases have moved some to other collections.
    source: str
    # Without one, it is every program of the collection.
    program: str | None
    # What it prints only if it ran and passed: some exit with 0 where they test nothing. None for
    # a test of views, which must pass with a view for each thread whatever it passes without.
    success: str | None
    architectures: tuple[str, ...] = tuple(ARCHITECTURES)
    # Besides each program once, without arguments.
    commands: tuple[str, ...] = ()
    # The program's name there, if it is also built for 32 bits.
    on_x86: str | None = None

    @property
    def needs_driver(self) -> bool:
        return self.success is not None

    def _why_not(self, guest: Guest) -> str | None:
        if guest.kernel.architecture.name not in self.architectures:
            return f"only for {', '.join(self.architectures)}"
        if self.success is None and not guest.kernel.has_hooks:
            return f"unsupported: {lack_of([Views.name])}"
        if self.success is None and (lack := guest.kernel.architecture.why_not(Port.VIEWS)):
            return f"unsupported: {lack}"
        return None if Collection.having(guest.kernel, self.source) else "not in this release"

    def prepare(self, guest: Guest, *, views: bool = True) -> Guest:
        if why := self._why_not(guest):
            raise InputError(f"{self.name} cannot run: {why}")
        collection = Collection.having(guest.kernel, self.source)
        assert collection
        program = self.on_x86 if self.on_x86 and guest.kernel.architecture is X86 else self.program
        built = collection.build(program)
        files = built.files(guest.kernel.architecture)
        if views and self.success is None:
            userland = Userland(guest.kernel.architecture, thread_views=True)
            files |= userland.preload | userland.shared_libraries(*userland.preload.values())
        programs = [program] if program else built.programs
        return _with_commands(guest, files, [*programs, *self.commands])

    def run(self, guest: Guest, logs: Path) -> list[Result]:
        title = f"the kernel's selftest {self.name}"
        result = Result(label(guest.point), self.name, title, selection=("case", self.name))
        if why := self._why_not(guest):
            return [result.having(Outcome.SKIPPED, why)]

        record = run_guest(self.prepare(guest, views=False), logs / self.name)
        if self.success is None and _has_ended(record):
            plain, record = record, run_guest(self.prepare(guest), logs / f"{self.name}-views")
            if _has_ended(record):
                verdict = compare_selftests(plain.stdout, record.stdout)
                return [replace(result, logs=record.logs).having(*verdict)]
        if record.verdict is not Verdict.PASS or self.success is None:
            return [result.of_bad_run(record)]
        result = replace(result, logs=record.logs)
        if not re.search(self.success, record.stdout + record.stderr):
            return [result.having(Outcome.FAILED, "it exited with 0, but did not run its tests")]
        return [result]


def compare_selftests(plain: str, with_views: str) -> tuple[Outcome, str]:
    """Judge two runs by what they printed."""
    before, after = (Counter(_PASSED.findall(text)) for text in (plain, with_views))
    if lost := before - after:
        return Outcome.FAILED, f"passes only without views: {next(iter(lost))}"
    if not before:
        return Outcome.FAILED, "nothing passes, even without views"
    return Outcome.PASSED, f"all {before.total()} that pass without views"


# The combinations that its run.sh tries.
_REQUEUE_FLAGS = [
    *("-b", "-l", "-o", "-b -l", "-b -o"),
    *(f"{f}-t {ns}" for f in ("", "-b ", "-l ", "-b -l ", "-b -o ") for ns in (5000, 500_000)),
    *(f"{f} -t 2000000000" for f in ("-l", "-b -l")),
]

CHOSEN = [
    Chosen(
        "protection_keys",
        "protection_keys.c",
        "protection_keys",
        r"done \(all tests OK\)|Totals: pass:[1-9]\d* fail:0",
        (X86.name, ARM64.name),
        on_x86="protection_keys_64",
    ),
    Chosen(
        "pkey_sighandler_tests",
        "pkey_sighandler_tests.c",
        "pkey_sighandler_tests_64",
        _ALL_PASSED,
        (X86.name,),
    ),
    Chosen(
        "poe_siginfo",
        "signal/testcases/poe_siginfo.c",
        "poe_siginfo",
        r"(?s)POR_EL0 sigframe present on system with POE.*completed\. PASS",
        (ARM64.name,),
    ),
    Chosen("hwcap", "abi/hwcap.c", "hwcap", r"(?m)^ok \d+ sigill_POE$", (ARM64.name,)),
    Chosen("sas", "sas.c", "sas", _ALL_PASSED),
    Chosen("mremap_dontunmap", "mremap_dontunmap.c", "mremap_dontunmap", f"{_ALL_PASSED}|\\AOK\n"),
    Chosen(
        "futex",
        "functional/futex_requeue_pi.c",
        None,
        None,
        commands=tuple(f"futex_requeue_pi {flags}" for flags in _REQUEUE_FLAGS),
    ),
    Chosen("cow", "cow.c", "cow", None),
    Chosen("mremap_test", "mremap_test.c", "mremap_test", None),
]


def judge_output(status: int, output: str) -> tuple[Outcome, str]:
    """Judge a selftest that has ended, by its exit status and by the results that it printed."""
    lines = _TAP.findall(output)
    failed = [text.strip() for bad, text in lines if bad and "# SKIP" not in text]
    skipped = sum("# SKIP" in text for _, text in lines)
    counts = {"passed": len(lines) - len(failed) - skipped, "skipped": skipped}
    tally = ", ".join(f"{count} {word}" for word, count in counts.items() if count)

    if failed:
        return Outcome.FAILED, f"{len(failed)} of {len(lines)} failed, first {failed[0]!r}"
    if status not in (0, _SKIP_STATUS):
        return Outcome.FAILED, f"it exited with {status}"
    if not counts["passed"] and (lines or status == _SKIP_STATUS or "1..0" in output):
        return Outcome.SKIPPED, tally or "it skipped itself"
    return Outcome.PASSED, tally


@dataclass(frozen=True)
class Named:
    """A program or a script of any collection, with its arguments."""

    collection: str
    command: str
    needs_driver = False

    @classmethod
    def all_in(cls, typed: str, guest: Guest) -> Iterator["Named"]:
        """Take "mm:cow", "mm:gup_test -u", or "futex" for all that the collection would run."""
        name, _, command = (part.strip() for part in typed.partition(":"))
        collection = Collection.named(guest.kernel, name)
        commands = [shlex.join(_words(command))] if command else collection.build(None).listed
        if not commands:
            raise InputError(f"selftest: {name} lists no test for this architecture")
        return (cls(collection.name, each) for each in commands)

    def prepare(self, guest: Guest) -> Guest:
        program = _words(self.command)[0]
        built = Collection(guest.kernel, self.collection).build(program)
        return _with_commands(guest, built.files(guest.kernel.architecture), [self.command])

    def run(self, guest: Guest, logs: Path) -> list[Result]:
        name = f"{self.collection}:{self.command}"
        result = Result(label(guest.point), name, "a selftest", selection=("selftest", name))
        try:
            prepared = self.prepare(guest)
        except NotCompiledError as error:
            return [result.having(Outcome.FAILED, str(error))]
        record = run_guest(prepared, logs / re.sub(r"[^\w.-]+", "_", name)[:200])
        if not _has_ended(record):
            return [result.of_bad_run(record)]
        assert record.exit_code is not None
        verdict = judge_output(record.exit_code, record.stdout)
        return [replace(result, logs=record.logs).having(*verdict)]
