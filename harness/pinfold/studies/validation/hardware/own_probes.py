# SPDX-License-Identifier: MIT
"""Stand-ins for the benchmarks that Debian lacks. Each follows the original's method."""

from collections.abc import Callable
from pathlib import Path

from pinfold.spec.architecture import Architecture
from pinfold.studies.validation.hardware.benchmark import Commands, Measure
from pinfold.studies.validation.hardware.programs import own_program

# The loops in a second of the VAX 11/780, which define one Dhrystone MIPS.
_VAX_DHRYSTONES = 1757


def _programs(*names: str) -> Callable[[Architecture], dict[str, Path]]:
    return lambda architecture: {name: own_program(name, architecture) for name in names}


def _cycles(operation: str) -> Measure:
    return Measure(f"/instructions {operation}", "cycles", convert=lambda ns, mhz: ns * mhz / 1000)


def _scaling(test: str) -> Measure:
    return Measure(f"/scaling {test}", "times one copy", on_all_cores=True, slowdown=20)


TINYMEMBENCH = Commands(
    "tinymembench (own probe)",
    {
        **{
            f"{reads} random read at {size}": Measure(
                f"/random_reads {reads} {size}", "ns over an L1 hit"
            )
            for reads in ("single", "dual")
            for size in ("64K", "128K", "256K", "512K", "1M", "2M", "4M", "16M", "64M")
        },
        **{f"C {kernel}": Measure(f"/bandwidth {kernel}", "MB/s") for kernel in ("copy", "fill")},
    },
    _programs("random_reads", "bandwidth"),
)

RAMLAT = Commands(
    "ramlat (own probe)",
    {
        f"a step at {size}, {chains} wide": Measure(f"/pointer_chains {chains} {size}", "ns")
        for size in ("16K", "128K", "16M")
        for chains in (1, 2, 4, 8)
    },
    _programs("pointer_chains"),
)

STREAM = Commands(
    "STREAM (own probe)",
    {kernel: Measure(f"/bandwidth stream_{kernel}", "MB/s") for kernel in ("copy", "triad")},
    _programs("bandwidth"),
)

DHRYSTONE = Commands(
    "Dhrystone 2.1 (Linux's copy)",
    {
        "speed": Measure(
            "/dhrystone", "DMIPS/MHz", convert=lambda ns, mhz: 1e9 / ns / _VAX_DHRYSTONES / mhz
        )
    },
    _programs("dhrystone"),
)

UNIXBENCH = Commands(
    "UnixBench (own probe)",
    {
        f"4 copies of {test.replace('_', ' ')}": _scaling(test)
        for test in (
            *("dhrystone", "system_calls", "pipe_throughput"),
            *("context_switches", "process_creation"),
        )
    },
    _programs("scaling"),
)

_BROADCASTING_CORES = 16
BROADCASTS = Commands(
    "mprotect on every core (own probe)",
    {
        "slowdown from broadcasts": Measure(
            "/scaling protection_changes",
            "times",
            convert=lambda speedup, _: _BROADCASTING_CORES / speedup,
            on_all_cores=True,
            slowdown=100,
        )
    },
    _programs("scaling"),
)

INSN_BENCH = Commands(
    "insn_bench (own probe)",
    {
        operation.replace("_", " "): _cycles(operation)
        for operation in ("load", "unaligned_load", "call", "indirect_call", "taken_branch")
    },
    _programs("instructions"),
)

AIDA64 = Commands(
    "AIDA64 (own probe)",
    {
        operation.replace("_", " "): _cycles(operation)
        for operation in ("locked_add", "lfence", "mfence", "addsd", "mulsd", "divsd", "sqrtsd")
    },
    _programs("instructions"),
)

CORE_TO_CORE = Commands(
    "core-to-core-latency (own probe)",
    {"one way": Measure("/ping_pong", "ns", on_all_cores=True)},
    _programs("ping_pong"),
)
