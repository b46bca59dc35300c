# SPDX-License-Identifier: MIT
"""The models against the host: the same binaries run natively and in a profile of the host."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pinfold.studies.validation import host_pairs, host_programs, host_rows, native, runs
from pinfold.studies.validation.comparison import Comparison, Finding, Table, Validation
from pinfold.studies.validation.host_rows import Row
from pinfold.studies.validation.native import Times
from pinfold.support import console, processes
from pinfold.support.errors import SetupError
from pinfold.support.host import provenance as host_provenance

# A host can be slow for many seconds at a time. So every row is timed once in each round, and this
# many rounds run before the models and as many after them.
_ROUNDS = 40


@dataclass(frozen=True)
class Group:
    """The rows of one table, with its targets for the mean and the worst error."""

    name: str
    title: str
    unit: str
    rows: list[Row]
    targets: tuple[float, float]
    # What this host cannot run, each with the reason.
    left_out: list[str]


def groups(folder: Path, *, fresh: bool) -> list[Group]:
    """Build the rows' programs, and write their inputs into a folder."""
    pairs = host_pairs.FRESH if fresh else host_pairs.TESTS
    programs = host_programs.FRESH if fresh else host_programs.TESTS
    prefix, which = ("fresh-", "Fresh") if fresh else ("", "The")
    cores = processes.cpu_count()
    overheads = Group(
        f"{prefix}overheads",
        f"{which} overheads on this host",
        "% more time",
        [host_rows.of_pair(pair, folder) for pair in pairs if pair.threads <= cores],
        (0.2, 0.4),
        [f"{pair.name} needs a second core" for pair in pairs if pair.threads > cores],
    )
    whole = Group(
        f"{prefix}programs",
        f"{which} programs on this host",
        "ms",
        [host_rows.of_program(each, folder) for each in programs if each.executable],
        (0.15, 0.3),
        [f"{each.tool} is not installed" for each in programs if not each.executable],
    )
    return [overheads, whole]


def time_on_host(rows: Sequence[Row], rounds: int = _ROUNDS) -> dict[str, list[Times]]:
    times: dict[str, list[Times]] = {row.name: [] for row in rows}
    with console.progress("Timing this host") as update:
        for done in range(rounds):
            update(done, rounds)
            for row in rows:
                times[row.name].append(row.time_on_host())
    return times


def compare(machine: str, unit: str, row: Row, host: Sequence[Times], model: Times) -> Comparison:
    if math.isnan(reference := row.figure(host)):
        raise SetupError(
            f"{row.name}: the second thread never kept its core for a whole batch. Run this when "
            "the host is idle"
        )
    noise = native.noise(host, row.figure)
    return Comparison(machine, row.name, unit, reference, row.figure([model]), noise=noise)


def validate(machine: str, *, fresh: bool = False) -> Validation:
    name = Path(machine).stem
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        chosen = groups(Path(folder), fresh=False)
        chosen += groups(Path(folder), fresh=True) if fresh else []
        rows = [row for group in chosen for row in group.rows]
        points = [row.point({"machine": machine}) for row in rows]
        before = time_on_host(rows)
        records = runs.run_all(points, "Running the same in the models")
        after = time_on_host(rows)

    model = {r.name: host_rows.parse_times(x.stdout) for r, x in zip(rows, records, strict=True)}
    tables = []
    for group in chosen:
        compared = [
            compare(name, group.unit, row, before[row.name] + after[row.name], model[row.name])
            for row in group.rows
        ]
        tables.append(Table(group.name, group.title, compared, *group.targets))
    left_out = [Finding(f"Not compared: {why}") for group in chosen for why in group.left_out]
    provenance = runs.shared_provenance(records[0]) | {"host": host_provenance()}
    return Validation(f"host-{name}", tables, provenance, left_out)
