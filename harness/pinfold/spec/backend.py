# SPDX-License-Identifier: MIT
"""The back ends that can run a guest, and what each of them offers."""

from dataclasses import dataclass
from enum import Flag, auto


class Feature(Flag):
    # The plugin with the models: causes of cycles, the checker and traces.
    MODELS = auto()
    # A choice of simulated pipelines.
    CPU_MODELS = auto()
    # A debugger, or a shell in the program's place.
    DEBUGGING = auto()
    # Each run starts at reset, and so can pass its own arguments to the kernel.
    OWN_BOOT = auto()
    # It has no guest. The program runs on the host, and takes another time in each run.
    ON_HOST = auto()


@dataclass(frozen=True)
class Backend:
    summary: str
    # The subclass of Simulator that does the work, within pinfold.backends.
    simulator: str
    features: Feature
    # What an empty program takes, for the estimate of a dry run.
    usual_seconds: float = 2
    timeout_seconds: int = 120
    # Of the host's memory, besides the guest's.
    overhead_mib: int = 512


_ON_QEMU = Feature.DEBUGGING | Feature.OWN_BOOT

BACKENDS = {
    "qemu": Backend(
        "QEMU with the models: counted events and modelled cycles",
        "qemu.run:ModelledQemu",
        Feature.MODELS | _ON_QEMU,
    ),
    "stock-qemu": Backend(
        "unpatched QEMU: a verdict, and no numbers", "qemu.run:StockQemu", _ON_QEMU
    ),
    "gem5": Backend(
        "the gem5 that PINFOLD_GEM5 names: simulated cycles, for ARM on up to 8 cores",
        "gem5.run:Gem5",
        Feature.CPU_MODELS,
        usual_seconds=15,
        timeout_seconds=3600,
        overhead_mib=2048,
    ),
    "native": Backend(
        "this host itself, with your rights: measured cycles, for x86",
        "native.run:Native",
        Feature.ON_HOST,
        usual_seconds=1,
    ),
}


def offering(feature: Feature) -> list[str]:
    """Return the names of the back ends that have the feature."""
    return [name for name, each in BACKENDS.items() if feature in each.features]
