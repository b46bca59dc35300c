# SPDX-License-Identifier: MIT
"""The models against gem5's in-order CPU, on 1, 2 and 4 cores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pinfold.results.record import Record, default_region
from pinfold.studies.validation import gem5_alike, runs
from pinfold.studies.validation.comparison import Finding, Table, Validation
from pinfold.studies.validation.gem5_tables import Outcome, Regions
from pinfold.studies.validation.gem5_workloads import WORKLOADS, Workload

EVENTS = ["domain_faults", "rights_writes", "tlb_invalidations", "retags"]
# gem5 runs with the seed 1. These show how much a result owes to chance.
_OTHER_SEEDS = (2, 3, 4)


def _run(
    workloads: Sequence[Workload], options: Mapping[str, object], title: str
) -> tuple[Regions, Record]:
    """Return the regions, and one of the records for its provenance."""
    points = [each.point(name, options) for each in workloads for name in each.protections]
    distinct = list(dict.fromkeys(points))
    records = dict(zip(distinct, runs.run_all(distinct, title), strict=True))
    regions = (records[point].regions[default_region(records[point].regions)] for point in points)
    found = {each: {name: next(regions) for name in each.protections} for each in workloads}
    return found, records[points[0]]


def _on_one_core(regions: Regions) -> Regions:
    return {workload: each for workload, each in regions.items() if workload.cores == 1}


def validate(machine: str) -> Validation:
    name = Path(machine).stem
    constants, probe_table = gem5_alike.fit(machine)
    alike = {"machine": machine, "constants": constants}
    gem5, on_gem5 = _run(WORKLOADS, {"machine": machine, "backend": "gem5"}, "Running gem5")
    model, in_models = _run(WORKLOADS, alike, "Running the models, configured alike")
    chancy = [each for each in WORKLOADS if each.rivals and each.has_threads]
    other_seeds = [
        _run(chancy, {**alike, "seed": seed}, f"Running the models with the seed {seed}")[0]
        for seed in _OTHER_SEEDS
    ]
    as_is, _ = _run(WORKLOADS, {"machine": machine}, "Running the models, as the hardware is")

    outcome, unfitted = Outcome(name, gem5, model, other_seeds), Outcome(name, gem5, as_is)
    # On several cores, the order of the threads decides how many events there are.
    ordered = Outcome(name, _on_one_core(gem5), model)
    events = [row for event in EVENTS for row in ordered.counters(event)]
    tables = [
        probe_table,
        Table("events", "Events on one core of gem5", events),
        Table("cycles", "Cycles on gem5", list(outcome.counters("cycles")), 0.15, 0.25),
        Table("ratios", "Ratios to no protection on gem5", outcome.ratios(), None, 0.1),
        Table("overheads", "Overheads on gem5", outcome.overheads(), None, 0.1),
        Table("unfitted", "Overheads on gem5, with the profile unchanged", unfitted.overheads()),
    ]
    exact = f"Events agree exactly in {sum(not row.error for row in events)} of {len(events)}"
    provenance = {"gem5": on_gem5, "alike": in_models}
    return Validation(
        f"gem5-{name}",
        tables,
        {side: runs.shared_provenance(record) for side, record in provenance.items()},
        [Finding(exact), outcome.ranking()],
    )
