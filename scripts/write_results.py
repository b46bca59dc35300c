# SPDX-License-Identifier: MIT
"""Rewrites results/: the experiments' tables, figures and provenance; and the notebooks.

Arguments name the parts to rewrite, such as micro, shreds/cortex-a7 or shreds.ipynb. After a colon
comes one part of a paper, as in salus/cortex-a7:others. The manual's
tables of a paper's results follow: see write_tables.py.
"""

import json
import shutil
import sys
import tempfile
from collections import ChainMap
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import write_tables

from pinfold import load, plot
from pinfold.build.steps import step
from pinfold.lab import costs
from pinfold.results.manifest import MANIFEST, OUTLINES
from pinfold.results.record import Record, Verdict
from pinfold.selection import Request, select
from pinfold.spec.axes import DEFAULT_SEEDS
from pinfold.spec.experiment import load_experiment
from pinfold.studies.papers import mvee, salus, shreds, smv
from pinfold.studies.papers.paper import CLAIMS_FILE, Paper
from pinfold.studies.papers.part import Part
from pinfold.support import processes, sources
from pinfold.support.errors import unknown
from pinfold.sweep.folder import ResultsFolder
from pinfold.sweep.rerun import Stored
from pinfold.sweep.run import sweep

# Each figure, and whether its y axis is logarithmic.
FIGURES = {
    "quickstart": (Request(x="cores", by="policy", baseline="policy=none"), True),
    "kernels": (
        Request(x="workload", baseline="policy=none", where=["policy=eager", "policy=lazy"]),
        False,
    ),
    "micro": (Request(x="region", where=["policy=eager", "policy=lazy"]), True),
}
# The notebooks draw these. Each has its number of seeds, unless it keeps the experiment's own.
TABLES = {"cliff": None, "held-out": 3, "same-flush": DEFAULT_SEEDS}
# These draw their own figures, if they have any.
SELF_DRAWN = ["mechanisms", "registers", "libmpk", "vdom"]
MACHINES = ["cortex-a7", "cascadelake"]
APPLICATION_SEEDS, SMV_SEEDS, SALUS_SEEDS, MVEE_SEEDS = 3, 4, 3, 3
TRACED = ["tenants", "--policy", "forecast", "--", "--tenants", "64", "--requests", "500"]
# What the points of a sweep share.
SHARED = ["pinfold", "qemu", "models", "linux", "compiler", "profile", "estimates"]


def _write_provenance(records: list[Record], folder: Path) -> None:
    shared = {
        record.provenance.point["machine"]: {key: getattr(record.provenance, key) for key in SHARED}
        for record in records
    }
    provenance = shared if len(shared) > 1 else shared.popitem()[1]
    if versions := [r.provenance.application for r in records if r.provenance.application]:
        provenance["application"] = dict(ChainMap(*versions))
    (folder / "provenance.json").write_text(json.dumps(provenance, indent=1) + "\n")


def _keep_sweep(sweep_folder: Path, into: Path) -> None:
    """Keep enough for `pinfold rerun`, and no path of this host."""
    place = ResultsFolder(sweep_folder)
    Stored(place).write_trimmed(into)
    if root := place.manifest.root if place.manifest.sources else None:
        for name in (MANIFEST, OUTLINES):
            (into / name).write_text((into / name).read_text().replace(root, "/sources"))


def _experiment(name: str) -> None:
    folder = Path("results", name)
    with tempfile.TemporaryDirectory() as scratch:
        experiment = load_experiment(sources.experiments()[name], seeds=TABLES.get(name))
        records = [r for _, r in sweep(experiment, Path(scratch), processes.cpu_count())]
        if any(record.verdict is not Verdict.PASS for record in records):
            raise SystemExit(f"{name}: a point did not pass")
        _keep_sweep(Path(scratch), folder)

    _write_provenance(records, folder)
    if name in FIGURES:
        request, log = FIGURES[name]
        plot.save(select(load(folder), request), folder / "figure.png", log=log)
    elif "[figures." in sources.experiments()[name].read_text():
        step([sys.executable, "-m", "pinfold", "plot", folder])
    write_tables.write(under=str(folder))


