# SPDX-License-Identifier: MIT
"""A trace's rows, one at a time. They may be spelt in any way that models/replay/rows.cc takes."""

import csv
import io
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from pinfold.results.trace import MAX_HEAD_BYTES, Head
from pinfold.support.errors import InputError

_LARGEST = {"time": 2**63 - 1, "core": 4095, "domain": 4096}
_LARGEST_OTHERWISE = 2**31 - 1
_SHOWN = ("core", "event", "process", "pool", "pages", "domain", "victim", "how")
_WORDS = {
    "event": (
        *("start", "end", "enter", "exit", "suspend", "resume", "migrate"),
        *("open", "wait", "refuse", "close", "ahead"),
    ),
    "how": ("auto", "page", "asid", "all", "entry", "fault"),
}
# As a spreadsheet writes one. Three zeros may be thousands, and are refused.
_WHOLE = re.compile(r"(\d{1,19})(?:[.,]00?)?", re.ASCII)
# But not a spreadsheet's error, such as #N/A or #REF!.
_COMMENT = re.compile(r"#(?!N/A$|\S*[!?]$)")


class Row(NamedTuple):
    """None is an empty field, or a column that the trace lacks."""

    time: int | None = None
    core: int | None = None
    event: str | None = None
    process: int | None = None
    thread: int | None = None
    pool: int | None = None
    pages: int | None = None
    domain: int | None = None
    victim: int | None = None
    how: str | None = None


def _value(column: str, text: str) -> int | str:
    if words := _WORDS.get(column):
        if text.lower() in words:
            return text.lower()
        raise InputError(f"{column} must be one of {', '.join(words)}, not {text[:40]!r}")
    largest = _LARGEST.get(column, _LARGEST_OTHERWISE)
    if (whole := _WHOLE.fullmatch(text)) and int(whole[1]) <= largest:
        return int(whole[1])
    raise InputError(f"{column} must be a whole number from 0 to {largest}, not {text[:40]!r}")


class Rows:
    """Raises InputError, which is about the row at `line`."""

    def __init__(self, file: BinaryIO, head: Head) -> None:
        self.line = head.lines
        # Whether the last row was left out, because the file ends inside it.
        self.cut_off = False
        self._recorded = "event" in head.columns
        self._delimiter = head.delimiter
        self._ended = True

        # The head names only the columns that a replay needs.
        header = file.read(head.offset).splitlines()[-1].decode("utf-8-sig", errors="replace")
        names = next(self._split(iter([header.lower().removeprefix("#")])))
        self._columns = [
            name if self._recorded and name in ("time", "thread") else known * (known in _SHOWN)
            for known, name in zip(head.columns, names, strict=True)
        ]
        for name in ("time", "thread") * self._recorded:
            if self._columns.count(name) != 1:
                raise InputError(f"needs one column called {name}, as run --trace writes it")
        self._text = io.TextIOWrapper(file, "utf-8", errors="replace")

    def _lines(self) -> Iterator[str]:
        while line := self._text.readline(MAX_HEAD_BYTES):
            self.line += 1
            self._ended = line.endswith("\n")
            if len(line) == MAX_HEAD_BYTES:
                raise InputError("is longer than the limit of 64 KiB")
            # A quote in a comment opens no field.
            if not (line.startswith("# ") and '"' in line):
                yield line

    def _split(self, lines: Iterator[str]) -> Iterator[list[str]]:
        if self._delimiter == " ":
            lines = (" ".join(line.split()) for line in lines)
        try:
            for cells in csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True):
                yield [cell.strip() for cell in cells]
        except csv.Error:
            raise InputError("has an unclosed quote, in it or above it") from None

    def _is_half_a_row(self, cells: list[str]) -> bool:
        """Every row that the simulator writes has all its fields."""
        if self._ended or not self._recorded:
            return False
        last = cells[-1].lower()
        begun = any(word.startswith(last) and last not in ("", word) for word in _WORDS["how"])
        return begun or len(cells) < len(self._columns)

    def __iter__(self) -> Iterator[Row]:
        for cells in self._split(self._lines()):
            if not any(cells) or _COMMENT.match(cells[0]):
                continue
            if self._is_half_a_row(cells):
                self.cut_off = True
                return
            if any(cells[len(self._columns) :]):
                raise InputError("has more fields than the header")
            fields = zip(self._columns, cells, strict=False)
            values = {name: _value(name, text) for name, text in fields if name and text}
            yield Row(**values)  # type: ignore[arg-type]
