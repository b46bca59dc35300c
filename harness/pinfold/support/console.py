# SPDX-License-Identifier: MIT
"""The terminal. Results go to standard output, and everything else to standard error."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

# Markup is off, so that users' text stays text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

# Without a terminal, progress is a line at this interval.
_LOG_SECONDS = 20

_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TextColumn("{task.fields[count]}"),
    TimeElapsedColumn(),
    console=err,
    transient=True,
    disable=not err.is_terminal,
)
_bars_lock = Lock()


def printable(text: str) -> str:
    """With escapes for whatever could steer a terminal."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        return f"{value:,}" if isinstance(value, int) else printable(str(value))

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        numeric = any(isinstance(row[index], int | float) for row in body)
        table.add_column(printable(name), justify="right" if numeric else "left")
    for row in body:
        table.add_row(*map(cell, row))
    # Wide enough that no number is ever cut short. A dumb terminal needs a height with that.
    Console(markup=False, highlight=False, emoji=False, width=10_000, height=1).print(table)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """Shows a long step. Call what it yields with the parts done, and their total if known."""
    started = logged = time.monotonic()
    with _bars_lock:
        task = _bars.add_task(title, total=None, count="")
        _bars.start()
    if not err.is_terminal:
        err.print(f"{title} ...")

    def update(done: int, total: int | None) -> None:
        nonlocal logged
        count = f"{done}/{total}" if total else str(done)
        _bars.update(task, completed=done, total=total, count=count)
        if not err.is_terminal and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            err.print(f"{title}: {count}")

    try:
        yield update
    finally:
        with _bars_lock:
            _bars.remove_task(task)
            if not _bars.tasks and err.is_terminal:
                _bars.stop()
    err.print(f"{title}: done in {time.monotonic() - started:.0f} s")
