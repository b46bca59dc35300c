# SPDX-License-Identifier: MIT
"""Works out the sizes of a machine's caches from its times for random reads.

What a machine reports can be far from what a program gets. A virtual machine reports the whole
L3 of a processor that it shares with others.
"""

import itertools
import math
from collections.abc import Mapping

from pinfold.spec.constants import Values
from pinfold.spec.profile import Constant
from pinfold.studies.validation.probes import Printed, read_curve
from pinfold.support.errors import InputError

_MAX_WAYS = 32
# A measured size is rough, so within this factor it only confirms the size that is claimed.
_CONFIRMS = 1.8
# A buffer must be this many times a cache's size for its reads to be mostly misses.
OUTGROWS = 4
# Reads that miss a cache take at least this many times as long as those that hit.
_LEAST_STEP = 1.3


def capacity(curve: Mapping[int, float], inner: int, outer: int) -> float | None:
    """Return the size of the cache that holds `inner` bytes but not `outer`, if there is one.

    A cache of C bytes misses the share 1 - C / S of the random reads of S bytes. That gives C from
    the size at which the time is halfway between those of the two ends.
    """
    points = [(size, time) for size, time in curve.items() if inner <= size <= outer]
    if len(points) < 2 or points[-1][1] < _LEAST_STEP * points[0][1]:
        return None
    halfway = (points[0][1] + points[-1][1]) / 2
    # Noise only adds time, so the last crossing is the real one.
    (small, quick), (large, slow) = [p for p in itertools.pairwise(points) if p[0][1] < halfway][-1]
    size = small * math.pow(large / small, (halfway - quick) / (slow - quick))
    return size / (2 - size / points[-1][0])


def _nearest(size: float, ways: int, line_bytes: int) -> int:
    """Return the nearest size with a power of two of sets, which the models need."""
    return ways * line_bytes << max(0, round(math.log2(size / ways / line_bytes)))


def _reported(printed: Printed, like: Values) -> dict[str, Constant]:
    found = {}
    for level in ("l1i", "l1d", "l2", "l3"):
        size, ways = (printed.geometry.get(f"{level}.{part}") for part in ("bytes", "ways"))
        if size and ways and f"{level}.bytes" in like:
            kept = min(ways, _MAX_WAYS)
            nearest = _nearest(size, kept, like[f"{level}.line_bytes"])
            for part, value, said in (("ways", kept, ways), ("bytes", nearest, size)):
                source = f"the machine itself, which says {said}"
                found[f"{level}.{part}"] = Constant(value=value, source=source)
    return found


def _check_reaches_memory(printed: Printed, level: str, inner: int) -> None:
    """Raises InputError unless the largest buffer is slow for another reason than the TLB."""
    curve = read_curve(printed.nanoseconds)
    largest = max(curve)
    # Half of the reads of the `inner` buffer reach the level, so one that does takes twice as long.
    if curve[largest] - printed.nanoseconds["many_pages"] < 2 * curve[inner]:
        raise InputError(
            f"cycles.memory cannot be fitted: the largest buffer has {largest >> 10} KiB, and its "
            f"reads are hardly slower than the {level.upper()}. Run the probes with a greater "
            "--largest"
        )


def geometry(printed: Printed, like: Values) -> dict[str, Constant]:
    """Return the caches' sizes and ways, where the machine tells or shows them."""
    found = _reported(printed, like)
    values = dict(like) | {name: constant.value for name, constant in found.items()}
    curve = read_curve(printed.nanoseconds)
    largest = max(curve)
    levels = [level for level in ("l1d", "l2", "l3") if f"{level}.bytes" in values]

    for inner, level in itertools.pairwise(levels):
        name, is_last = f"{level}.bytes", level == levels[-1]
        least, claimed = OUTGROWS * values[f"{inner}.bytes"], values[name]
        smallest = min((size for size in curve if size >= least // 2), default=largest)
        if is_last:
            _check_reaches_memory(printed, level, smallest)
        measured = capacity(curve, smallest, largest if is_last else OUTGROWS * claimed)
        if not measured or (1 / _CONFIRMS < measured / claimed < _CONFIRMS and claimed < largest):
            continue
        shape = values[f"{level}.ways"], values[f"{level}.line_bytes"]
        values[name] = _nearest(min(max(measured, least), largest / 2), *shape)
        why = f"the random reads, which find about {measured / 1024:.0f} KiB of {claimed >> 10}"
        found[name] = Constant(value=values[name], fitted=why)
    return found
