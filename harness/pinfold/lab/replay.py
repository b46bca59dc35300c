# SPDX-License-Identifier: MIT
"""pinfold replay: policies over a trace, with no guest."""

import json
import os
import signal
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from pinfold.build.replayer import build_replayer
from pinfold.guest import policy as policies
from pinfold.lab.costs import Tally, estimate_cycles
from pinfold.results.trace import Head, read_head, region_mark
from pinfold.spec.options.declaration import whole_number
from pinfold.spec.options.shreds import FLUSHES, OPENS, eviction_rate
from pinfold.spec.paths import Finder
from pinfold.spec.point import Point
from pinfold.support import console, memo, processes, sources
from pinfold.support.errors import InputError, SetupError, unknown

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
MAX_DOMAINS = 4096
OPTIMUM = "opt"
# These change a policy's decisions, besides the machine and the domains.
_DECISIVE = ("flush", "open", "seed", "address_spaces")
# Counts that are shown only if some policy has them.
_RARE = ("tagged_ahead", "space_switches", "waits", "refusals")
OPTIONS = ("domains", "machine", "constants", "region", *_DECISIVE)


class Result(Tally):
    # Estimated.
    cycles: int
    # It may open a pool to every thread.
    unsafe: bool


class Agreement(BaseModel):
    """Between the kernel's decisions and those of the same policy here."""

    policy: str
    decisions: int
    # The line of the first that differs. `decisions` counts those before it.
    differs_at: int | None


class Replay(BaseModel):
    format: int = FORMAT
    machine: str
    domains: int
    # That alone was counted, or None for the whole trace.
    region: str | None = None
    address_spaces: int = 1
    events: int
    policies: dict[str, Result]
    kernel: Agreement | None
    # Of the replayer's own process.
    wall_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class _Entrant:
    name: str
    # None for the optimum.
    file: Path | None
    eviction_rate: int = 100
    users: bool = False

    def recorded(self, settings: Mapping[str, str]) -> bool:
        if self.file and "policy_hash" in settings:
            return policies.identity(self.file) == settings["policy_hash"]
        return self.name in sources.policies() and self.name == settings.get("policy")


def _entrant(given: str) -> _Entrant:
    try:
        if (percent := eviction_rate(given)) is not None:
            return _Entrant(f"libmpk:{percent}", sources.policies()["libmpk"], percent)
        found = Finder().name_or_file("policy", given, [*sources.policies(), OPTIMUM])
    except ValueError as error:
        raise InputError(str(error)) from None
    if found == "none":
        raise InputError("the policy none gives no pool a domain, so there is nothing to replay")
    if os.path.isabs(found):
        return _Entrant(given, Path(found), users=True)
    return _Entrant(found, sources.policies().get(found))


def _default_policies(head: Head) -> list[str]:
    recorded = head.settings.get("policy")
    names = [name for name in sources.policies() if name not in ("none", "static")]
    return [*names, *([recorded] if recorded == "static" else []), OPTIMUM]


def _domains(given: object) -> int:
    try:
        return whole_number(given, 1, MAX_DOMAINS, "domains: ")
    except ValueError as error:
        raise InputError(str(error)) from None


def _arguments(trace: Path, head: Head, point: Point) -> list[tuple[str, object]]:
    return [
        ("trace", trace),
        ("offset", head.offset),
        ("lines_before", head.lines),
        ("delimiter", head.delimiter),
        *(("column", name) for name in head.columns),
        ("cores", point.cores),
        ("keys", int(point.profile.architecture.has_keys)),
        ("flush_interrupts", int(point.profile.architecture.flush_interrupts)),
        ("seed", point.seed),
        ("address_spaces", point.address_spaces),
        # After "policy", each list is in the order of its enum.
        *(
            (name, values.index(value) - 1)
            for name, values, value in (
                ("flush", FLUSHES, point.flush),
                ("open", OPENS, point.open),
            )
            if value != "policy"
        ),
    ]


def _execute(
    trace: Path, arguments: Sequence[tuple[str, object]], entrants: Sequence[_Entrant]
) -> tuple[dict[str, Any], processes.Finished]:
    said: list[str] = []
    command = [str(build_replayer()), *(f"{name}={value}" for name, value in arguments)]
    finished = processes.run(command, said.append)
    text = console.printable("".join(said).strip())
    users = [each.name for each in entrants if each.users]
    if finished.status == InputError.exit_status:
        raise InputError(f"{trace}: {text}")
    if finished.status < 0 and users:
        raise InputError(
            f"{' or '.join(users)} crashed ({signal.strsignal(-finished.status)}). Look for an "
            "index past the end of an array, a bad pointer or a division by zero"
        )
    if finished.status:
        raise SetupError(f"the replayer failed with status {finished.status}: {text}")
    return json.loads(text), finished


