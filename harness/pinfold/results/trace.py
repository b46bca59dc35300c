# SPDX-License-Identifier: MIT
"""The head of a trace: how it was recorded, and where its columns are. models/replay reads on."""

import codecs
import csv
import io
import mmap
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pinfold.results import file_kinds, outputs
from pinfold.results.record import PROGRAM_REGION
from pinfold.spec.options.machine import parse_constants
from pinfold.spec.point import Point
from pinfold.spec.reading import check_format
from pinfold.support.console import printable
from pinfold.support.errors import InputError, unknown

FORMAT = 2
# Format 1 has no hints, times or further address spaces, and is otherwise the same.
_READABLE = ("1", "2")
# The header must lie within so many bytes.
MAX_HEAD_BYTES = 1 << 16

_NEEDED = ("core", "pool")
_OPTIONAL = ("process", "pages")
_RECORDED = ("event", "process", "pages", "domain", "victim", "how")
_FOR_POLICIES = ("thread", "hint", "now")
_DELIMITERS = ",;\t| "
_ROW = re.compile(r'^(?!\s*#).*\d"?\s*[,;|\s]\s*"?\d')
_SETTING = re.compile(r"#\s*(\w+)=(.*)")
_REGION = re.compile(rb"# region=((?:[0-9a-f]{2})+) begin")
_SETTINGS = ("machine", "cores", "domains", "policy", "flush", "open", "seed", "address_spaces")


@dataclass(frozen=True)
class Head:
    # Point options, and "policy_hash" for a user's policy. A plain trace has none.
    settings: dict[str, str]
    # "" for one that is ignored.
    columns: list[str]
    delimiter: str
    # Of the first row: its place in the file, and the lines before it.
    offset: int
    lines: int

    def point(self, trace: Path, options: Mapping[str, object]) -> Point:
        """Return the machine that the trace was recorded on, as far as `options` leave it."""
        names = {"machine", "cores", "flush", "open", "seed", "address_spaces"} - options.keys()
        recorded: dict[str, object] = {k: v for k, v in self.settings.items() if k in names}
        if "machine" not in options:
            recorded["constants"] = self.settings.get("constants", "").split()
        plain = {"workload": "empty", "cores": 1}
        try:
            own = Point.parse(plain | recorded).constants
        except InputError as error:
            problem = f"above the header: {error}. An option such as --machine overrules it"
            raise InputError(f"{trace}: {problem}") from None
        try:
            constants = dict([*own, *parse_constants(options.get("constants", ()))])
        except ValueError as error:
            raise InputError(f"constants: {error}") from None
        return Point.parse({**plain, **recorded, **options, "constants": list(constants.items())})


def region_mark(path: Path, name: str) -> str:
    """Return the hexadecimal name that a region's marks have, or "" for the whole program."""
    if name == PROGRAM_REGION:
        return ""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        marks = dict.fromkeys(found[1].decode() for found in _REGION.finditer(data))
    names = {bytes.fromhex(each).decode(errors="backslashreplace"): each for each in marks}
    if not names:
        raise InputError(f"{path}: marks no region. Record it again, from a program that has one")
    if name not in names:
        choices = map(printable, [PROGRAM_REGION, *names])
        raise InputError(f"{path}: {unknown('region', name, choices)}")
    return names[name]


def write_trace(path: Path, point: Point, events: Path, policy_hash: str | None) -> None:
    """`events` is what the plugin wrote. A simulator that was stopped leaves half a row."""
    with events.open("r+b") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_HEAD_BYTES))
        file.truncate(start + file.read().rfind(b"\n") + 1)

    values = point.model_dump() | {"domains": point.domain_count}
    settings = {name: values[name] for name in _SETTINGS}
    settings["constants"] = " ".join(f"{name}={value}" for name, value in point.constants)
    settings["policy_hash"] = policy_hash
    lines = [f"{name}={value}" for name, value in settings.items() if value not in ("", None)]
    head = io.StringIO()
    comments = ([f"# {line}"] for line in (f"pinfold_trace={FORMAT}", *lines))
    csv.writer(head, lineterminator="\n").writerows(comments)
    with outputs.writing(path, file_kinds.TRACE) as out, events.open("rb") as rows:
        out.write(head.getvalue().encode(errors="surrogateescape"))
        shutil.copyfileobj(rows, out)


def _cells(line: str, delimiter: str) -> list[str]:
    spaced = " ".join(line.split()) if delimiter == " " else line
    cells = next(csv.reader([spaced], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _as_header(line: str) -> tuple[str, list[str]] | None:
    """Its delimiter and its names."""
    for delimiter in _DELIMITERS:
        names = _cells(line.lower().removeprefix("#"), delimiter)
        if set(_NEEDED) <= set(names):
            return delimiter, names
    return None


def _columns(names: list[str], number: int) -> list[str]:
    recorded = "event" in names
    wanted = {*_NEEDED, *_FOR_POLICIES, *(_RECORDED if recorded else _OPTIONAL)}
    if twice := sorted(name for name in wanted if names.count(name) > 1):
        raise InputError(f"line {number}: has two columns called {twice[0]}")
    if recorded and (missing := [name for name in _RECORDED if name not in names]):
        raise InputError(
            f"line {number}: has the column event, as a recorded trace does, but lacks "
            f"{', '.join(missing)}. In a plain trace every row is an entry: keep only those, "
            "and remove that column"
        )
    return [name if name in wanted else "" for name in names]


def _settings(lines: list[str], delimiter: str) -> dict[str, str]:
    """A spreadsheet adds empty cells to these lines."""
    firsts = (_cells(line, "," if delimiter == " " else delimiter)[:1] for line in lines)
    found = [match for first in firsts if first and (match := _SETTING.fullmatch(first[0]))]
    settings = {match[1].lower(): match[2] for match in found}
    return {"address_spaces": "1"} | settings if "pinfold_trace" in settings else {}


def _parse(data: bytes) -> Head:
    if b"\0" in data:
        raise InputError("is not UTF-8 text. Unpack it, or save it as CSV in UTF-8")
    raw = data.splitlines(keepends=True)
    lines = [line.removeprefix(codecs.BOM_UTF8).decode(errors="replace").rstrip() for line in raw]
    headers = []
    for number, line in enumerate(lines, 1):
        if header := _as_header(line):
            headers.append((number, *header))
        elif headers and _ROW.search(line):
            break
    if not headers:
        raise InputError("line 1: a header must name the columns core and pool, and none does")

    # A title may have those two words too, so it is the last before the rows.
    number, delimiter, names = headers[-1]
    settings = _settings(lines[: number - 1], delimiter)
    return Head(settings, _columns(names, number), delimiter, sum(map(len, raw[:number])), number)


def read_head(path: Path) -> Head:
    try:
        if path.exists() and not path.is_file():
            raise InputError("is not a regular file")
        with path.open("rb") as file:
            head = _parse(file.read(MAX_HEAD_BYTES))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    found = head.settings.pop("pinfold_trace", str(FORMAT))
    check_format(path, FORMAT if found in _READABLE else found, FORMAT)
    return head
