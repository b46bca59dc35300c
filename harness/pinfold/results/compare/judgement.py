# SPDX-License-Identifier: MIT
"""Whether a new sweep may take an old one's place."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pinfold.results.compare.pairs import Pairs
from pinfold.results.compare.rules import Rule
from pinfold.results.compare.seeds import changes
from pinfold.results.record import Verdict
from pinfold.spec.counters import METRICS
from pinfold.support.errors import InputError, unknown

ONE_SEED = "one seed cannot tell a change from the layout of code and data. Sweep with --seeds"


@dataclass(frozen=True)
class Judgement:
    pairs: Pairs
    rules: Sequence[Rule]
    # Each is a sentence. The gate is open if there is no failure.
    failures: list[str]
    notes: list[str]
    # Where a rule is broken over only a part of the interval. These fail only a strict gate.
    undecided: list[str]
    strict: bool

    @property
    def exit_status(self) -> int:
        return int(bool(self.failures or (self.strict and self.undecided)))


def _in_regions(pairs: Pairs, wanted: Collection[str]) -> Pairs:
    known = dict.fromkeys([*pairs.regions, *(region for _, region in pairs.lost_regions)])
    # Where no point passed, that is the thing to report.
    if known and (strange := [name for name in wanted if name not in known]):
        raise InputError(unknown("region", strange[0], known))
    keep = pairs.regions.isin(wanted)
    lost = [row for row in pairs.lost_regions if row[1] in wanted]
    return replace(pairs, old=pairs.old[keep], new=pairs.new[keep], lost_regions=lost)


def _broken(rule: Rule, pairs: Pairs) -> Iterator[str]:
    """Judge each pair by itself, as with one seed."""
    percent = pairs.percent(rule.metric)[rule.broken(pairs)]
    for row, change in percent.sort_values(key=abs, ascending=False, kind="stable").items():
        assert isinstance(row, tuple)
        share = f" ({change:+.2f}%)" if abs(change) != float("inf") else ""
        yield f"{pairs.describe(row, rule.metric)}{share}, which breaks {rule.text}"


def _unchecked(rule: Rule, pairs: Pairs) -> Iterator[str]:
    old, new = pairs.old[rule.metric].isna(), pairs.new[rule.metric].isna()
    # A program need not give its own number in every region, but it must in some.
    uncounted = old | new if rule.metric in METRICS or (old & new).all() else old != new
    for point, region in pairs.old.index[uncounted]:
        yield f"{point}, region {region}: has no {rule.metric} to judge by {rule.text}"


def _apply(rule: Rule, pairs: Pairs) -> tuple[list[str], list[str]]:
    """Return the rule's failures, and where it is undecided."""
    if rule.metric not in pairs.new:
        if rule.metric in METRICS:
            raise InputError(f"fail-if: the new sweep has no column {rule.metric}")
        return [f"the new sweep has no {rule.metric} to judge by {rule.text}"], []
    if len(pairs.shared_seeds) < 2:
        return [*_broken(rule, pairs), *_unchecked(rule, pairs)], []
    failures, undecided = [], []
    for change in changes(pairs, rule.metric):
        if broken := rule.broken_by(change):
            failures.append(f"{change.describe()}, which breaks {rule.text}")
        elif broken is None:
            needs = rule.needs(change)
            undecided.append(f"{change.describe()}, which does not decide {rule.text}. {needs}")
    return [*failures, *_unchecked(rule, pairs)], undecided


def _seed_notes(pairs: Pairs) -> list[str]:
    old, new = pairs.seeds_of("old"), pairs.seeds_of("new")
    if len(old & new) < 2:
        return [ONE_SEED]
    counts = f"the old sweep has {len(old)} seeds and the new one {len(new)}"
    return [f"{counts}, so the {len(old & new)} that they share are compared"] * (old != new)


def _cut_off(pairs: Pairs) -> list[tuple[str, str]]:
    """Return the regions that the old table lacks for its last point, and has for the others."""
    last = pairs.verdicts.index[pairs.verdicts.old != ""][-1]
    usual = set(pairs.regions) - {region for point, region in pairs.new_regions if point != last}
    return [(point, region) for point, region in pairs.new_regions if region in usual]


def judge(
    old: Path,
    new: Path,
    rules: Sequence[Rule] = (),
    regions: Collection[str] = (),
    *,
    strict: bool = False,
) -> Judgement:
    """A bad verdict or an unfinished sweep fails. With rules, so does whatever escapes them."""
    pairs = Pairs.of(old, new)
    rules = [rule.among(pairs.old_metrics) for rule in rules]
    cut_off = [row for row in _cut_off(pairs) if not regions or row[1] in regions]
    pairs = _in_regions(pairs, regions) if regions else pairs
    failures, gone, notes = list(pairs.unfinished), [], _seed_notes(pairs)
    pairs = pairs.on_shared_seeds() if len(pairs.shared_seeds) > 1 else pairs
    for point, before, after in pairs.verdicts.itertuples():
        if not after:
            gone.append(f"{point}: is missing from the new sweep")
        elif after != Verdict.PASS:
            failures.append(
                f"{point}: has the verdict {after}" + (before and f", and had {before}")
            )
        elif before in (Verdict.ERROR, Verdict.UNSUPPORTED):
            gone.append(f"{point}: did not run in the old sweep, where it has the verdict {before}")
        elif before != Verdict.PASS:
            notes.append(f"{point}: passes, and had {before}" if before else f"{point}: is new")
    gone += [f"{point}: has lost the region {region}" for point, region in pairs.lost_regions]
    gone += [f"{point}: the old table is cut short before {region}" for point, region in cut_off]
    added = [row for row in pairs.new_regions if row not in cut_off]
    notes += [f"{point}: has the new region {region}" for point, region in added]
    undecided: list[str] = []
    for broken, unclear in (_apply(rule, pairs) for rule in rules):
        failures += broken
        undecided += unclear
    (failures if rules else notes).extend(gone)
    return Judgement(pairs, rules, failures, notes, undecided, strict)


def differences(pairs: Pairs) -> list[str]:
    """Every way in which a second run is not the first."""
    verdicts = pairs.verdicts[pairs.verdicts.old != pairs.verdicts.new]
    return [
        *(
            f"{point}: the verdict went from {old or 'none'} to {new or 'none'}"
            for point, old, new in verdicts.itertuples()
        ),
        *(
            f"{point}: only one run has the region {region}"
            for point, region in (*pairs.lost_regions, *pairs.new_regions)
        ),
        *(
            pairs.describe(row, metric)
            for metric in pairs.old.columns
            for row in pairs.old.index[pairs.changed(metric)]
        ),
    ]
