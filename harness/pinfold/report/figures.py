# SPDX-License-Identifier: MIT
"""Chooses figures that suit a sweep's axes, however many there are, and draws them."""

import base64
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pinfold import plot
from pinfold.plot.series import MAX_SERIES
from pinfold.plot.stacked import MAX_STACKS
from pinfold.results.record import PROGRAM_REGION, Verdict, default_region
from pinfold.results.table import axes_of
from pinfold.selection import SEED, VALUE, Request, Selection, is_numeric, ranked_axes, select
from pinfold.support.errors import InputError

# The most that a report's figure has of each.
_PANELS = 3
_NAMES = 16
_NUMBERS = 100
# So many axes get a figure of their own.
_AXES = 3
_UNPROTECTED = "policy=none"
# Values that span this ratio get a logarithmic scale.
_WIDE = 30


@dataclass(frozen=True)
class Picture:
    title: str
    # A PNG in base 64, since hatches make an SVG ten times as large. If empty, a note says why.
    image: str
    notes: list[str]
    command: str = ""


@dataclass(frozen=True)
class _Plan:
    title: str
    request: Request
    kind: str | None
    # Says which points are left out to make it fit.
    notes: list[str]


def _spaced(values: list[Any], most: int) -> list[Any]:
    """Evenly, with the first and the last."""
    return [values[round(n * (len(values) - 1) / max(1, most - 1))] for n in range(most)]


class _Planner:
    def __init__(self, table: pd.DataFrame) -> None:
        passed = table[(table["verdict"] == Verdict.PASS) & table["cycles"].notna()]
        self.rows, self.axes = table, ranked_axes(table, axes_of(table))
        unprotected = passed.reindex(columns=["policy"])["policy"] == "none"
        # An axis that must be held still is held here: at a point with numbers, and protection.
        self.anchor = passed.iloc[int(unprotected.argmin())].to_dict()
        own = passed[passed["region"] != PROGRAM_REGION]
        self.has_phases = bool(own.duplicated(self.axes or "verdict").any())
        self.values = {axis: table[axis].unique().tolist() for axis in self.axes}
        for axis, values in self.values.items():
            if is_numeric(table[axis]):
                values.sort()
        regions = list(table["region"].unique())
        self.region = default_region(regions)
        self.values["region"] = [name for name in regions if name != PROGRAM_REGION] or regions
        if len(self.axes) > 1 and SEED in self.axes:
            self.axes.remove(SEED)
        self.has_baseline = "policy" in self.axes and bool(unprotected.any())

    def size(self, axis: str | None) -> int:
        return len(self.values[axis]) if axis else 1

    def series_axis(self, x: str) -> str | None:
        others = [axis for axis in self.axes if axis not in (x, SEED)]
        return "policy" if "policy" in others else min(others, key=self.size, default=None)

    def plan(self, title: str, x: str, by: str | None, kind: str | None = None) -> _Plan:
        most = {a: _NUMBERS if is_numeric(self.rows[a]) else _NAMES for a in (x, by) if a}
        if kind == "stacked":
            group = min(self.size(by), MAX_STACKS // 2)
            most = {a: n for a, n in ((x, min(_NAMES, MAX_STACKS // group)), (by, group)) if a}
        elif self.size(by) > MAX_SERIES:
            kind = "heatmap"
        chosen: dict[str, list[Any]] = {}
        panels = 1
        for axis in [*self.axes, *(["region"] if x == "region" else [])]:
            if axis in most:
                if self.size(axis) > most[axis]:
                    chosen[axis] = _spaced(self.values[axis], most[axis])
            elif axis == SEED:
                continue
            elif panels * self.size(axis) <= _PANELS:
                panels *= self.size(axis)
            else:
                chosen[axis] = [self.anchor[axis]]

        held = [f"{axis} = {values[0]}" for axis, values in chosen.items() if len(values) == 1]
        notes = [f"At {', '.join(held)}."] if held else []
        notes += [
            f"Shows {len(values)} of the {self.size(axis):,} values of {axis}."
            for axis, values in chosen.items()
            if len(values) > 1
        ]
        if x != "region":
            notes.insert(0, f"Region: {self.region}.")
        where = [f"{axis}={value}" for axis, values in chosen.items() for value in values]
        return _Plan(title, Request(x, by=by, where=where, causes=kind == "stacked"), kind, notes)

    def overview(self) -> Iterator[_Plan]:
        leading = [axis for axis in self.axes if axis != "policy"][:_AXES] or self.axes
        for x in leading:
            plan = self.plan(f"Cycles by {x}", x, self.series_axis(x))
            if x == leading[0] or not self.has_baseline:
                yield plan
            if self.has_baseline:
                request = replace(plan.request, baseline=_UNPROTECTED)
                yield replace(plan, title=f"The cost of isolation by {x}", request=request)
        if len(leading) > 1:
            x, by = leading[:2]
            yield self.plan(f"Cycles by {x} and {by}", x, by, "heatmap")
        if self.has_phases or not self.axes:
            yield self.plan("Cycles by region", "region", self.series_axis("region"))

    def breakdowns(self) -> Iterator[_Plan]:
        x = next((axis for axis in self.axes if axis != SEED), None)
        if x:
            yield self.plan(f"Causes by {x}", x, self.series_axis(x), "stacked")
        if self.has_phases or not x:
            yield self.plan("Causes by region", "region", self.series_axis("region"), "stacked")


def _command(folder: Path, request: Request, kind: str | None, log: bool) -> str:
    options = {"--x": request.x, "--by": request.by, "--baseline": request.baseline, "--kind": kind}
    words = [word for option, value in options.items() if value for word in (option, value)]
    words += [word for condition in request.where for word in ("--where", condition)]
    return shlex.join(
        ["pinfold", "plot", str(folder), *words, *["--log"] * log, "-o", "figure.pdf"]
    )


def _spans_decades(selection: Selection) -> bool:
    values = selection.rows[VALUE]
    return not selection.parts and bool(0 < _WIDE * values.min() < values.max())


def _draw(table: pd.DataFrame, folder: Path, plan: _Plan) -> Picture:
    try:
        selection = select(table, plan.request)
        log = _spans_decades(selection)
        image = plot.render(selection, ".png", log=log, kind=plan.kind)
    except InputError as error:
        return Picture(plan.title, "", [f"Not drawn: {error}."])
    notes = [*plan.notes, *([f"{selection.left_out}."] if selection.left_out else [])]
    if selection.ties:
        are = "ratio is a tie" if selection.ties == 1 else "ratios are ties"
        notes.append(f"{selection.ties:,} {are} with the baseline: {selection.tie_rule}.")
    command = _command(folder, plan.request, plan.kind, log)
    return Picture(plan.title, base64.b64encode(image).decode(), notes, command)


def pictures(table: pd.DataFrame, folder: Path) -> tuple[list[Picture], list[Picture]]:
    """The overview, and the cycles by cause. Both are empty if no point has counters."""
    if "cycles" not in table or table["cycles"][table["verdict"] == Verdict.PASS].isna().all():
        return [], []
    planner = _Planner(table)
    return (
        [_draw(table, folder, plan) for plan in planner.overview()],
        [_draw(table, folder, plan) for plan in planner.breakdowns()],
    )
