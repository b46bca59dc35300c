# SPDX-License-Identifier: MIT
"""Runs a guest whose machine counts by function, and gives the counts their names."""

import json
import re
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pinfold.backends.qemu import run as qemu
from pinfold.backends.qemu import snapshot
from pinfold.backends.qemu.function_table import Code, write_table
from pinfold.boot.guest import Guest
from pinfold.results.record import PROGRAM_REGION, Record, Verdict
from pinfold.support.errors import InputError, unknown

USER, KERNEL, WAITING = MODES = ("user", "kernel", "waiting")
# Every thread that goes to sleep passes through these, so they say nothing of why it did.
_SCHEDULER = re.compile(r"(cpu)?_*switch_to\w*|_*schedule\w*|io_schedule\w*|cpu_\w+_switch_mm")


class Function(NamedTuple):
    name: str
    # Its file, or "kernel".
    object: str
    mode: str


# The outermost function first.
Stack = tuple[Function, ...]
# In a stack, this follows the function in which a thread waits.
WAITS = Function("[waiting]", "", WAITING)
_UNKNOWN = Function("[since before the program began]", "", WAITING)


@dataclass(frozen=True)
class Explanation:
    region: str
    # Each counter of the function itself, without those that it calls. "cycles" are busy ones.
    functions: dict[Function, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # The cycles of each stack's last function.
    stacks: Counter[Stack] = field(default_factory=Counter)

    @property
    def modes(self) -> dict[str, int]:
        return {m: sum(n for s, n in self.stacks.items() if s[-1].mode == m) for m in MODES}

    @property
    def waits(self) -> Counter[tuple[Function, Function | None]]:
        """The idle cycles, by where a thread waited and by the last user code on its way there."""
        found = Counter[tuple[Function, Function | None]]()
        for stack, cycles in self.stacks.items():
            if stack[-1] == WAITS:
                inwards = stack[-2::-1]
                place = next((f for f in inwards if not _SCHEDULER.fullmatch(f.name)), _UNKNOWN)
                # The C library's own steps to a system call begin with an underscore.
                callers = (f for f in inwards if f.mode == USER and not f.name.startswith("_"))
                found[place, next(callers, None)] += cycles
        return found

    def less(self, baseline: "Explanation") -> "Explanation":
        difference = Explanation(self.region)
        for sign, each in ((1, self), (-1, baseline)):
            difference.stacks.update({stack: sign * n for stack, n in each.stacks.items()})
            for function, counters in each.functions.items():
                difference.functions[function].update({k: sign * n for k, n in counters.items()})
        return difference


def _named(region: str, raw: dict[str, Any], objects: list[Code]) -> Explanation:
    """`raw` is as qemu-patches/plugin/report.cc writes it."""

    def function(index: int, address: int, privileged: bool) -> Function:
        code = objects[index] if index >= 0 else Code("[no file]", {})
        return Function(code.function_at(address), code.name, KERNEL if privileged else USER)

    functions = [function(*each) for each in raw["functions"]]
    found, stacks = Explanation(region), list[Stack]()
    for parent, number, waited, counters in raw["nodes"]:
        stack = (*stacks[parent], functions[number]) if stacks else ()
        stacks.append(stack)
        if waited:
            found.stacks[*stack, WAITS] += waited
        if counters:
            counters["cycles"] = counters.pop("busy_cycles", 0)
            # The root has counts only for a core that was asleep until the region began.
            stack = stack or (Function("[waking]", "kernel", KERNEL),)
            found.functions[stack[-1]].update(counters)
            found.stacks[stack] += counters["cycles"]
    return found


def explain(guest: Guest, region: str, logs: Path) -> tuple[Record, Explanation | None]:
    """There is no explanation of a run that did not pass."""
    wanted = {} if region == PROGRAM_REGION else {"explain": region.encode(errors="replace").hex()}
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        objects = write_table(guest, table := Path(folder, "functions"))
        ran = qemu.run_alone(guest, Path(folder), None, None, functions=table.name, **wanted)
    record = qemu.record_of(guest, ran, logs)
    if record.verdict is not Verdict.PASS:
        return record, None
    if region not in record.regions:
        raise InputError(". ".join([*record.warnings, unknown("region", region, record.regions)]))
    return record, _named(region, json.loads(ran.outputs[snapshot.REPORT])["explanation"], objects)
