# SPDX-License-Identifier: MIT
"""Makes QEMU's CPU the processor that a profile names."""

from pinfold.mechanisms.table import MECHANISMS
from pinfold.spec.architecture import X86
from pinfold.spec.backend import Feature
from pinfold.spec.point import Point
from pinfold.spec.profile import Profile

_CACHE_CONSTANTS = [
    f"{level}.{part}"
    for level in ("l1i", "l1d", "l2", "l3")
    for part in ("bytes", "ways", "line_bytes")
]
# Without the models, QEMU's TSC counts nanoseconds.
_UNTIMED_TSC_MHZ = 1000


def cpu_option(point: Point) -> str:
    """Return the value of -cpu. Only our patches let it describe the caches."""
    profile = point.profile
    model, *properties = profile.processor.qemu_cpu
    properties += [f"-{name}" for each in MECHANISMS for name in each.hidden_cpu_features(point)]
    if not point.offers(Feature.MODELS):
        model = profile.processor.stock_model or model
    elif profile.architecture is X86:
        values = profile.values()
        properties += [
            f"{name.replace('.', '-').replace('_', '-')}={values[name]}"
            for name in _CACHE_CONSTANTS
        ]
    return ",".join([model, *properties])


def kernel_arguments(profile: Profile, *, timed: bool) -> list[str]:
    """Return what tells Linux the rate of the TSC, which it would be slow to measure."""
    mhz = profile.values()["core.clock_mhz"] if timed else _UNTIMED_TSC_MHZ
    return [f"tsc_early_khz={mhz * 1000}"] if profile.architecture is X86 else []
