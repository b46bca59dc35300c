# SPDX-License-Identifier: MIT
"""Rewrites the manual's tables, from what is stored in results/ and from the options.

A page asks for one with a line such as `<!-- results/smv/cortex-a7: overhead -->`, which names a
folder and a part, or `claims`. The table goes between that line and `<!-- end -->`. The line
`<!-- options -->` asks for the table of a point's options.
"""

import os
import re
from pathlib import Path

import pandas as pd

from pinfold.cli.options import default_of, flag_of, help_of
from pinfold.spec.point import OPTIONS
from pinfold.studies.papers import mvee, salus, shreds, smv
from pinfold.studies.papers.paper import CLAIMS_FILE

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
_OPTIONS = re.compile(r"<!-- options -->.*?<!-- end -->", re.DOTALL)
PAPERS = {"applications": shreds.PAPER, "mvee": mvee.PAPER, "salus": salus.PAPER, "smv": smv.PAPER}
_PLACE = re.compile(r"(<!-- (results/(\w+)[\w/-]*): (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _markdown(table: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        return f"{value:,}" if isinstance(value, int) else str(value)

    rows = [list(table.columns), ["---"] * len(table.columns), *table.to_dict("split")["data"]]
    return "".join(f"| {' | '.join(map(cell, row))} |\n" for row in rows)


def _table(folder: Path, paper: str, name: str) -> pd.DataFrame:
    if name == "claims":
        claims = pd.read_csv(folder / CLAIMS_FILE, dtype=str, keep_default_na=False)
        claims["holds"] = claims.holds.map({"True": "yes", "False": "**no**"})
        names = {"true_for_seeds": "for seeds", "cause": "why not"}
        return claims.drop(columns="part").rename(columns=names)
    (part,) = (each for each in PAPERS[paper].parts if each.name == name)
    return part.summary(part.rows(folder)).reset_index()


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
    """Returns the page with fresh tables from the folders whose paths start with `under`."""

    def fill(place: re.Match[str]) -> str:
        start, folder, paper, name, end = place.groups()
        if not folder.startswith(under):
            return place[0]
        return f"{start}\n{_markdown(_table(ROOT / folder, paper, name))}\n{end}"

    options = f"<!-- options -->\n\n{_markdown(_options(file.parent))}\n<!-- end -->"
    return _PLACE.sub(fill, _OPTIONS.sub(lambda _: options, file.read_text()))


def write(under: str = "results") -> None:
    for page in sorted(DOCS.rglob("*.md")):
        if (text := filled(page, under)) != page.read_text():
            page.write_text(text)


if __name__ == "__main__":
    write()
