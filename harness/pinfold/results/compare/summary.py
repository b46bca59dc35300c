# SPDX-License-Identifier: MIT
"""A judgement, for a terminal and for a pull request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from pinfold.results.compare.judgement import Judgement
from pinfold.results.compare.pairs import Pairs, exact
from pinfold.results.compare.seeds import Change, changes, number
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
    return "from 0" if abs(change) == float("inf") else f"{change:+.2f}%"


def _headline(judgement: Judgement) -> str:
    pairs, rules = judgement.pairs, ", ".join(rule.text for rule in judgement.rules)
    points = pairs.old.index.get_level_values("point").nunique()
    same = not any(pairs.changed(metric).any() for metric in pairs.old.columns)
    seeds, undecided = len(pairs.shared_seeds), len(judgement.undecided)
    return (
        f"{'FAILED' if judgement.exit_status else 'Passed'}{rules and f' the gate ({rules})'}: "
        f"{points:,} of {len(pairs.verdicts):,} points compared"
        f"{f', on {seeds} seeds' * (seeds > 1)}"
        f"{f', with {undecided:,} undecided' * bool(undecided)}"
        f"{', and no counter changed' if points and same else ''}"
    )


def _title(metric: str, rows: int) -> str:
    return f"Changes in {metric}" + (f": the largest {MAX_ROWS}" if rows > MAX_ROWS else "")


def _cell(text: str) -> int | str:
    """A terminal sets a column to the right if it holds a whole number."""
    digits = text.replace(",", "")
    return int(digits) if digits.isdigit() else text


def _named(judgement: Judgement) -> list[str]:
    return list(dict.fromkeys([rule.metric for rule in judgement.rules] or ["cycles"]))


def _largest(pairs: Pairs, metric: str) -> _Table:
    percent = pairs.percent(metric)[pairs.changed(metric)].dropna()
    rows = percent.sort_values(key=abs, ascending=False, kind="stable").index[:MAX_ROWS]
    old, new = pairs.old[metric], pairs.new[metric]
    return _Table(
        _title(metric, len(percent)),
        ["point", "region", "old", "new", "change"],
        [
            [*row, _cell(exact(old[row])), _cell(exact(new[row])), _percent(percent[row])]
            for row in rows
        ],
    )


def _tables_of_one_seed(judgement: Judgement) -> Iterator[_Table]:
    pairs = judgement.pairs
    moved = {m: pairs.percent(m)[pairs.changed(m)].dropna() for m in pairs.old.columns}
    moved = {metric: percent for metric, percent in moved.items() if len(percent)}
    for metric in _named(judgement):
        if metric in moved:
            yield _largest(pairs, metric)
    if moved:
        yield _Table(
            f"All counters that changed, in {len(pairs.old):,} pairs of regions",
            ["counter", "pairs changed", "lowest", "median", "highest"],
            [
                [metric, len(each), *map(_percent, each.quantile([0, 0.5, 1], "nearest"))]
                for metric, each in moved.items()
            ],
        )


def _row(change: Change) -> Sequence[object]:
    means = (_cell(number(fmean(side))) for side in (change.old, change.new))
    return [change.point, change.region, *means, change.text, "tie" * change.is_tie]


def _range(metric: str, moved: list[Change]) -> Sequence[object]:
    real = sorted((each for each in moved if not each.is_tie), key=lambda each: each.percent.mean)
    ends = [real[0].text, real[-1].text] if real else ["", ""]
    return [metric, len(moved) - len(real), len(real), *ends]


def _tables_of_seeds(judgement: Judgement) -> Iterator[_Table]:
    pairs = judgement.pairs
    moved = {m: found for m in pairs.old.columns if (found := changes(pairs, m, with_equal=False))}
    for metric in filter(moved.__contains__, _named(judgement)):
        header = ["point", "region", "old", "new", "change, with its 95% interval", ""]
        rows = list(map(_row, moved[metric][:MAX_ROWS]))
        yield _Table(_title(metric, len(moved[metric])), header, rows)
    if moved:
        yield _Table(
            "All counters that differ for some seed, by points and regions",
            ["counter", "ties", "changes", "lowest", "highest"],
            [_range(metric, each) for metric, each in moved.items()],
        )


def _tables(judgement: Judgement) -> Iterator[_Table]:
    several = len(judgement.pairs.shared_seeds) > 1
    return _tables_of_seeds(judgement) if several else _tables_of_one_seed(judgement)


def show(judgement: Judgement) -> None:
    for table in _tables(judgement):
        console.out.print(console.printable(f"{table.title}:"))
        console.print_table(table.header, table.rows)
        console.out.print("")
    for kind, lines in (
        ("note", judgement.notes),
        ("undecided", judgement.undecided),
        ("failure", judgement.failures),
    ):
        for line in shortened(lines):
            console.out.print(console.printable(f"{kind}: {line}"))
    console.out.print(console.printable(_headline(judgement)))


def as_markdown(judgement: Judgement) -> str:
    parts = ["## pinfold", f"**{markdown.escape(_headline(judgement))}**"]
    for title, lines in (
        ("Failures", judgement.failures),
        ("Undecided", judgement.undecided),
        ("Notes", judgement.notes),
    ):
        if lines:
            items = (f"- {markdown.escape(line)}" for line in shortened(lines))
            parts += [f"### {title}", "\n".join(items)]
    for table in _tables(judgement):
        parts += [f"### {markdown.escape(table.title)}", markdown.table(table.header, table.rows)]
    return "\n\n".join(part.rstrip("\n") for part in parts) + "\n"
