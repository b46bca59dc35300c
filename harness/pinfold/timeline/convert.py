# SPDX-License-Identifier: MIT
"""From a trace's file to a timeline's."""

import io
from pathlib import Path
from typing import BinaryIO

from pinfold.results import file_kinds, outputs
from pinfold.results.trace import Head, read_head
from pinfold.support import console
from pinfold.support.errors import InputError
from pinfold.timeline.chrome import Writer
from pinfold.timeline.rows import Rows
from pinfold.timeline.tracks import Tracks


def _clock_mhz(trace: Path, head: Head, machine: str | None) -> int:
    if not machine and "machine" not in head.settings:
        raise InputError(f"{trace}: does not say whose cycles it counts. Name it with --machine")
    point = head.point(trace, {"machine": machine} if machine else {})
    return point.profile.values()["core.clock_mhz"]


def _write(trace: Path, head: Head, clock_mhz: int | None, output: BinaryIO) -> list[str]:
    """A plain trace has no clock. Returns what to tell the user."""
    with trace.open("rb") as file, io.TextIOWrapper(output, "ascii") as out:
        writer = Writer(out, clock_mhz or 1, {**head.settings, "clock_mhz": clock_mhz})
        rows, tracks = None, Tracks(writer)
        try:
            rows = Rows(file, head)
            for row in rows:
                (tracks.add_event if clock_mhz else tracks.add_entry)(row)
        except InputError as error:
            raise InputError(
                f"{trace}: line {rows.line if rows else head.lines}: {error}"
            ) from None
        unfinished = tracks.finish()
        writer.finish()

    if not tracks.shreds:
        raise InputError(f"{trace}: has no shreds to show. The policy none records none")
    if not clock_mhz:
        return [f"{tracks.shreds:,} shreds. A plain trace has no times, so each is drawn as 1 µs"]
    notes = [f"{tracks.shreds:,} shreds, at {clock_mhz:,} MHz"]
    if rows.cut_off:
        notes.append(f"warning: the trace ends inside line {rows.line}, which is left out")
    if unfinished:
        notes.append(f"warning: the trace ends before {unfinished:,} of the shreds do")
    return notes


def convert(trace: Path, output: Path, machine: str | None = None) -> None:
    """`output` is replaced only by a whole timeline."""
    if output.suffix.lower() != ".json":
        raise InputError(f"{output}: a timeline's name must end in .json")
    head = read_head(trace)
    outputs.check_file(output, file_kinds.TIMELINE, [trace])
    clock_mhz = _clock_mhz(trace, head, machine) if "event" in head.columns else None

    with outputs.writing(output, file_kinds.TIMELINE) as opened:
        notes = _write(trace, head, clock_mhz, opened)
    console.err.print("\n".join(notes))
