# SPDX-License-Identifier: MIT
"""How long a large folder of results takes to load, plot and report."""

import itertools
import math
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from pinfold.results import table
from pinfold.results.manifest import MANIFEST, Manifest
from pinfold.results.record import PROGRAM_REGION, Record, Region, Verdict
from pinfold.spec.counters import METRICS
from pinfold.spec.experiment import MAX_POINTS, describe
from pinfold.studies.bench.commands import python_seconds
from pinfold.studies.bench.figure import Figure
from pinfold.support import console
from pinfold.sweep.folder import ResultsFolder

SIZES = (MAX_POINTS // 10, MAX_POINTS)
# For the smaller size. The larger may take ten times as long as the smaller did.
TARGET_SECONDS = 10
_AXES: dict[str, list[str | int]] = {
    "cores": [1, 2, 4, 8, 16],
    "policy": ["none", "eager", "lazy", "lru"],
    "seed": [1, 2, 3, 4, 5],
}
_PLOT = ["--x", "pools", "--by", "policy", "--baseline", "policy=none"]


def synthesise(folder: Path, count: int) -> None:
    """A sweep's folder of random numbers, in which one point in a hundred failed."""
    axes = {**_AXES, "pools": range(1, count // math.prod(map(len, _AXES.values())) + 1)}
    draw, place = random.Random(1), ResultsFolder(folder)

    def region() -> Region:
        counters = {name: draw.randrange(1_000_000, 2_000_000) for name in METRICS}
        return Region.model_validate({**counters, "per_core": [counters]})

    records = [Record(verdict=Verdict.FAIL, reason="exit status 1", exit_code=1)]
    records += [
        Record(verdict=Verdict.PASS, regions={PROGRAM_REGION: region(), "loop": region()})
        for _ in range(99)
    ]
    texts = [record.model_dump_json(indent=1) for record in records]
    results = []
    for index, values in enumerate(itertools.product(*axes.values())):
        labels, which = dict(zip(axes, values, strict=True)), draw.randrange(len(records))
        point = place.point(index, count, describe(labels))
        point.mkdir(parents=True)
        (point / "record.json").write_text(texts[which])
        if not which:
            (point / "kernel.log").write_text("a line of a kernel's log\n" * 500)
        results.append((labels, records[which]))
    (folder / MANIFEST).write_text(Manifest(axes=list(axes), points=count).model_dump_json())
    table.write(folder, list(axes), results)


def figures(repeats: int, scratch: Path) -> Iterator[Figure]:
    folder = scratch / "synthetic"
    ways: dict[str, list[str | Path]] = {
        "load": ["-c", "import pinfold, sys; pinfold.load(sys.argv[1])", folder],
        "plot": ["-m", "pinfold", "plot", folder, *_PLOT, "-o", folder / "figure.pdf"],
        "report": ["-m", "pinfold", "report", folder],
    }
    targets = dict.fromkeys(ways, float(TARGET_SECONDS))
    for count in SIZES:
        with console.progress(f"Measuring a folder of {count:,} points"):
            synthesise(folder, count)
            seconds = {
                name: min(python_seconds(*way) for _ in range(repeats))
                for name, way in ways.items()
            }
            size = (folder / "report.html").stat().st_size
            shutil.rmtree(folder)
        for name, target in targets.items():
            yield Figure(f"{name}, {count:,} points", seconds[name], "s", at_most=target)
        yield Figure(f"report, {count:,} points", size / 1e6, "MB", at_most=3)
        targets = {name: 10 * each for name, each in seconds.items()}
