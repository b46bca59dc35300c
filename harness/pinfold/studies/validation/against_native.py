# SPDX-License-Identifier: MIT
"""One sweep of policies and pool counts, on the host by the back end native and in the models."""

from collections.abc import Mapping, Sequence
from itertools import combinations, groupby
from pathlib import Path
from statistics import median

from pinfold.results.record import Record, default_region
from pinfold.spec.options.shreds import MPROTECT, PKEYS
from pinfold.studies.validation import runs
from pinfold.studies.validation.comparison import Comparison, Finding, Table, Validation
from pinfold.support import host

_POOL_COUNTS = (4, 14, 20, 64)
_POLICIES = ("lru", "random", "libmpk:50", "eager")
_COMMAND = "pools --skew 100 --shreds 4000 --work 40 --pools {}"
_UNIT = "% more time"
# The host runs the whole sweep this often, and the median counts.
_ROUNDS = 6
_TARGET = 0.25


def _entrants() -> dict[str, Mapping[str, object]]:
    """By name. A host without protection keys has only the last."""
    policies = _POLICIES if host.has_keys() else ()
    keyed = {f"{PKEYS}, {name}": {"mechanism": PKEYS, "policy": name} for name in policies}
    return {**keyed, MPROTECT: {"mechanism": MPROTECT}}


def _overheads(records: Sequence[Record]) -> list[float]:
    """`records` holds pairs of a baseline and the point that it is for."""
    cycles = [each.regions[default_region(set(each.regions))].cycles for each in records]
    return [100 * (own / plain - 1) for plain, own in zip(cycles[::2], cycles[1::2], strict=True)]


def misranked(rows: Sequence[Comparison]) -> list[str]:
    """Return the pairs that the model orders otherwise, of those that the host tells apart."""
    ordered = sorted(rows, key=lambda row: row.reference)
    return [
        f"{lower.what} and {higher.what}"
        for lower, higher in combinations(ordered, 2)
        if lower.model >= higher.model
        and lower.reference * (1 + (lower.noise or 0))
        < higher.reference * (1 - (higher.noise or 0))
    ]


def validate(machine: str) -> Validation:
    name, entrants = Path(machine).stem, _entrants()
    cases = [(pools, label) for pools in _POOL_COUNTS for label in entrants]
    settings = [
        (_COMMAND.format(pools), {"machine": machine, **entrants[label], **baseline})
        for pools, label in cases
        for baseline in ({"policy": "none"}, {})
    ]
    on_host = [runs.point(c, {**options, "backend": "native"}) for c, options in settings]
    rounds = [_overheads(runs.run_in_turn(on_host, "Timing this host")) for _ in range(_ROUNDS)]
    records = runs.run_all([runs.point(*each) for each in settings], "Running the models")

    rows = []
    measured = zip(*rounds, strict=True)
    for (pools, label), times, model in zip(cases, measured, _overheads(records), strict=True):
        reference = median(times)
        noise = (max(times) - min(times)) / 2 / abs(reference)
        rows.append(
            Comparison(name, f"{pools} pools: {label}", _UNIT, reference, model, noise=noise)
        )

    by_count = groupby(rows, key=lambda row: row.what.partition(":")[0])
    wrong = [pair for _, group in by_count for pair in misranked(list(group))]
    if host.has_keys():
        ranking = "; ".join(wrong) or "none"
        finding = Finding(f"Pairs that the model ranks otherwise: {ranking}", not wrong)
    else:
        finding = Finding(f"Not compared: {PKEYS}, since this host has no protection keys")
    table = Table("sweep", "A sweep on this host", rows, worst_target=_TARGET)
    provenance = runs.shared_provenance(records[0]) | {"host": host.provenance()}
    return Validation(f"native-{name}", [table], provenance, [finding])
