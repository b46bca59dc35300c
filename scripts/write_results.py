# SPDX-License-Identifier: MIT
"""Rewrites results/: each built-in experiment's table, figure and provenance."""

import json
import shutil
import tempfile
from pathlib import Path

from pinfold import load, plot, processes, sources, table
from pinfold.record import Verdict
from pinfold.selection import Request, select
from pinfold.spec.experiment import load_experiment
from pinfold.sweep import sweep

# Each figure, and whether its y axis is logarithmic.
FIGURES = {
    "quickstart": (Request(x="cores", by="policy", baseline="policy=none"), True),
    "kernels": (
        Request(x="workload", baseline="policy=none", where=["policy=eager", "policy=lazy"]),
        False,
    ),
    "micro": (Request(x="region", where=["policy=eager", "policy=lazy"]), True),
}
# What the points of a sweep share.
SHARED = ["pinfold", "qemu", "models", "linux", "compiler", "profile", "estimates"]


def main() -> None:
    for name, (request, log) in FIGURES.items():
        folder = Path("results", name)
        with tempfile.TemporaryDirectory() as scratch:
            experiment = load_experiment(sources.experiments()[name])
            records = [r for _, r in sweep(experiment, Path(scratch), processes.cpu_count())]
            if any(record.verdict is not Verdict.PASS for record in records):
                raise SystemExit(f"{name}: a point did not pass")
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(scratch, table.FILE_NAME), folder)

        provenance = {key: records[0].provenance[key] for key in SHARED}
        (folder / "provenance.json").write_text(json.dumps(provenance, indent=1) + "\n")
        plot.save(select(load(folder), request), folder / "figure.png", log=log)


if __name__ == "__main__":
    main()
