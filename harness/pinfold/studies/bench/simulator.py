# SPDX-License-Identifier: MIT
"""The simulator's speed and memory."""

from collections.abc import Iterator, Mapping

from pinfold.backends.dispatch import run_guest
from pinfold.backends.qemu import run as qemu
from pinfold.boot.building import build_guests
from pinfold.boot.simulator import why_unsupported
from pinfold.results.provenance import HostCosts
from pinfold.results.record import PROGRAM_REGION, Record, Verdict
from pinfold.spec.point import Point, profile_of
from pinfold.studies.bench.figure import Figure
from pinfold.support import console
from pinfold.support.errors import SetupError

# Each takes stock QEMU a few seconds.
WORKLOADS = {
    "compute-bound": "sort --rounds 4000",
    "memory-bound": "chase --size 16M --reads 16M",
    "switch-heavy": "pools --threads 4 --pools 8 --shreds 20000 --work 20 --preempt 50",
}
# The last option sets the length of the region: so many turns take gem5 about 20 s, and QEMU 3 s.
AGAINST_GEM5 = {
    "compute-bound": ("sort --rounds", 20, 4000),
    "memory-bound": ("chase --size 2M --reads", 256 << 10, 32 << 20),
    "switch-heavy": ("pools --threads 4 --pools 8 --work 20 --preempt 50 --shreds", 200, 10000),
}
SCALING_ROUNDS = 4000
# About what each kernel leaves of 256M on 16 cores.
FREE_MIB = {"arm": 232, "x86": 220, "arm64": 220}

_SIMULATORS: dict[str, dict[str, str]] = {
    "stock": {"backend": "stock-qemu"},
    "cache plugin": {"backend": "stock-qemu"},
    "pinfold": {},
}
_OTHER_RIVALS = {"gem5": {"backend": "gem5"}, "no checker": {"checker": "off"}}


def host_costs(record: Record) -> HostCosts:
    assert record.provenance.host
    return record.provenance.host


def measured_run(machine: str, command: str, simulator: str, cores: int = 1) -> Record:
    workload, *args = command.split()
    options = {"workload": workload, "args": args, "machine": machine, "cores": cores}
    options |= (_SIMULATORS | _OTHER_RIVALS)[simulator]
    (guest,) = build_guests([Point.parse({**options, "timeout": 900})])
    if simulator == "cache plugin":
        record = qemu.run_guest(
            guest, other_plugin=f"file={qemu.simulator_in(guest).qemu.cache_plugin},l2=on"
        )
    else:
        record = run_guest(guest)
    if record.verdict is not Verdict.PASS:
        raise SetupError(f"{command} on {simulator}: {record.verdict}: {record.reason}")
    return record


def _net_seconds(
    machine: str, repeats: int, runs: Mapping[str, tuple[str, str, int]]
) -> tuple[dict[str, float], dict[str, Record]]:
    """The least CPU time of each, less that of an empty run. Rivals take turns."""
    least: dict[tuple[str, bool], float] = {}
    records = {}
    for turn in range(repeats):
        for name, (command, simulator, cores) in runs.items():
            # It takes far longer, and so averages over more of the host's noise in one run.
            if simulator == "cache plugin" and turn % 3:
                continue
            for empty in (True, False):
                records[name] = measured_run(
                    machine, "empty" if empty else command, simulator, cores
                )
                seconds = host_costs(records[name]).cpu_seconds
                least[name, empty] = min(seconds, least.get((name, empty), seconds))
    return {name: least[name, False] - least[name, True] for name in runs}, records


def _most_over_stock(machine: str, kind: str) -> float:
    """An out-of-order core takes more work to model, which shows where the guest only computes."""
    if kind != "compute-bound":
        return 1.2
    profile = profile_of(machine)
    return 3 if profile.values()["core.window"] else 2


def _overhead(machine: str, repeats: int) -> Iterator[Figure]:
    for kind, command in WORKLOADS.items():
        runs = {name: (command, name, 1) for name in _SIMULATORS}
        with console.progress(f"Measuring a {kind} workload"):
            seconds, _ = _net_seconds(machine, repeats, runs)
        for name in runs:
            yield Figure(f"{kind}: {name}", seconds[name], "CPU s")
        ratio = seconds["pinfold"] / seconds["stock"]
        yield Figure(f"{kind}: pinfold / stock", ratio, at_most=_most_over_stock(machine, kind))
        ratio = seconds["pinfold"] / seconds["cache plugin"]
        yield Figure(f"{kind}: pinfold / cache plugin", ratio, at_most=1 / 3)


def _instructions(record: Record) -> int:
    count = record.regions[PROGRAM_REGION].instructions
    assert count is not None
    return count


def _scaling(machine: str, repeats: int) -> Iterator[Figure]:
    runs = {str(n): (f"sort --rounds {SCALING_ROUNDS // n}", "pinfold", n) for n in (1, 4, 16)}
    with console.progress("Measuring 1, 4 and 16 cores"):
        seconds, records = _net_seconds(machine, repeats, runs)
    rate = {n: _instructions(records[n]) / seconds[n] / 1e6 for n in runs}
    yield Figure("instruction rate, 1 core", rate["1"], "MIPS")
    for n in ("4", "16"):
        yield Figure(f"instruction rate, {n} cores / 1 core", rate[n] / rate["1"], at_least=0.6)


def _region_mips(machine: str, command: str, turns: int, simulator: str) -> float:
    """Two runs differ only in the length of the region."""
    short, long = (measured_run(machine, f"{command} {n}", simulator) for n in (1, 1 + turns))
    seconds = host_costs(long).cpu_seconds - host_costs(short).cpu_seconds
    return (_instructions(long) - _instructions(short)) / seconds / 1e6


def _against_gem5(machine: str) -> Iterator[Figure]:
    point = Point.parse({"workload": "empty", "machine": machine, "backend": "gem5"})
    if reason := why_unsupported(point):
        console.err.print(f"Not measured against gem5: {reason}")
        return
    for kind, (command, on_gem5, on_qemu) in AGAINST_GEM5.items():
        with console.progress(f"Measuring a {kind} workload on gem5"):
            theirs = _region_mips(machine, command, on_gem5, "gem5")
            ours = _region_mips(machine, command, on_qemu, "pinfold")
        yield Figure(f"{kind}: gem5's in-order CPU", theirs * 1000, "thousand instructions/s")
        yield Figure(f"{kind}: pinfold's rate / gem5's", ours / theirs, at_least=200)


def _memory(machine: str) -> Iterator[Figure]:
    architecture = profile_of(machine).architecture
    fill = f"chase --size {FREE_MIB[architecture.name]}M"
    with console.progress("Measuring memory"):
        for what, command in (("an empty run", "empty"), ("RAM full", fill)):
            peak = host_costs(measured_run(machine, command, "pinfold", 16)).peak_bytes
            yield Figure(f"simulator's memory, 16 cores, {what}", peak / 1e6, "MB", at_most=400)


def figures(machine: str, repeats: int) -> Iterator[Figure]:
    empty = {"workload": "empty", "machine": machine}
    build_guests([Point.parse(empty | options) for options in _SIMULATORS.values()])
    yield from _overhead(machine, repeats)
    yield from _against_gem5(machine)
    yield from _scaling(machine, repeats)
    yield from _memory(machine)
