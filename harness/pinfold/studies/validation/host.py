# SPDX-License-Identifier: MIT
"""Runs the probes on this host until their times are steady."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pinfold.guest.userland import Userland
from pinfold.spec.architecture import X86, Architecture
from pinfold.studies.validation import calibration, known_cores, native
from pinfold.studies.validation.probes import Printed
from pinfold.support import console, sources
from pinfold.support.errors import SetupError

# A neighbour can slow a probe down through all of its repeats, so there are rounds. A few of them
# settle the size of the largest buffer. While a probe is too noisy, the rounds are doubled.
_FIRST_ROUNDS, _LEAST_ROUNDS, _MOST_ROUNDS = 4, 64, 256
_MAX_BUFFER = 1 << 30


def static_probes(architecture: Architecture) -> Path:
    """Return a build of the probes that needs neither a driver nor a library."""
    folder = sources.source("guest-userland/workloads")
    files = [sources.workloads()["probes"], folder / "native/unprotected.c"]
    return Userland(architecture).own_program(files, common=True)


def _least_of(name: str, rounds: Sequence[native.Times]) -> float:
    return min(each.get(name, math.inf) for each in rounds)


def combined(rounds: list[Printed]) -> Printed:
    """Return the least time of each probe, with its noise."""
    # One quiet spell is enough, if it lasts. So the odd rounds are compared with the even ones.
    times = [each.nanoseconds for each in rounds[::2] + rounds[1::2]]
    least = native.least(times)
    noise = {name: native.noise(times, partial(_least_of, name)) for name in least}
    return replace(rounds[0], nanoseconds=least, noise=noise)


def _probe(largest: int, rounds: int) -> list[Printed]:
    arguments = [*calibration.NATIVE_ARGUMENTS.split(), "--largest", str(largest)]
    command, found = [str(static_probes(X86)), *arguments], []
    with console.progress("Probing this host") as update:
        for done in range(rounds):
            update(done, rounds)
            found.append(Printed.parse(native.run(command, "probes")))
    return found


def probe_host(like: str | None) -> Printed:
    """Raises SetupError on a host that cannot be calibrated."""
    if why := native.why_unsupported():
        raise SetupError(f"{why}. For another, see --binary")
    largest = calibration.LARGEST
    rounds = _probe(largest, _FIRST_ROUNDS)
    like = like or known_cores.nearest_machine(rounds[0])
    while True:
        printed = combined(rounds)
        if largest < _MAX_BUFFER and calibration.needs_a_larger_buffer(printed, like):
            largest *= 2
            rounds = _probe(largest, _FIRST_ROUNDS)
        elif len(rounds) < _LEAST_ROUNDS:
            rounds += _probe(largest, _LEAST_ROUNDS - len(rounds))
        elif len(rounds) < _MOST_ROUNDS and calibration.essential(
            calibration.too_noisy(printed, like)
        ):
            rounds += _probe(largest, len(rounds))
        else:
            return printed
