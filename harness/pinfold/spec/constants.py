# SPDX-License-Identifier: MIT
"""The values that a profile's constants may take, and those that they take when left out."""

from collections.abc import Callable, Mapping

from pinfold.support.errors import InputError

Values = Mapping[str, int]

# Format 1 had this constant. The models now work out how much of each miss is hidden.
RETIRED = "cycles.hidden_load"
_MAX_LATENCY = 1000


def _if_window(out_of_order: int, in_order: int) -> Callable[[Values], int]:
    return lambda value: out_of_order if value["core.window"] else in_order


def _latency_as(other: str, plus: int = 0) -> Callable[[Values], int]:
    return lambda value: min(value[other] + plus, _MAX_LATENCY)


# A rule may use the constants that are required, and those above it.
DEFAULTS: dict[str, int | Callable[[Values], int]] = {
    "core.words_per_cycle": 2,
    **dict.fromkeys(["core.issue_width", "core.memory_ports"], 1),
    **dict.fromkeys(["latency.load", "latency.multiply", "latency.floating"], 1),
    **dict.fromkeys(["core.window", "core.history_bits", "core.target_entries"], 0),
    **dict.fromkeys(["core.walk_cache_entries", "core.prefetch_depth"], 0),
    **dict.fromkeys(["cycles.taken_branch", "cycles.rights_read", "cycles.system_write"], 0),
    **dict.fromkeys(["cycles.hidden_store", "cycles.call_or_return"], 0),
    "core.scheduler": lambda value: min(value["core.window"], max(32, value["core.window"] // 3)),
    "core.misses": lambda value: min(16, max(2, value["core.window"] // 16)),
    "core.walkers": lambda value: 2 if value["core.window"] >= 128 else 1,
    "core.store_ports": lambda value: max(1, value["core.memory_ports"] - 1),
    "core.integer_ports": lambda value: min(value["core.issue_width"], 5),
    "core.vector_ports": lambda value: max(1, value["core.issue_width"] * 2 // 3),
    "core.vector_bytes": lambda value: 32 if "l3.bytes" in value else _if_window(16, 8)(value),
    "core.string_bytes": 32,
    "core.return_entries": _if_window(32, 8),
    "core.predictor_tables": lambda value: 3 if value["core.window"] >= 128 else 0,
    "core.renames_moves": lambda value: int(value["core.window"] >= 128),
    "core.renames_memory": 0,
    "core.port_conflicts": _if_window(20, 0),
    "core.pairs_freely": 1,
    **dict.fromkeys(["core.micro_tlbs_split_pages", "core.stalls_on_miss"], 0),
    **dict.fromkeys(["core.prefetch_into_l1", "core.write_streaming"], 1),
    "core.prefetch_crosses_pages": lambda value: int("l3.bytes" in value),
    **dict.fromkeys(["l1i.lru", "l1d.lru"], _if_window(1, 0)),
    **dict.fromkeys(
        ["l2.lru", "l3.lru", "l2.scattered", "l3.scattered"], lambda value: int("l3.bytes" in value)
    ),
    "l2.inclusive": 0,
    "latency.indexed_load": _latency_as("latency.load"),
    "latency.vector_load": _latency_as("latency.load", plus=2),
    "latency.forwarding": _latency_as("latency.load"),
    "latency.divide": _latency_as("cycles.divide", plus=1),
    "latency.floating_multiply": _latency_as("latency.floating"),
    "latency.floating_divide": _latency_as("cycles.floating_divide", plus=1),
    "latency.vector": lambda value: 1 if "l3.bytes" in value else value["latency.floating"],
    "latency.crypto": 4,
    "latency.lookup": _latency_as("latency.vector"),
    "cycles.lookup": 0,
    "latency.shifted": 1,
    "cycles.memory_transfer": lambda value: value["cycles.memory"] // 16,
    "cycles.l2_transfer": 2,
    "cycles.broadcast_turn": lambda value: value["cycles.invalidate_broadcast"] // 2,
    "cycles.send_interrupt": 0,
    "cycles.string_start": 30,
    "cycles.clock_read": 25,
    "cycles.pause": 100,
    "cycles.load_barrier": 5,
}

_SWITCHES = [
    *(f"{level}.lru" for level in ("l1i", "l1d", "l2", "l3")),
    "l2.inclusive",
    "l2.scattered",
    "l3.scattered",
    "core.renames_moves",
    "core.renames_memory",
    "core.pairs_freely",
    "core.micro_tlbs_split_pages",
    "core.prefetch_crosses_pages",
    "core.prefetch_into_l1",
    "core.write_streaming",
    "core.stalls_on_miss",
]
_PORTS = ["memory_ports", "store_ports", "integer_ports", "vector_ports"]
_RANGES = {
    "core.clock_mhz": (1, 10_000),
    **{f"core.{name}": (1, 16) for name in ("issue_width", "words_per_cycle", *_PORTS)},
    "core.history_bits": (0, 64),
    "core.predictor_tables": (0, 4),
    "core.return_entries": (0, 256),
    "core.scheduler": (0, 4096),
    "core.port_conflicts": (0, 200),
    "core.misses": (1, 64),
    "core.walkers": (1, 64),
    "core.vector_bytes": (4, 64),
    "core.string_bytes": (1, 64),
    **{name: (1, _MAX_LATENCY) for name in DEFAULTS if name.startswith("latency.")},
    **dict.fromkeys(_SWITCHES, (0, 1)),
}


def limits(name: str) -> tuple[int, int]:
    """Return the least and the most that a constant may be, if it is no size of a table."""
    return _RANGES.get(name, (0, 1 << 20))


def _power_of_two(number: float) -> bool:
    return number == int(number) and int(number).bit_count() == 1


def check_values(value: Values) -> None:
    """Raises InputError for a machine that the models cannot be."""

    def require(holds: bool, name: str, rule: str) -> None:
        if not holds:
            raise InputError(f"{name}: must be {rule}, not {value[name]}")

    for name, (low, high) in _RANGES.items():
        require(low <= value.get(name, low) <= high, name, f"from {low} to {high}")
    name = "core.predictor_entries"
    require(_power_of_two(value[name]) and value[name] <= 1 << 20, name, "a power of two to 2^20")
    for name in ("core.target_entries", "core.walk_cache_entries"):
        fits = value[name].bit_count() <= 1 and value[name] <= 1 << 20
        require(fits, name, "0, or a power of two to 2^20")
    for tlb in ("micro_itlb", "micro_dtlb", "main_tlb"):
        ways, entries = value[f"{tlb}.ways"], value[f"{tlb}.entries"]
        require(1 <= ways <= 64, f"{tlb}.ways", "from 1 to 64")
        fits = _power_of_two(entries / ways) and entries <= 1 << 16
        require(fits, f"{tlb}.entries", "the ways times a power of two, at most 65536")
    for level, lines in (("l1i", (16, 32, 64)), ("l1d", (64,)), ("l2", (64,)), ("l3", (64,))):
        if f"{level}.bytes" not in value:
            continue
        ways, line = value[f"{level}.ways"], value[f"{level}.line_bytes"]
        require(1 <= ways <= 32, f"{level}.ways", "from 1 to 32")
        require(line in lines, f"{level}.line_bytes", " or ".join(map(str, lines)))
        sets = value[f"{level}.bytes"] / ways / line
        require(_power_of_two(sets), f"{level}.bytes", "the ways times a line times a power of two")
