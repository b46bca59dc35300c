# SPDX-License-Identifier: MIT
"""The sweep of the five applications, on which Table IV, Figure 5 and the scanner test all draw."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from pinfold.build.recipes import Recipe
from pinfold.build.shredded import Builds
from pinfold.results import file_kinds, outputs
from pinfold.results.record import Record
from pinfold.results.table import load
from pinfold.spec.experiment import Experiment, Value
from pinfold.spec.point import Point
from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.part import Part, Program

SWEEP = "applications"
# In the order of the paper's Table II.
NAMES = ["curl", "minizip", "openssh", "openssl", "lighttpd"]
# Each build, with the options that it runs under.
BUILDS: dict[str, dict[str, str]] = {"plain": {}, "baseline": {"policy": "none"}, "shreds": {}}
# As guest-userland/apps/common/task.c prints it.
_REPORT = re.compile(
    r"output: (?P<output>.*)\n"
    r"memory: (?P<memory_kib>\d+) KiB, of which (?P<pool_kib>\d+) in pools\n"
    r"scanner: (?P<pieces>\d+) pieces of the secret in (?P<searches>\d+) searches, "
    r"and (?P<refused_pages>\d+) pages refused\n"
)
# Beside the sweep's table: what the drivers printed, and what the builds cost.
MEASURES_FILE = "measures.csv"


def experiment(machine: str, seeds: int, names: Sequence[str] = NAMES) -> Experiment:
    def point(name: str, build: str, seed: int) -> tuple[dict[str, Value], Point]:
        options = {"workload": name, "seed": seed, "machine": machine, "timeout": 900}
        labels: dict[str, Value] = {"workload": name, "build": build, "seed": seed}
        return labels, Point.parse({**options, **BUILDS[build], "args": ["--build", build]})

    points = [point(n, b, seed) for n in names for b in BUILDS for seed in range(1, seeds + 1)]
    return Experiment(None, ["workload", "build", "seed"], points)


def report(stdout: str) -> dict[str, str | int]:
    found = _REPORT.fullmatch(stdout)
    assert found, stdout
    return {k: text if k == "output" else int(text) for k, text in found.groupdict().items()}


def _write_measures(folder: Path) -> None:
    rows = []
    for file in sorted(folder.glob("points/*/record.json")):
        record = Record.model_validate_json(file.read_bytes())
        point = Point.restore(record.provenance.point, lambda path: path)
        build = point.args[-1]
        costs = Builds(Recipe(point.workload), point.profile.architecture).costs()
        vanilla = {f"vanilla_{name}": value for name, value in costs["vanilla"].items()}
        labels = {"workload": point.workload, "build": build, "seed": point.seed}
        rows.append({**labels, **report(record.stdout), **costs[build], **vanilla})
    text = pd.DataFrame(rows).round(2).to_csv(index=False)
    outputs.write_text(folder / MEASURES_FILE, file_kinds.MEASURES, text)


def rows_of(folder: Path) -> pd.DataFrame:
    """A folder of reference results has the measures, and no records."""
    if (folder / "points").exists():
        _write_measures(folder)
    timed = load(folder).query("region == 'task'")
    return timed.merge(pd.read_csv(folder / MEASURES_FILE), validate="one_to_one")


def part(
    name: str,
    title: str,
    note: str,
    summary: Callable[[pd.DataFrame], pd.DataFrame],
    claims: Callable[[pd.DataFrame], list[Claim]],
    draw: Callable[[Axes, pd.DataFrame], None],
) -> Part:
    return Part(
        name, title, note, experiment, summary, claims, draw, SWEEP, rows_of, program=Program.PAPERS
    )


def by_build(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Application by build, as the mean of the seeds."""
    means = rows.groupby(["workload", "build"], sort=False)[column].mean().unstack()
    return means.reindex(rows.workload.unique()).rename_axis(index="application", columns=None)


def with_mean(ratios: pd.DataFrame) -> pd.DataFrame:
    """The paper's averages are plain means of the percentages."""
    return pd.concat([ratios, ratios.mean().to_frame("mean").T]).rename_axis("application")


def means_of(ratios: pd.DataFrame) -> dict[str, float]:
    return {name: float(ratios[name]["mean"]) for name in ratios.columns}
