# SPDX-License-Identifier: MIT
"""What is the same whichever simulator runs a guest."""

import errno
import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pinfold.backends import illegal_instruction
from pinfold.backends.judge import Evidence, judge
from pinfold.backends.numbers import add_numbers
from pinfold.boot.guest import Guest
from pinfold.mechanisms.table import MECHANISMS
from pinfold.results import kept
from pinfold.results.channel import Transcript
from pinfold.results.provenance import HostCosts
from pinfold.results.record import Record
from pinfold.spec.point import Point
from pinfold.support.console import printable
from pinfold.support.processes import Finished

# Any complaint ends the run at once, and nothing is left to chance.
_KERNEL_ARGUMENTS = "panic=-1 oops=panic panic_on_warn=1 printk.devkmsg=off nokaslr norandmaps"


def command_line(point: Point) -> str:
    arguments = [*point.profile.architecture.kernel_arguments, _KERNEL_ARGUMENTS]
    arguments += [word for each in MECHANISMS for word in each.kernel_arguments(point)]
    return " ".join(arguments)


def left_behind(path: Path, start: int = 0) -> bytes:
    """A simulator that stops early does not make all of its files."""
    # On a full disk, a log that was cut short would pass for a guest that went silent.
    if not shutil.disk_usage(path.parent).free:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path.parent))
    if not path.exists():
        return b""
    with path.open("rb") as file:
        file.seek(start)
        return file.read()


def failure(finished: Finished, said: Sequence[str]) -> str | None:
    """The simulator's last words, if it crashed or was ended from outside."""
    # QEMU takes SIGTERM for a request to switch off, and exits with 0.
    signalled = any("terminating on signal" in line for line in said[-5:])
    if not (finished.status or signalled) or finished.timed_out:
        return None
    return "".join(said[-5:]).strip() or f"status {finished.status}"


def conclude(
    guest: Guest, finished: Finished, transcript: Transcript, kernel_log: bytes, **further: Any
) -> Record:
    """Judge a run, and add its provenance. `further` is the rest of its Evidence."""
    point = guest.point
    evidence = Evidence(
        cores=point.cores,
        transcript=transcript,
        kernel_log=kernel_log.decode(errors="replace"),
        timed_out_after=point.timeout if finished.timed_out else None,
        illegal_instructions=illegal_instruction.describe_all(transcript, guest),
        **further,
    )
    record = judge(evidence)
    if record.regions and evidence.report:
        add_numbers(record, point, evidence.report, is_cut_short=transcript.truncated)
    for mechanism in MECHANISMS:
        mechanism.interpret(point, guest.files, transcript, record)
    record.provenance = guest.provenance()
    record.provenance.host = HostCosts(
        wall_seconds=round(finished.wall_seconds, 3),
        cpu_seconds=round(finished.cpu_seconds, 3),
        peak_bytes=finished.peak_bytes,
    )
    return record


def keep_logs(
    record: Record,
    logs: Path,
    kernel_log: bytes,
    transcript: Transcript,
    command: list[str],
    said: Sequence[str],
) -> None:
    """Write the logs and the kept files, and say in the record where they are."""
    logs.mkdir(parents=True, exist_ok=True)
    # The first is what marks a folder as one of our logs.
    contents = {
        "simulator.log": os.fsencode("".join([shlex.join(command), "\n", *said])),
        "kernel.log": kernel_log,
        "stdout": transcript.stdout,
        "stderr": transcript.stderr,
    }
    for name, data in contents.items():
        # An old log may have a hard link elsewhere, which must keep its contents.
        (logs / name).unlink(missing_ok=True)
        (logs / name).write_bytes(data)
    record.warnings += map(printable, kept.write(logs, transcript.kept))
    record.kept = [printable(str(file.relative_to(logs))) for file in kept.ours(logs)]
    record.logs = str(logs)
