# SPDX-License-Identifier: MIT
"""A judgement, for a terminal and for a pull request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pinfold.results.compare.judgement import Judgement
from pinfold.results.compare.pairs import Pairs
from pinfold.support import console, markdown

# Of each list and table. A comment on GitHub has at most 65,536 characters.
MAX_ROWS = 30


@dataclass(frozen=True)
class _Table:
    title: str
    header: Sequence[str]
    rows: list[Sequence[object]]


def shortened(lines: Sequence[str]) -> list[str]:
    more = len(lines) - MAX_ROWS
    return [*lines[:MAX_ROWS], *([f"and {more:,} more"] if more > 0 else [])]


def _percent(change: float) -> str:
    return "from 0" if change == float("inf") else f"{change:+.2f}%"


def _headline(judgement: Judgement) -> str:
    pairs, rules = judgement.pairs, ", ".join(rule.text for rule in judgement.rules)
    points = pairs.old.index.get_level_values("point").nunique()
    same = not any(pairs.changed(metric).any() for metric in pairs.old.columns)
    return (
        f"{'FAILED' if judgement.failures else 'Passed'}{rules and f' the gate ({rules})'}: "
        f"{points:,} of {len(pairs.verdicts):,} points compared"
        f"{', and no counter changed' if points and same else ''}"
    )


def _largest(pairs: Pairs, metric: str) -> _Table:
    percent = pairs.percent(metric)[pairs.changed(metric)].dropna()
    rows = percent.sort_values(key=abs, ascending=False, kind="stable").index[:MAX_ROWS]
    old, new = pairs.old[metric], pairs.new[metric]
    return _Table(
        f"Changes in {metric}" + (f": the largest {MAX_ROWS}" if len(percent) > MAX_ROWS else ""),
        ["point", "region", "old", "new", "change"],
        [[*row, int(old[row]), int(new[row]), _percent(percent[row])] for row in rows],
    )


def _tables(judgement: Judgement) -> Iterator[_Table]:
    pairs = judgement.pairs
    changes = {m: pairs.percent(m)[pairs.changed(m)].dropna() for m in pairs.old.columns}
    changes = {metric: percent for metric, percent in changes.items() if len(percent)}
    for metric in dict.fromkeys([rule.metric for rule in judgement.rules] or ["cycles"]):
        if metric in changes:
            yield _largest(pairs, metric)
    if changes:
        yield _Table(
            f"All counters that changed, in {len(pairs.old):,} pairs of regions",
            ["counter", "pairs changed", "lowest", "median", "highest"],
            [
                [metric, len(each), *map(_percent, each.quantile([0, 0.5, 1], "nearest"))]
                for metric, each in changes.items()
            ],
        )


def show(judgement: Judgement) -> None:
    for table in _tables(judgement):
        console.out.print(f"{table.title}:")
        console.print_table(table.header, table.rows)
        console.out.print("")
    for kind, lines in (("note", judgement.notes), ("failure", judgement.failures)):
        for line in shortened(lines):
            console.out.print(console.printable(f"{kind}: {line}"))
    console.out.print(console.printable(_headline(judgement)))


def as_markdown(judgement: Judgement) -> str:
    parts = ["## pinfold", f"**{markdown.escape(_headline(judgement))}**"]
    for title, lines in (("Failures", judgement.failures), ("Notes", judgement.notes)):
        if lines:
            items = (f"- {markdown.escape(line)}" for line in shortened(lines))
            parts += [f"### {title}", "\n".join(items)]
    for table in _tables(judgement):
        parts += [f"### {markdown.escape(table.title)}", markdown.table(table.header, table.rows)]
    return "\n\n".join(part.rstrip("\n") for part in parts) + "\n"
