# SPDX-License-Identifier: MIT
"""An explanation as tables for a terminal, and as JSON. A difference is shown in the same way."""

from collections import Counter
from typing import Any

from pinfold.explain.explanation import Explanation, Function
from pinfold.spec.counters import CAUSES, METRICS
from pinfold.support import console

FORMAT = 1
_COUNTERS = [name for name in METRICS if name not in ("busy_cycles", "idle_cycles")]
_SHOWN = ["instructions", "tlb_misses", "l1i_misses", "l1d_misses", "mispredictions"]
_MAX_WAITS = 8


def _ranked(found: Explanation) -> list[tuple[Function, Counter[str]]]:
    changed = (each for each in found.functions.items() if any(each[1].values()))
    return sorted(changed, key=lambda each: (-each[1]["cycles"], each[0]))


def as_json(found: Explanation) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "region": found.region,
        "busy_cycles": sum(counters["cycles"] for counters in found.functions.values()),
        "modes": found.modes,
        "functions": [
            function._asdict() | {name: counters[name] for name in _COUNTERS}
            for function, counters in _ranked(found)
        ],
        "waiting": [
            place._asdict() | {"called_from": caller and caller.name, "cycles": cycles}
            for (place, caller), cycles in found.waits.most_common()
            if cycles
        ],
    }


def _main_cause(counters: Counter[str]) -> str:
    sign = -1 if counters["cycles"] < 0 else 1
    return max(CAUSES, key=lambda name: sign * counters[name]).removesuffix("_cycles")


def _function_rows(found: Explanation, whole: int, top: int) -> list[list[object]]:
    ranked = _ranked(found)
    largest = {f for f, _ in sorted(ranked, key=lambda each: -abs(each[1]["cycles"]))[:top]}
    rest = Counter[str]()
    for function, counters in ranked:
        rest.update({} if function in largest else counters)
    shown = [each for each in ranked if each[0] in largest]
    if others := len(ranked) - len(shown):
        shown.append((Function(f"{others:,} others", "", ""), rest))
    return [
        [
            f.name,
            f.object,
            c["cycles"],
            f"{c['cycles'] / whole:7.2%}",
            _main_cause(c),
            *(c[name] for name in _SHOWN),
        ]
        for f, c in shown
    ]


def show(found: Explanation, top: int, baseline: Explanation | None = None) -> None:
    """With a baseline, each number is a difference, and each share is of its busy cycles."""
    whole = sum(each["cycles"] for each in (baseline or found).functions.values()) or 1
    found = found.less(baseline) if baseline else found
    what = "What it adds to the baseline's cycles" if baseline else "The cycles"
    console.out.print(console.printable(f"{what} on all cores, in the region {found.region}:"))

    objects = Counter[tuple[str, str]]()
    for function, counters in found.functions.items():
        objects[function.mode, function.object] += counters["cycles"]
    rows = [[*key, n, f"{n / whole:7.2%}"] for key, n in objects.most_common() if n]
    console.print_table(
        ["mode", "object", "cycles", "share"], [*rows, ["waiting", "", found.modes["waiting"], ""]]
    )

    console.out.print("")
    header = ["function", "object", "cycles", "share", "mostly", *_SHOWN]
    console.print_table(header, _function_rows(found, whole, top))

    waits = sorted(found.waits.items(), key=lambda each: -abs(each[1]))[:_MAX_WAITS]
    if rows := [[place.name, by.name if by else "", n] for (place, by), n in waits if n]:
        console.out.print("")
        console.print_table(["a core was idle after", "called from", "cycles"], rows)
