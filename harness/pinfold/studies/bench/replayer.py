# SPDX-License-Identifier: MIT
"""The replayer's speed and memory, with the reading of the file included."""

import random
from collections.abc import Iterator
from pathlib import Path

from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.lab.replay import MAX_DOMAINS, OPTIMUM, run_replay
from pinfold.results.trace import read_head
from pinfold.spec.point import Point
from pinfold.studies.bench.figure import Figure
from pinfold.support import console, sources

MILLION = 1_000_000
TARGET = 20


def _repeat(path: Path, head: bytes, rows: bytes, millions: int) -> Path:
    with path.open("wb") as file:
        file.write(head)
        file.writelines([rows] * (millions * MILLION // rows.count(b"\n")))
    return path


def _plain_rows(domains: int) -> bytes:
    """Six pools for each domain, chosen by Zipf's law."""
    pools = range(6 * domains)
    drawn = random.Random(1).choices(pools, [1 / (pool + 1) for pool in pools], k=MILLION)
    return "".join(f"{entry % 4},{pool}\n" for entry, pool in enumerate(drawn)).encode()


def _measure(trace: Path, policy: str, domains: int, repeats: int) -> tuple[float, float]:
    """Millions of events a second, and megabytes."""
    runs = [run_replay(trace, [policy], {"domains": domains}) for _ in range(repeats)]
    seconds = min(run.wall_seconds for run in runs)
    return runs[0].events / seconds / MILLION, runs[0].peak_bytes / MILLION


def _plain(domains: int, repeats: int, path: Path) -> Iterator[Figure]:
    rows = _plain_rows(domains)
    # libmpk is lru.
    everyone = [*(name for name in sources.policies() if name not in ("none", "libmpk")), OPTIMUM]
    for millions, names in ((10, everyone), (100, ["lru", OPTIMUM])):
        _repeat(path, b"core,pool\n", rows, millions)
        for name in names:
            rate, memory = _measure(path, name, domains, repeats)
            what = f"replay, {name}, {domains:,} domains, {millions} M events"
            yield Figure(what, rate, "M events/s", at_least=TARGET)
            if name in ("lru", OPTIMUM):
                yield Figure(what, memory, "MB")


def _recorded(machine: str, repeats: int, path: Path) -> Iterator[Figure]:
    point = Point.parse({"workload": "tenants", "machine": machine})
    run_guest(build_guests([point])[0], trace=path)
    text, offset = path.read_bytes(), read_head(path).offset
    _repeat(path, text[:offset], text[offset:], 10)
    for name in ("lru", OPTIMUM):
        rate, _ = _measure(path, name, point.domain_count, repeats)
        what = f"replay, {name}, a recorded trace, 10 M events"
        yield Figure(what, rate, "M events/s", at_least=TARGET)


def figures(machine: str, repeats: int, scratch: Path) -> Iterator[Figure]:
    with console.progress("Measuring the replayer"):
        for domains in (11, MAX_DOMAINS):
            yield from _plain(domains, repeats, scratch / "events.csv")
        yield from _recorded(machine, repeats, scratch / "events.csv")
