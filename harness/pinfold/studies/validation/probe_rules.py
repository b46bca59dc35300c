# SPDX-License-Identifier: MIT
"""Which probe each constant is fitted to, and about how the probe's cycles depend on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pinfold.spec.constants import Values
from pinfold.studies.validation.probes import read_curve, read_probe

Cycles = Mapping[str, float]

_PAGE = 4096


@dataclass(frozen=True)
class Rule:
    """The shares only steer the search, so they need not be exact."""

    constant: str
    probe: str
    # How many times an operation pays the constant. With None, the constant divides its time.
    share: float | None = 1
    # How many times an operation pays other constants, whose rules come earlier.
    others: Mapping[str, float] = field(default_factory=dict)


def _instructions() -> list[Rule]:
    return [
        Rule("latency.load", "load"),
        Rule("latency.indexed_load", "indexed_load"),
        Rule("latency.multiply", "multiply"),
        Rule("latency.divide", "divide_chain"),
        Rule("cycles.divide", "divide"),
        Rule("latency.floating", "floating"),
        Rule("latency.floating_multiply", "floating_multiply"),
        Rule("latency.floating_divide", "floating_divide"),
        Rule("cycles.floating_divide", "floating_divide_anew"),
        Rule("latency.vector", "vector"),
        Rule("cycles.taken_branch", "jump"),
        Rule("cycles.misprediction", "random_branch", 0.5),
        Rule("cycles.call_or_return", "call", 2, {"cycles.taken_branch": 2}),
        Rule(
            "cycles.indirect_branch",
            "library_call",
            1,
            {"cycles.taken_branch": 3, "cycles.call_or_return": 2},
        ),
        Rule("cycles.memory_barrier", "memory_barrier"),
        Rule("cycles.completion_barrier", "completion_barrier"),
        Rule("cycles.rights_write", "rights_write"),
    ]


def _arm() -> list[Rule]:
    return [
        Rule("cycles.instruction_barrier", "instruction_barrier"),
        Rule("cycles.system_write", "system_write"),
        Rule("cycles.invalidate_broadcast", "invalidate"),
        Rule("cycles.exception", "system_call", 1, {"cycles.system_write": 2}),
        Rule("cycles.wake", "wake", 1, {"cycles.exception": 3, "cycles.coherence": 10}),
    ]


def _x86(values: Values) -> list[Rule]:
    call, interrupt = "cycles.system_call", {"cycles.exception": 1, "cycles.coherence": 4}
    return [
        Rule("latency.crypto", "aes"),
        Rule("latency.forwarding", "forward_byte"),
        Rule("latency.shifted", "address_sum"),
        Rule("cycles.pause", "spin_pause"),
        Rule("cycles.load_barrier", "load_barrier"),
        Rule("cycles.clock_read", "clock_read"),
        Rule("cycles.rights_read", "rights_read"),
        Rule("core.issue_width", "filler", None),
        Rule(
            "core.window",
            "window",
            -1 / values["core.issue_width"],
            {"latency.floating_divide": 12},
        ),
        Rule("core.port_conflicts", "tangled_adds", 1 / 400),
        Rule("core.scheduler", "scheduler", -1 / 128, {"core.port_conflicts": 1 / 2000}),
        Rule("core.string_bytes", "long_string", None),
        Rule("cycles.string_start", "short_string"),
        Rule(call, "system_call"),
        Rule("cycles.exception", "page_fault"),
        Rule("cycles.invalidate_local", "drop_page", 1, {call: 1 / 32}),
        Rule("cycles.send_interrupt", "interrupt", 1, {call: 1, **interrupt}),
        Rule("cycles.wake", "wake", 1, {call: 2, "cycles.send_interrupt": 1, **interrupt}),
        Rule(
            "core.walkers", "parallel_pages", None, {"cycles.walk_step": 1 / values["core.walkers"]}
        ),
    ]


def buffer_sizes(values: Values, largest: int) -> dict[str, int]:
    """Return the size of the buffer that times each level beyond the L1, by the level's cost."""

    def power_of_two(size: float) -> int:
        return min(largest, 1 << int(size).bit_length() - 1)

    sizes = {"cycles.l2": power_of_two(min(128 << 10, values["l2.bytes"] / 2))}
    if "l3.bytes" in values:
        sizes["cycles.l3"] = power_of_two(min(4 * values["l2.bytes"], values["l3.bytes"] / 2))
    return sizes | {"cycles.memory": power_of_two(16 * values.get("l3.bytes", values["l2.bytes"]))}


def _shares_of_a_read(values: Values, size: int) -> dict[str, float]:
    """Return how often a random read of a buffer pays each cost."""

    def missing(capacity: int) -> float:
        return max(0, 1 - capacity / size)

    beyond_l2 = missing(values["l2.bytes"])
    beyond_last = missing(values.get("l3.bytes", values["l2.bytes"]))
    return {
        "cycles.main_tlb": missing(values["micro_dtlb.entries"] * _PAGE),
        "cycles.walk_step": missing(values["main_tlb.entries"] * _PAGE),
        "cycles.l2": missing(values["l1d.bytes"]) - beyond_l2,
        "cycles.l3": beyond_l2 - beyond_last,
        "cycles.memory": beyond_last,
    }


def _memory(values: Values, wanted: Cycles) -> Iterator[Rule]:
    yield Rule("cycles.main_tlb", "some_pages", 1, {"latency.load": 1})
    for constant, size in buffer_sizes(values, max(read_curve(wanted), default=_PAGE)).items():
        shares = _shares_of_a_read(values, size)
        if (share := shares.pop(constant)) > 0:
            yield Rule(constant, read_probe(size), share, shares)
        if constant == "cycles.l2":
            steps = 1 if values["core.walk_cache_entries"] else 2
            others = {"latency.load": 1, "cycles.main_tlb": 1, "cycles.l2": 1.0}
            yield Rule("cycles.walk_step", "many_pages", steps, others)

    yield Rule("cycles.l2_transfer", "stream_l2")
    yield Rule("cycles.coherence", "written_elsewhere", 1, {"latency.load": 1})
    for constant, probe in (
        ("core.misses", "parallel_reads"),
        ("core.prefetch_depth", "stream_chain"),
    ):
        if values[constant]:
            yield Rule(constant, probe, None, {"cycles.memory": 1 / values[constant]})
    # Two cores show the bound on the machine's bandwidth only if they get in each other's way.
    if wanted.get("stream_together", 0) > 1.5 * wanted.get("stream", 0):
        yield Rule("cycles.memory_transfer", "stream_together", 2)
    # A small difference between two long times would be mostly noise.
    if wanted.get("address_space", 0) > 0.05 * wanted.get("thread_switch", 0):
        yield Rule("cycles.context_write", "address_space")


def rules(values: Values, wanted: Cycles) -> list[Rule]:
    """Return the rules for a machine with these constants, which should take `wanted` cycles."""
    own = _x86(values) if "l3.bytes" in values else _arm()
    every = [*_instructions(), *_memory(values, wanted), *own]
    return [rule for rule in every if rule.constant in values and wanted.get(rule.probe, 0) > 0]
