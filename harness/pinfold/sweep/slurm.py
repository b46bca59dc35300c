# SPDX-License-Identifier: MIT
"""Runs a sweep's points as a Slurm job array.

All is built before the jobs are submitted. Each job writes its points' folders itself, so the
cache, the results and this Python must be on a file system that the nodes share.
"""

import math
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from pinfold.backends.qemu.snapshot import sharing_boots
from pinfold.boot.guest import Guest
from pinfold.build.cache import digest
from pinfold.guest import large_files
from pinfold.results.record import read_record
from pinfold.spec.backend import BACKENDS
from pinfold.support import console, durable
from pinfold.support.errors import InputError, SetupError
from pinfold.sweep.point_cache import Task
from pinfold.sweep.run import Finishing

# Slurm's default MaxArraySize is 1001. With more points, a job runs several in turn.
MAX_JOBS = 1000
JOBS_AT_ONCE = 256
LOGS = "slurm"
# Beside the guest's own memory: the simulator and Python.

# submitit ends a job 90 s before its limit.
_SPARE_SECONDS = 180
_POLL_SECONDS = (1, 30)
# How long a network file system may hide another machine's new file: NFS's acdirmax.
_VISIBLE_SECONDS = 60
_OURS = ("array", "output", "error", "wrap", "job_name")


def _job(tasks: Sequence[Task]) -> None:
    # submitit ignores SIGTERM, and a cancelled job would go on to its next point.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with sharing_boots():
        for task in tasks:
            # A job that Slurm has requeued starts again from its first.
            if not task.adopt(read_record(task.folder)):
                task.run()


def _squeue(*options: str) -> "subprocess.CompletedProcess[str]":
    command = ["squeue", "--noheader", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def _states(array: str) -> dict[str, str] | None:
    """By job id. None while the controller does not answer. Not every cluster has sacct."""
    said = _squeue("--array", "--states=all", "--format=%i %T", "--jobs", array)
    if said.returncode:
        # It forgets a job some minutes after its end.
        return {} if "Invalid job id" in said.stderr else None
    return dict(line.split() for line in said.stdout.splitlines())


def _has_ended(state: str) -> bool:
    return state in (
        *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "PREEMPTED", "DEADLINE"),
        *("OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "GONE"),
    )


def _memory_mib(guest: Guest) -> int:
    """QEMU holds the store of large files in the host's memory."""
    point, store = guest.point, large_files.store_of(guest.files)
    in_store = store.stat().st_size >> 20 if store else 0
    return int(point.memory[:-1]) + BACKENDS[point.backend].overhead_mib + in_store


@dataclass(frozen=True)
class Slurm:
    """A sweep's runner."""

    # For sbatch, such as {"partition": "short"}.
    options: Mapping[str, str]
    # The sweep's, as an absolute path.
    folder: Path

    @classmethod
    def parse(cls, given: Iterable[str], folder: Path) -> Self:
        """Each is NAME=VALUE. Also checks that jobs can be submitted from here."""
        options = {}
        for each in given:
            if not (found := re.fullmatch(r"(?:--)?([a-z][a-z_-]*)=(.+)", each.strip())):
                raise InputError(f"sbatch: {each!r} must have the form partition=short")
            if (name := found[1].replace("-", "_")) in _OURS:
                raise InputError(f"sbatch: pinfold sets {found[1]} itself")
            options[name] = found[2]
        if not find_spec("submitit"):
            raise SetupError("--slurm needs submitit. Install pinfold with the extra [slurm]")
        if missing := [name for name in ("sbatch", "srun", "squeue") if not shutil.which(name)]:
            raise SetupError(f"--slurm needs {missing[0]}. Run this on a cluster's login node")
        runner = cls(options, folder.resolve())
        runner._check_alone()
        return runner

    @property
    def _name(self) -> str:
        return f"pinfold-{digest(str(self.folder))[:8]}"

    def _check_alone(self) -> None:
        """Jobs outlive a sweep that was killed, and go on writing to its folder."""
        said = _squeue("--format=%F", "--name", self._name)
        if said.returncode:
            raise SetupError(f"Slurm does not answer: {said.stderr.strip()}")
        if arrays := sorted(set(said.stdout.split())):
            raise InputError(
                f"jobs are still writing to {self.folder}. Run this again when they have ended, "
                f"or after: scancel {' '.join(arrays)}"
            )

    def _submit(self, batches: list[list[Task]], jobs: int, logs: Path) -> list[str]:
        import submitit
        from submitit.core.utils import FailedJobError

        points = [task.guest.point for batch in batches for task in batch]
        seconds = len(batches[0]) * max(point.timeout for point in points) + _SPARE_SECONDS
        mib = max(_memory_mib(task.guest) for batch in batches for task in batch)
        executor = submitit.SlurmExecutor(logs)
        executor.update_parameters(
            job_name=self._name,
            time=math.ceil(seconds / 60),
            mem=None if any(name.startswith("mem") for name in self.options) else f"{mib}M",
            wckey=None,
            array_parallelism=jobs,
            stderr_to_stdout=True,
            use_srun=False,
            additional_parameters=dict(self.options),
        )
        # A job starts in the same folder, but --chdir can change that.
        moved = [[replace(task, folder=task.folder.resolve()) for task in each] for each in batches]
        try:
            return [job.job_id for job in executor.map_array(_job, moved)]
        except FailedJobError as error:
            raise InputError(f"Slurm refused the jobs: {str(error).strip()}") from None

    def __call__(self, tasks: Sequence[Task], jobs: int) -> Finishing:
        size = math.ceil(len(tasks) / MAX_JOBS)
        batches = [list(tasks[first : first + size]) for first in range(0, len(tasks), size)]
        logs = self.folder / LOGS
        waiting = dict(zip(self._submit(batches, jobs, logs), batches, strict=True))
        array = next(iter(waiting)).partition("_")[0]
        console.err.print(f"Submitted {len(waiting)} job(s) as {array}. The logs: {logs}")
        try:
            yield from _collect(array, waiting, logs)
        finally:
            if waiting:
                subprocess.run(["scancel", array], capture_output=True, check=False)
            for pickled in logs.glob(f"{array}_*.pkl"):
                durable.remove(pickled)


def _collect(array: str, waiting: dict[str, list[Task]], logs: Path) -> Finishing:
    """Takes each job from `waiting` as it ends."""
    started = time.monotonic()
    ended_at: dict[str, float] = {}
    while waiting:
        # The longer it takes, the less often the controller is asked.
        shortest, longest = _POLL_SECONDS
        time.sleep(min(max((time.monotonic() - started) / 20, shortest), longest))
        if (states := _states(array)) is None:
            continue
        for job, batch in list(waiting.items()):
            if not _has_ended(state := states.get(job, "GONE")):
                continue
            records = [read_record(task.folder) for task in batch]
            waited = time.monotonic() - ended_at.setdefault(job, time.monotonic())
            if state == "COMPLETED" and not all(records) and waited < _VISIBLE_SECONDS:
                continue
            del waiting[job]
            reason = (
                f"the Slurm job {job} ended early ({state.lower()}; its log is in {logs}). "
                "The same command runs this point again"
            )
            for task, record in zip(batch, records, strict=True):
                yield task, record or task.give_up(reason)
