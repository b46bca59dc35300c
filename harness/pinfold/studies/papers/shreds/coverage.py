# SPDX-License-Identifier: MIT
"""The security coverage test: a thread in each application searches its memory for the secret."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.shreds.applications import by_build, part


def _same_output(rows: pd.DataFrame) -> "pd.Series[bool]":
    outputs = rows.groupby(["workload", "seed"], sort=False).output.nunique()
    return outputs.groupby("workload", sort=False).max() == 1


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    table = by_build(rows, "pieces").add_prefix("pieces in ")
    for column in ("searches", "refused_pages"):
        table[column.replace("_", " ")] = by_build(rows, column)["shreds"]
    same = _same_output(rows).map({True: "yes", False: "no"})
    return table.map("{:,g}".format).assign(**{"same output": same})


def _claim(text: str, holds: "pd.Series[bool]") -> Claim:
    exceptions = ", ".join(holds.index[~holds])
    return Claim(
        text,
        "5 of 5",
        f"{holds.sum()} of {len(holds)}",
        not exceptions,
        f"Not so for {exceptions}.",
        of_every_run=True,
    )


def claims(rows: pd.DataFrame) -> list[Claim]:
    plain, shreds = (
        rows[rows.build == each].groupby("workload").pieces for each in ("plain", "shreds")
    )
    return [
        _claim("the scanner finds the secret without shreds", plain.min() > 0),
        _claim("it finds none with them", shreds.max() == 0),
        _claim("all builds give the same output", _same_output(rows)),
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    bars(axes, rows, lambda some: by_build(some, "pieces"))
    axes.set(ylabel="pieces of the secret that one search found")


PART = part(
    "scanner",
    "Security coverage: the memory scanner",
    "A piece is 16 bytes of the secret. The scanner searches before each output and each close, "
    "and at the exit, so it does not see a secret on its way into the pool.",
    _summary,
    claims,
    _draw,
)
