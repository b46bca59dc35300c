# SPDX-License-Identifier: MIT
"""Rewrites the manual's tables, from what is stored in results/ and from the options.

A page asks for one with a line such as `<!-- results/smv/cortex-a7: overhead -->`, which names a
folder and a table. The table goes between that line and `<!-- end -->`.

    results/PAPER[/MACHINE]: PART   the summary of one part of a paper
    results/PAPER[/MACHINE]: claims all of the paper's claims
    results/shreds: PART            that part's claims, with a column for each machine
    results/SWEEP: standings        the policies of a tournament
    results/SWEEP: added            the cycles that each series adds to a call, by pools
    results/SWEEP: kinds            the cycles that a policy adds to a shred, by workload
    results/micro: operations       the cycles of each operation
    results/validation: FILE        the errors in FILE.csv

The line `<!-- options -->` asks for the table of a point's options.
"""

import os
import re
from pathlib import Path
from statistics import fmean

import pandas as pd

from pinfold import load
from pinfold.cli.options import default_of, flag_of, help_of
from pinfold.lab.tournament import REFERENCE, by_seed, cell, isolation_cycles, measurable, standings
from pinfold.results.record import PROGRAM_REGION
from pinfold.results.statistics import Interval
from pinfold.spec.axes import SEED
from pinfold.spec.experiment import load_experiment
from pinfold.spec.point import OPTIONS
from pinfold.studies.papers import mvee, salus, shreds, smv
from pinfold.studies.papers.paper import CLAIMS_FILE
from pinfold.studies.validation.comparison import Comparison, Role, Table
from pinfold.studies.validation.published import CurveTable
from pinfold.support import sources

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
_OPTIONS = re.compile(r"<!-- options -->.*?<!-- end -->", re.DOTALL)
PAPERS = {
    "applications": shreds.PAPER,
    "mvee": mvee.PAPER,
    "salus": salus.PAPER,
    "shreds": shreds.PAPER,
    "smv": smv.PAPER,
}
_PLACE = re.compile(r"(<!-- (results/[\w/-]+): ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_HOLDS = {"True": "yes", "False": "**no**"}


def _markdown(table: pd.DataFrame) -> str:
    def text(value: object) -> str:
        return f"{value:,}" if isinstance(value, int) else str(value)

    rows = [list(table.columns), ["---"] * len(table.columns), *table.to_dict("split")["data"]]
    return "".join(f"| {' | '.join(map(text, row))} |\n" for row in rows)


def _claims(folder: Path) -> pd.DataFrame:
    claims = pd.read_csv(folder / CLAIMS_FILE, dtype=str, keep_default_na=False)
    holds = claims.holds.map(_HOLDS)
    if "decided" in claims:
        holds = holds.where(claims.pop("decided") == "True", "undecided")
    return claims.assign(holds=holds)


def _claims_by_machine(folder: Path, part: str) -> pd.DataFrame:
    columns = {}
    for file in sorted(folder.glob(f"*/{CLAIMS_FILE}"), reverse=True):
        claims = _claims(file.parent)
        claims = claims[claims.part == part].set_index(["claim", "paper"])
        columns[f"`{file.parent.name}`"] = claims.holds + ": " + claims.ours
    return pd.DataFrame(columns).reset_index()


def _standings(folder: Path) -> pd.DataFrame:
    table = load(folder)
    cycles, seeds = measurable(isolation_cycles(table)), by_seed(table)
    cases = {f"all {len(cycles)}": cycles}
    for machine, rows in cycles.groupby("machine", sort=False):
        cases[f"the {len(rows)} on `{machine}`"] = rows
    for program, rows in cycles.groupby(lambda case: case[1].partition(" ")[2], sort=False):
        cases[f"the {len(rows)} with {program}"] = rows
    order = standings(cycles).index.drop(REFERENCE)
    means = {f"`{p}`": [cell(seeds, rows.index, p, 2) for rows in cases.values()] for p in order}
    return pd.DataFrame({"cases": list(cases), **means})


def _operations(folder: Path) -> pd.DataFrame:
    _, point = load_experiment(sources.experiments()[folder.name]).points[0]
    iterations = int(point.args[point.args.index("--iterations") + 1])
    cycles = load(folder).pivot_table("cycles", "region", "policy", sort=False).drop(PROGRAM_REGION)
    each = (cycles / iterations).round().astype(int)
    return each.rename(index="`{}`".format, columns="`{}`".format).reset_index()


def _added(folder: Path, rows: str, columns: str | None = None) -> pd.DataFrame:
    """The series, which has the baseline, makes the columns unless another axis is named."""
    _, point = load_experiment(sources.experiments()[folder.name]).points[0]
    option = "--calls" if "--calls" in point.args else "--shreds"
    table = load(folder).query("region != @PROGRAM_REGION")
    series = "policy" if "policy" in table else "workload"
    index = [rows, SEED, *([columns] if columns else [])]
    cycles = table.pivot_table("cycles", index, series, sort=False)
    added = cycles.sub(cycles.pop("none"), axis=0) / int(point.args[point.args.index(option) + 1])
    if columns:
        added = added.reset_index().pivot_table(added.columns[0], index[:2], columns, sort=False)

    def text(values: "pd.Series[float]") -> str:
        interval = Interval.of(values)
        return f"{interval.mean:,.0f} ± {interval.margin:,.0f}"

    return added.groupby(rows, sort=False).agg(text).rename(columns="`{}`".format).reset_index()


def _errors(file: Path) -> pd.DataFrame:
    kind = CurveTable if file.stem == "hardware" else Table
    rows = []
    for name, group in pd.read_csv(file).groupby("table", sort=False):
        compared = [
            Comparison(row.machine, row.what, row.unit, row.reference, row.model, Role(row.role))
            for _, row in group.iterrows()
        ]
        if errors := kind(str(name), "", compared).errors:
            rows.append((f"`{name}`", len(errors), f"{fmean(errors):.0%}", f"{max(errors):.0%}"))
    return pd.DataFrame(rows, columns=["table", "tests", "mean error", "worst"])


def _table(folder: Path, name: str) -> pd.DataFrame:
    place = folder.relative_to(ROOT / "results").parts
    match place, name:
        case ["validation"], _:
            return _errors(folder / f"{name}.csv")
        case ["shreds"], _:
            return _claims_by_machine(folder, name)
        case _, "standings":
            return _standings(folder)
        case _, "added":
            return _added(folder, "pools")
        case _, "kinds":
            return _added(folder, "workload", "machine")
        case _, "operations":
            return _operations(folder)
        case _, "claims":
            names = {"true_for_seeds": "for seeds", "cause": "why not"}
            return _claims(folder).drop(columns="part").rename(columns=names)
        case _:
            (part,) = (each for each in PAPERS[place[0]].parts if each.name == name)
            return part.table(part.rows(folder))


def _options(folder: Path) -> pd.DataFrame:
    def meaning(name: str) -> str:
        page = OPTIONS[name].page
        more = f" [More]({os.path.relpath(DOCS / page, folder)})." if page else ""
        return help_of(name) + more

    def usage(name: str) -> str:
        return f"`{flag_of(name)} {OPTIONS[name].metavar}`".replace("|", "\\|")

    rows = [(usage(name), meaning(name), default_of(name)) for name in OPTIONS]
    return pd.DataFrame(rows, columns=["Option", "Meaning", "Default"])


def filled(file: Path, under: str = "results") -> str:
    """Returns the page with fresh tables from the folders that hold or lie in `under`."""

    def fill(place: re.Match[str]) -> str:
        start, folder, name, end = place.groups()
        if not (folder.startswith(under) or under.startswith(folder)):
            return place[0]
        return f"{start}\n{_markdown(_table(ROOT / folder, name))}\n{end}"

    options = f"<!-- options -->\n\n{_markdown(_options(file.parent))}\n<!-- end -->"
    return _PLACE.sub(fill, _OPTIONS.sub(lambda _: options, file.read_text()))


def write(under: str = "results") -> None:
    for page in sorted(DOCS.rglob("*.md")):
        if (text := filled(page, under)) != page.read_text():
            page.write_text(text)


if __name__ == "__main__":
    write()
