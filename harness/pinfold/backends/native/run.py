# SPDX-License-Identifier: MIT
"""Runs a point's program on the host, several times, and measures its regions."""

import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinfold.backends import common
from pinfold.backends.native.log import Log, read_log
from pinfold.backends.native.marks import planted
from pinfold.boot.guest import Guest
from pinfold.boot.initramfs import boot_plan
from pinfold.boot.simulator import Simulator
from pinfold.build import elf, native
from pinfold.build.locks import locked
from pinfold.build.recipes import Recipe
from pinfold.guest.filesystem import FileSystem
from pinfold.guest.linking import OWN_LIBRARIES
from pinfold.results.channel import Transcript
from pinfold.results.record import MEASURED, Record, Verdict
from pinfold.spec.architecture import X86, Architecture
from pinfold.spec.counters import SECONDS
from pinfold.spec.options.shreds import PKEYS
from pinfold.spec.point import Point
from pinfold.support import host, processes, sources
from pinfold.support.cache_root import cache_root

NOTICE = "the program ran on this host with your rights, and its cycles are measured"
# As much as init passes on from a guest.
_OUTPUT_BYTES, _KEPT_BYTES = 1 << 20, 16 << 20
# These describe a guest.
_OF_A_GUEST = (
    "rootfs",
    "module",
    "kernel_image",
    "kernel_tree",
    "kernel_config",
    "package",
    "client",
)


@dataclass(frozen=True)
class _Run:
    command: list[str]
    finished: processes.Finished
    # What the launcher printed.
    said: list[str]
    transcript: Transcript
    log: Log | None


def _is_loaded(name: str) -> bool:
    return name == "program" or name.startswith(f"{OWN_LIBRARIES}/")


def _unpack(system: FileSystem, root: Path, recorder: bytes, log: Path) -> None:
    """Write the guest's folders and files. Links come last, so that nothing is written past one."""
    for name, entry in sorted(system.entries.items(), key=lambda each: bool(each[1].target)):
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if entry.is_folder:
            path.mkdir(exist_ok=True)
        elif entry.target:
            # An absolute link leads from the guest's root.
            path.symlink_to(f"{root}{entry.target}" if entry.target[0] == "/" else entry.target)
        elif entry.is_file:
            has_marks = _is_loaded(name) and elf.machine(entry.data) == X86.elf_machine
            data = bytes(entry.data)
            path.write_bytes(planted(data, name, recorder, log) if has_marks else data)
            path.chmod(entry.mode & 0o777)


def _output(path: Path) -> tuple[bytes, bool]:
    """Return the start of the file, and whether there is more."""
    if not path.exists():
        return b"", False
    with path.open("rb") as file:
        return file.read(_OUTPUT_BYTES), bool(file.read(1))


def _kept(root: Path, paths: Sequence[str]) -> dict[str, bytes]:
    """Return the regular files at or under these paths, as far as a guest's limit goes."""
    found, room = {}, _KEPT_BYTES
    for top in (root / path.lstrip("/") for path in paths):
        for file in [top, *sorted(each for each in top.rglob("*") if not each.is_symlink())]:
            if file.is_file() and (size := file.stat().st_size) <= room:
                found[f"/{file.relative_to(root)}"], room = file.read_bytes(), room - size
    return found


class Native(Simulator):
    def __init__(self, architecture: Architecture) -> None:
        self._tools = native.tools()

    @staticmethod
    def why_unsupported(point: Point) -> str | None:
        if point.profile.architecture is not X86 or not host.is_x86():
            return f"native runs x86 programs on an x86 host. Choose {X86.reference_machine}"
        if point.mechanism == PKEYS and not host.has_keys():
            return "pkeys needs protection keys, which this host's processor or kernel lacks"
        if point.cores > processes.cpu_count():
            return f"this host has {processes.cpu_count()} cores to use, and not {point.cores}"
        needs = [f"--{name.replace('_', '-')}" for name in _OF_A_GUEST if getattr(point, name)]
        needs += ["--thread-views"] * (point.thread_views == "on")
        needs += ["--variants"] * point.monitored
        if point.workload in sources.applications() and not Recipe(point.workload)["native"]:
            needs.append(point.workload)
        return f"{needs[0]} needs a guest, and native has none" if needs else None

    def provenance(self) -> dict[str, Any]:
        return {"native": host.provenance()}

    def _run_once(self, guest: Guest, scratch: Path) -> _Run:
        point, root, said = guest.point, scratch / "root", list[str]()
        plan = boot_plan(guest)
        _unpack(plan.system, root, (self._tools / "recorder").read_bytes(), scratch / "log")
        environment = [each.replace("=/", f"={root}/", 1) for each in plan.environment]
        launcher = [str(self._tools / "launcher"), str(scratch), str(point.cores)]
        command = [*launcher, *environment, "./program", *point.args]
        finished = processes.run(command, said.append, cwd=root, timeout=point.timeout)

        log = None if finished.status or finished.timed_out else read_log(scratch / "log")
        (stdout, more), (stderr, more_errors) = (_output(scratch / n) for n in ("stdout", "stderr"))
        transcript = Transcript(
            cores_online=point.cores,
            stdout=stdout,
            stderr=stderr,
            truncated=more or more_errors,
            wait_status=log.wait_status if log else None,
            kernel_complained=False,
            init_error="",
            kept=_kept(root, point.keep),
        )
        return _Run(command, finished, said, transcript, log)

    def _measure(self, guest: Guest) -> tuple[_Run, Record]:
        """Each run gets fresh files, since the last one may have changed them."""
        with tempfile.TemporaryDirectory(prefix="pinfold-", dir=cache_root()) as folder:
            run = self._run_once(guest, Path(folder))
        is_full = run.log and not run.log.report
        record = common.conclude(
            guest,
            run.finished,
            run.transcript,
            b"",
            report=run.log and run.log.report,
            expects_report=True,
            simulator_error="the program made more marks than their log holds, which is 256 MiB"
            if is_full
            else common.failure(run.finished, run.said),
        )
        for region in record.regions.values():
            assert run.log
            region.numbers[SECONDS] = region.cycles / run.log.hertz
        return run, record

    def run(self, guest: Guest, logs: Path | None, trace: Path | None) -> Record:
        runs: list[tuple[_Run, Record]] = []
        # Two at once would slow each other down.
        with locked(cache_root() / "native.lock"):
            while len(runs) < guest.point.host_runs:
                runs.append(self._measure(guest))
                if runs[-1][1].verdict is not Verdict.PASS:
                    break
        run, record = runs[-1]
        _take_medians(record, [each for _, each in runs])
        record.timing = MEASURED
        record.warnings.append(NOTICE)
        if logs:
            common.keep_logs(record, logs, b"", run.transcript, run.command, run.said)
        return record


def _take_medians(record: Record, runs: list[Record]) -> None:
    """Give each of the record's regions the medians of all runs, and keep every run's cycles."""
    cycles = {}
    for name, region in record.regions.items():
        alike = [each.regions[name] for each in runs if name in each.regions]
        cycles[name] = [each.cycles for each in alike]
        region.cycles = statistics.median_low(cycles[name])
        region.numbers = {
            key: statistics.median_low(each.numbers[key] for each in alike if key in each.numbers)
            for key in region.numbers
        }
    record.provenance = record.provenance.updated(cycles_of_runs=cycles)
