# SPDX-License-Identifier: MIT
"""The options of a figure or a table, and an experiment's tables [figures.NAME] of them."""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from pinfold.spec.experiment import Experiment
from pinfold.spec.typos import read_typed_toml
from pinfold.support.errors import InputError, unknown

# The axis that several folders make.
FOLDER = "folder"
KINDS = ("lines", "bars", "heatmap", "stacked")
FIGURE_TYPES = (".pdf", ".svg", ".png")
TABLE_TYPES = (".tex", ".csv", ".md")
# In inches: one column of a two-column paper, and both.
WIDTHS = {"column": 3.33, "page": 7.0}
_NARROWEST, _WIDEST = 3.0, 20.0
# A folder may come from somebody else, so its figures are written nowhere but inside one folder.
_FILE_NAME = re.compile(r"\w[\w.+ -]{0,199}")


def inches(width: str | float) -> float:
    number = math.nan
    with suppress(ValueError):
        number = float(WIDTHS.get(str(width).lower(), width))
    if not _NARROWEST <= number <= _WIDEST:
        raise InputError(
            f"the width is {width!r}. It must be {', '.join(WIDTHS)}, or from {_NARROWEST:g} to "
            f"{_WIDEST:g} inches"
        )
    return number


def check_combination(*, baseline: str | None, percent: bool, geomean: bool, causes: bool) -> None:
    if percent and not baseline:
        raise InputError("percent needs a baseline, such as policy=none")
    if geomean and causes:
        raise InputError(
            "the parts of a stack do not add up to a geometric mean. Leave out geomean"
        )


class FigureOptions(BaseModel):
    """Each field is the option of `pinfold plot` or `pinfold table` with that name."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    x: str | None = None
    y: str = "cycles"
    region: str | None = None
    by: str | None = None
    baseline: str | None = None
    where: list[str] = []
    percent: bool = False
    geomean: bool = False
    show_baseline: bool = False
    rename: list[str] = []
    order: list[str] = []
    xlabel: str | None = None
    ylabel: str | None = None
    kind: str | None = None
    log: bool = False
    width: str = "column"
    own_scales: bool = False
    # In an experiment, the names of the files to write.
    output: list[str] = []

    @field_validator("where", "rename", "order", "output", mode="before")
    @classmethod
    def _as_list(cls, given: object) -> object:
        """In TOML, {policy = ["lazy", "eager"]} stands for "policy=lazy" and "policy=eager"."""
        if isinstance(given, dict):
            lists = {key: each if isinstance(each, list) else [each] for key, each in given.items()}
            if any(isinstance(each, dict) for each in given.values()):
                raise ValueError("a key that holds a dot goes in quotes")
            return [f"{key}={value}" for key, values in lists.items() for value in values]
        return [given] if isinstance(given, str) else given or []

    @field_validator("kind")
    @classmethod
    def _in_lower_case(cls, kind: str | None) -> str | None:
        return kind and kind.lower()

    def check(self) -> None:
        """Refuse what no results could satisfy."""
        if self.kind not in (None, *KINDS):
            raise InputError(unknown("kind", self.kind, KINDS))
        causes = self.kind == "stacked"
        if causes and self.log:
            raise InputError("the parts of a stack do not add up on a log axis. Leave out log")
        inches(self.width)
        check_combination(
            baseline=self.baseline, percent=self.percent, geomean=self.geomean, causes=causes
        )
        if bare := [each for each in self.rename if "=" not in each]:
            raise InputError(f"rename: {bare[0]!r} must have the form OLD=NEW")


def _figure(name: str, table: object) -> FigureOptions:
    if not isinstance(table, dict):
        raise InputError("must be a table of options, which starts with a line [figures.NAME]")
    given = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if strange := [key for key in given if key not in FigureOptions.model_fields]:
        raise InputError(unknown("key", strange[0], FigureOptions.model_fields))
    try:
        options = FigureOptions(**given | {"output": given.get("output") or f"{name}.pdf"})
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg']}, not {first['input']!r}") from None
    options.check()
    for file in options.output:
        if not _FILE_NAME.fullmatch(file):
            raise InputError(f"output: {file!r} must be the plain name of a file, with no folder")
        if (suffix := PurePath(file).suffix.lower()) not in (types := FIGURE_TYPES + TABLE_TYPES):
            raise InputError(f"output: {unknown('file type', suffix, types)}")
    return options


def figures_in(experiment: Mapping[str, Any], source: object) -> dict[str, FigureOptions]:
    """Return the figures of an experiment's TOML by name. `source` names it in messages."""
    tables = {key.lower(): value for key, value in experiment.items()}.get("figures", {})
    if not isinstance(tables, dict):
        raise InputError(f"{source}: figures: each starts with a line [figures.NAME]")
    figures = {}
    files: set[str] = set()
    for name, table in tables.items():
        try:
            figures[name] = _figure(name, table)
            if twice := files.intersection(figures[name].output):
                raise InputError(f"output: another figure is written to {twice.pop()} too")
        except InputError as error:
            raise InputError(f"{source}: figures.{name}: {error}") from None
        files.update(figures[name].output)
    return figures


def _spelling(value: object) -> str:
    with suppress(ValueError):
        return str(float(str(value)))
    return str(value).strip().lower()


def _check_known(kind: str, given: str, choices: Collection[object]) -> None:
    if _spelling(given) not in map(_spelling, choices):
        raise InputError(unknown(kind, given, choices))


def _check_axes(options: FigureOptions, values: Mapping[str, Collection[object]]) -> None:
    """`values` has no entries for an axis whose values only the results can tell."""
    for axis in filter(None, (options.x, options.by)):
        _check_known("axis", axis, values)
    if options.x and options.x == options.by:
        raise InputError(f"x and by both name {options.x}")
    for condition in filter(None, (options.baseline, *options.where, *options.order)):
        axis, equals, text = condition.partition("=")
        if not equals:
            raise InputError(f"{condition!r} must have the form AXIS=VALUE")
        _check_known("axis", axis, values)
        known = next(each for name, each in values.items() if _spelling(name) == _spelling(axis))
        is_list = condition in options.order and text not in known
        for value in (text.split(",") if is_list else [text]) if known else ():
            _check_known(f"value of {axis}", value, known)


def check_figures(experiment: Experiment) -> None:
    """Raise InputError if one of the experiment's figures is wrong. This needs no results.

    Only a run tells the names of regions and of a program's own numbers, so those are not checked.
    """
    data = read_typed_toml(experiment.path) if experiment.path else {}
    if not (figures := figures_in(data, experiment.path)):
        return
    values = {
        axis: dict.fromkeys(labels[axis] for labels, _ in experiment.points)
        for axis in experiment.axes
    }
    # An option of the sweep may have fixed an axis to just one of the file's values.
    for axis, typed in data.get("axes", {}).items():
        if axis in values and isinstance(typed, list | dict):
            values[axis] |= dict.fromkeys(
                each for each in typed if isinstance(each, str | int | float)
            )
    for name, options in figures.items():
        try:
            _check_axes(options, {**values, "seed": (), "region": (), FOLDER: ()})
        except InputError as error:
            raise InputError(f"{experiment.path}: figures.{name}: {error}") from None