def _keep_other_claims(old: Path, new: Path) -> None:
    """Add to `new` the rows of the parts that did not run, in their old order."""
    if old.exists():
        before, now = (pd.read_csv(each, dtype=str, keep_default_na=False) for each in (old, new))
        parts = dict.fromkeys([*before.part, *now.part])
        tables = {name: now if name in set(now.part) else before for name in parts}
        rows = [table[table.part == name] for name, table in tables.items()]
        pd.concat(rows).to_csv(new, index=False)


def _paper(name: str, reproduce: Callable[[str, Path, int], int], machine: str, seeds: int) -> None:
    folder = Path("results", name)
    with tempfile.TemporaryDirectory() as scratch:
        if reproduce(machine, Path(scratch), seeds):
            raise SystemExit(f"{name}: a point did not pass")
        _keep_other_claims(folder / CLAIMS_FILE, Path(scratch, CLAIMS_FILE))
        for pattern in ("*.png", CLAIMS_FILE, "*/*.csv"):
            for file in Path(scratch).glob(pattern):
                kept = folder / file.relative_to(scratch)
                kept.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, kept)
        for manifest in Path(scratch).glob(f"*/{MANIFEST}"):
            _keep_sweep(manifest.parent, folder / manifest.parent.name)
        files = sorted(Path(scratch).glob("*/points/*/record.json"))
        _write_provenance([Record.model_validate_json(f.read_bytes()) for f in files], folder)
    write_tables.write(under=str(folder))


def _sharing(paper: Paper, part: Part) -> list[str]:
    """Return it, and the parts that a new run of its sweep outdates."""
    return [each.name for each in paper.parts if each.sweep == part.sweep]


def _shreds(name: str, parts: list[Part], machine: str, seeds: int) -> None:
    only = [part.name for part in parts]
    _paper(f"{name}/{machine}", partial(shreds.PAPER.reproduce, only=only), machine, seeds)


def _trace() -> None:
    step([sys.executable, "-m", "pinfold", "run", "--trace", "results/tenants-trace.csv", *TRACED])


def _replay_costs() -> None:
    command = ["calibrate-replay", "-o", costs.CONSTANTS, "--results", "results/validation"]
    step([sys.executable, "-m", "pinfold", *command])
    write_tables.write(under="results/validation")


def _notebook(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    nbformat.write(nbclient.execute(notebook, cwd=str(path.parent), record_timing=False), path)


def main(wanted: list[str]) -> None:
    """The notebooks come last, since they read the rest."""
    papers = [
        *((f"smv/{machine}", smv.PAPER, machine, SMV_SEEDS) for machine in MACHINES),
        *((f"salus/{machine}", salus.PAPER, machine, SALUS_SEEDS) for machine in MACHINES),
        ("mvee", mvee.PAPER, "cascadelake", MVEE_SEEDS),
    ]
    single = {
        f"{name}:{part.name}": partial(
            _paper, name, partial(paper.reproduce, only=_sharing(paper, part)), machine, seeds
        )
        for name, paper, machine, seeds in papers
        for part in paper.parts
    }
    parts: dict[str, Callable[[], None]] = {
        **{name: partial(_experiment, name) for name in [*FIGURES, *TABLES, *SELF_DRAWN]},
        **{
            f"{name}/{machine}": partial(_shreds, name, its_parts, machine, seeds)
            for name, its_parts, seeds in (
                ("shreds", shreds.WORKLOAD_PARTS, DEFAULT_SEEDS),
                ("applications", shreds.APPLICATION_PARTS, APPLICATION_SEEDS),
            )
            for machine in MACHINES
        },
        **{
            name: partial(_paper, name, paper.reproduce, machine, seeds)
            for name, paper, machine, seeds in papers
        },
        **{name: write for name, write in single.items() if name in wanted},
        "replay-costs": _replay_costs,
        "tenants-trace": _trace,
        **{
            path.name: partial(_notebook, path)
            for path in sorted(Path("notebooks").glob("*.ipynb"))
        },
    }
    if strange := [name for name in wanted if name not in parts]:
        raise SystemExit(unknown("part", strange[0], parts))
    for name, write in parts.items():
        if name in wanted or not wanted:
            write()


if __name__ == "__main__":
    main(sys.argv[1:])
