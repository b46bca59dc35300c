# SPDX-License-Identifier: MIT
"""Moves a profile's constants until the models take as long as a machine does for each probe.

One run of the simulator moves all constants. Each move allows for the moves of the constants
before it, so a few runs are enough.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from pinfold.results.record import Record
from pinfold.spec.constants import Values, limits
from pinfold.spec.point import Point
from pinfold.studies.validation import probes, runs
from pinfold.studies.validation.probe_rules import Cycles, Rule, rules

_MAX_RUNS = 10
# A probe is near enough when it is within this share. Later runs stop chasing small differences.
_NEAR_AT_FIRST, _NEAR_LATER, _FIRST_RUNS = 0.005, 0.03, 4
# A fit that ends further off than this, and than one step of its constant, is refused.
_TOLERANCE = 0.1
# A constant is given up after this many moves in a row that its probe does not answer.
_MAX_UNANSWERED = 3


@dataclass
class _Search:
    """The search for one constant's value."""

    # Each value that was tried, with the cycles that its probe then took.
    tried: list[tuple[int, float]] = field(default_factory=list)
    # What the last move should add to the probe's cycles, and what the others' moves should add.
    own_effect: float = 0
    other_effects: float = 0
    # How much more strongly than its rule says the probe has answered.
    gain: float = 1
    unanswered: int = 0
    has_settled: bool = False

    def note(self, value: int, found: float, wanted: float) -> None:
        """Learn from a run, unless the move was too small to tell from everything else."""
        if abs(self.own_effect) > max(0.03 * wanted, 3 * abs(self.other_effects)):
            answer = (found - self.tried[-1][1] - self.other_effects) / self.own_effect
            self.unanswered = self.unanswered + 1 if answer < 0.1 else 0
            if not self.unanswered:
                self.gain = min(max(self.gain * answer, 0.25), 4)
        self.tried.append((value, found))

    def slope(self, rule: Rule, value: int, cycles: float) -> float:
        """Return the cycles that the probe gains if the constant grows by one."""
        return self.gain * (-cycles / max(value, 1) if rule.share is None else rule.share)

    def move(self, rule: Rule, wanted: float, other_effects: float, near: float) -> int:
        value, found = self.tried[-1]
        expected = max(found + other_effects, found / 16, 1e-3)
        self.own_effect, self.other_effects = 0, other_effects
        if self.has_settled or abs(wanted - expected) <= near * wanted:
            return value

        low, high = limits(rule.constant)
        if rule.share is None:
            low, ideal = max(low, 1), value * (expected / wanted) ** (1 / self.gain)
        else:
            ideal = value + (wanted - expected) / self.slope(rule, value, wanted)
            # A window or a scheduler without entries would be another kind of core.
            low = max(low, 8) if rule.share < 0 else low
        following = min(max(round(ideal), low), high)

        # A search that swings between two values keeps the better one.
        if len(self.tried) > 2 and self.tried[-2][0] == following != value:
            self.has_settled = True
            return min(self.tried[-2:], key=lambda each: abs(each[1] - wanted))[0]
        if rule.share is None:
            self.own_effect = expected * ((value / following) ** self.gain - 1)
        else:
            self.own_effect = (following - value) * self.slope(rule, value, wanted)
        return following

    def why_refused(self, rule: Rule, wanted: float) -> str | None:
        value, found = self.tried[-1]
        if abs(found - wanted) <= max(_TOLERANCE * wanted, abs(self.slope(rule, value, wanted))):
            return None
        result = f"it takes {found:.4g} cycles in the models and {wanted:.4g} on the machine"
        if self.unanswered:
            return f"the probe {rule.probe} does not depend on it: {result}, whatever the value"
        # The models can be no quicker than with a cost of nothing, so that is the best value.
        if found > wanted and rule.share and rule.share > 0 and value == limits(rule.constant)[0]:
            return None
        return f"its fit to the probe {rule.probe} does not converge: at {value}, {result}"


@dataclass(frozen=True)
class Solution:
    values: dict[str, int]
    # The constants that were fitted, with the probe of each.
    probes: dict[str, str]
    # The constants that keep their first values, since they cannot be fitted, with the reasons.
    refused: dict[str, str]


def solve(
    start: Values, wanted: Cycles, run: Callable[[Values], Cycles], keep: Collection[str] = ()
) -> Solution:
    """`run` gives the probes' cycles in the models, and its last call has the solution's values."""
    values, found = dict(start), run(start)
    searches = {r.constant: _Search() for r in rules(values, wanted) if r.probe in found}
    searches = {constant: search for constant, search in searches.items() if constant not in keep}
    refused: dict[str, str] = {}

    def active() -> list[Rule]:
        return [r for r in rules(values, wanted) if r.constant in searches.keys() - refused.keys()]

    for done in range(1, _MAX_RUNS + 1):
        following = dict(values)
        for rule in active():
            search, target = searches[rule.constant], wanted[rule.probe]
            search.note(values[rule.constant], found[rule.probe], target)
            if search.unanswered >= _MAX_UNANSWERED and (why := search.why_refused(rule, target)):
                refused[rule.constant], following[rule.constant] = why, start[rule.constant]
                continue
            moved = {name: following[name] - values[name] for name in rule.others if name in values}
            effects = sum(rule.others[name] * by for name, by in moved.items())
            near = _NEAR_AT_FIRST if done <= _FIRST_RUNS else _NEAR_LATER
            following[rule.constant] = search.move(rule, target, effects, near)
        if following == values or done == _MAX_RUNS:
            break
        values, found = following, run(following)

    for rule in active():
        if why := searches[rule.constant].why_refused(rule, wanted[rule.probe]):
            refused[rule.constant] = why
    final = values | {constant: start[constant] for constant in refused}
    if final != values:
        run(final)
    return Solution(final, {rule.constant: rule.probe for rule in active()}, refused)


@dataclass(frozen=True)
class Fit:
    probes: dict[str, str]
    refused: dict[str, str]
    # The starting point with the fitted constants, and what it measures.
    point: Point
    record: Record


def fit(start: Point, wanted: Cycles, keep: Collection[str] = ()) -> Fit:
    """Fit each constant whose probe is among the `wanted` cycles, except those in `keep`."""
    first = start.profile.values()
    done: list[tuple[Point, Record]] = []

    def run(values: Values) -> Cycles:
        changed = {name: value for name, value in values.items() if value != first[name]}
        constants = dict(start.constants) | changed
        point = Point.parse(start.model_dump() | {"constants": list(constants.items())})
        (record,) = runs.run_all([point], f"Fitting, run {len(done) + 1}")
        done.append((point, record))
        return probes.cycles_of(record)

    solution = solve(first, wanted, run, keep)
    return Fit(solution.probes, solution.refused, *done[-1])