def run_replay(trace: Path, names: Sequence[str], options: Mapping[str, object]) -> Replay:
    if strange := [name for name in options if name not in OPTIONS]:
        raise InputError(unknown("option", strange[0], OPTIONS))
    head = read_head(trace)
    point = head.point(trace, {k: v for k, v in options.items() if k not in ("domains", "region")})
    region = None if options.get("region") is None else str(options["region"])
    same_machine = point.machine == head.settings.get("machine")
    recorded_domains = head.settings.get("domains") if same_machine else None
    domains = _domains(options.get("domains", recorded_domains or point.domain_count))
    alike = [str(getattr(point, name)) == head.settings.get(name) for name in _DECISIVE]
    as_recorded = "event" in head.columns and str(domains) == recorded_domains and all(alike)
    entrants = list({e.name: e for e in map(_entrant, names or _default_policies(head))}.values())
    followed = next((e for e in entrants if as_recorded and e.recorded(head.settings)), None)

    arguments = [*_arguments(trace, head, point), ("domains", domains)]
    if region is not None:
        arguments.append(("region", region_mark(trace, region)))
    # On x86, a process that has keys of its own gets fewer, and the trace tells how many.
    arguments.append(("force_domains", int(str(domains) != recorded_domains)))
    for each in entrants:
        arguments += [("policy", each.name), ("recorded", int(each is followed))]
        if each.file:
            library, metered = policies.for_the_replayer(each.file)
            arguments += [("library", library), ("metered", metered), ("rate", each.eviction_rate)]
    found, finished = _execute(trace, arguments, entrants)

    results, kernel = {}, None
    for each, outcome in zip(entrants, found["outcomes"], strict=True):
        agreed, differs_at = outcome.pop("agreed"), outcome.pop("differs_at")
        cycles = estimate_cycles(Tally(**outcome), point.profile, found["cores"])
        results[each.name] = Result(**outcome, cycles=cycles, unsafe=each.eviction_rate < 100)
        if each is followed:
            kernel = Agreement(policy=each.name, decisions=agreed, differs_at=differs_at or None)
    return Replay(
        machine=point.machine,
        domains=domains,
        region=region,
        address_spaces=point.address_spaces,
        events=found["events"],
        policies=results,
        kernel=kernel,
        wall_seconds=round(finished.wall_seconds, 3),
        peak_bytes=found["peak_bytes"],
    )


def replay(
    trace: str | Path, policies: Iterable[str | Path] | str | Path = (), **options: object
) -> "pd.DataFrame":
    """A row for each policy. The options are those of `pinfold replay`, such as domains=4."""
    import pandas as pd

    memo.begin_command()
    names = [str(policies)] if isinstance(policies, str | Path) else list(map(str, policies))
    results = run_replay(Path(trace), names, options).policies
    rows = {name: result.model_dump() for name, result in results.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("policy")


def show(outcome: Replay) -> None:
    results = outcome.policies
    rare = [n for n in _RARE if any(getattr(r, n) for r in results.values())]
    fewest = results[OPTIMUM].misses if OPTIMUM in results else 0
    rows = [
        [
            name,
            result.misses,
            *([round(result.misses / fewest, 2)] if fewest else []),
            *(getattr(result, column) for column in ("retags", "faults", *rare, "cycles")),
            f"UNSAFE: {result.unprotected:,} entries open to every thread" * result.unsafe,
        ]
        for name, result in results.items()
    ]
    against = ["/ opt"] if fewest else []
    header = ["policy", "misses", *against, "retags", "faults", *rare, "cycles, estimated", ""]
    entries = next(iter(results.values())).entries
    within = f" in the region {outcome.region}" if outcome.region else ""
    spaces = f" in each of {outcome.address_spaces} address spaces" * (outcome.address_spaces > 1)
    about = f"{entries:,} entries{within}, {outcome.domains:,} domains{spaces}, {outcome.machine}"
    console.out.print(console.printable(about))
    console.print_table(header, rows)
    if kernel := outcome.kernel:
        same = f"makes the same {kernel.decisions:,} decisions as the kernel"
        then = f", and then differs in line {kernel.differs_at}" if kernel.differs_at else ""
        console.out.print(console.printable(f"{kernel.policy} {same}{then}"))
