# SPDX-License-Identifier: MIT
"""The machine that a point runs on, and how it is simulated."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from pinfold.spec.architecture import X86
from pinfold.spec.backend import BACKENDS, Feature
from pinfold.spec.options.declaration import (
    Affects,
    Option,
    Options,
    between,
    finder,
    items,
    whole_number,
)
from pinfold.spec.profile import MAX_VALUE, Profile, parse_profile
from pinfold.support import processes, sources

MAX_CORES = 16
MEMORY_MIB = range(64, 2049)


def parse_constants(given: object) -> list[tuple[str, int]]:
    """Each is a pair, or "name=value"."""
    found: dict[str, int] = {}
    for each in items(given, "cycles.memory=300"):
        if isinstance(each, str) and each.count("=") != 1:
            raise ValueError(f"{each!r} must have the form cycles.memory=300")
        typed, value = each.split("=") if isinstance(each, str) else each
        if (name := typed.strip().lower().replace("-", "_")) in found:
            raise ValueError(f"{name} is given twice")
        found[name] = whole_number(value, 0, MAX_VALUE, f"{name} ")
    return sorted(found.items())


def _profile_file(machine: str) -> Path:
    return sources.machines().get(machine) or Path(machine)


@lru_cache(maxsize=1024)
def _profile(machine: str, text: str, constants: tuple[tuple[str, int], ...]) -> Profile:
    profile = parse_profile(text, _profile_file(machine))
    return profile.changed(constants) if constants else profile


class MachineOptions(Options):
    machine: Annotated[
        str,
        Option(
            "NAME",
            "A built-in machine, or a profile file.",
            Affects.FILES | Affects.KERNEL,
            noun="machine",
            is_path=True,
            built_in=sources.machines,
            page="internals/models.md#profiles",
        ),
    ] = "cortex-a7"
    backend: Annotated[
        str,
        Option(
            "NAME",
            "The simulator, or native for the host itself.",
            Affects.FILES,
            choices=BACKENDS,
            noun="back end",
            page="guide/gem5.md",
        ),
    ] = "qemu"
    cpu_model: Annotated[
        str,
        Option(
            "NAME",
            "The kind of pipeline, on gem5.",
            Affects.RUN,
            choices=("in-order", "out-of-order"),
            noun="CPU model",
            applies=lambda point: point.offers(Feature.CPU_MODELS),
            page="guide/gem5.md",
        ),
    ] = "in-order"
    cores: Annotated[
        int, between(1, MAX_CORES), Option("N", f"From 1 to {MAX_CORES}.", Affects.RUN)
    ] = 4
    memory: Annotated[str, Option("SIZE", "Guest RAM, from 64M to 2G.", Affects.FILES)] = "256M"
    seed: Annotated[
        int,
        between(0, 2**32 - 1),
        Option("N", "The seed of all randomness, in the guest and in the models.", Affects.RUN),
    ] = 1
    timeout: Annotated[
        float,
        Field(gt=0, le=1e6),
        Option(
            "SECONDS",
            "Host time after which a guest is stopped, boot included.",
            Affects.NOTHING,
            default="120, or 3600 on gem5",
        ),
    ] = 120
    quantum: Annotated[
        int,
        between(10, 1_000_000),
        Option(
            "CYCLES",
            "How far the cores' clocks may drift apart.",
            Affects.RUN,
            applies=lambda point: point.offers(Feature.MODELS),
            page="internals/simulator.md#time",
        ),
    ] = 1000
    checker: Annotated[
        str,
        Option(
            "HOW",
            "The stale-entry checker. To hunt widens races, and gives no counts.",
            Affects.RUN,
            choices=("on", "off", "hunt"),
            applies=lambda point: point.offers(Feature.MODELS),
            page="reference/checker.md",
        ),
    ] = "on"
    host_runs: Annotated[
        int,
        between(1, 1000),
        Option(
            "N",
            "How often a native program runs. Its cycles are the median.",
            Affects.RUN,
            applies=lambda point: point.offers(Feature.ON_HOST),
            page="guide/native.md",
        ),
    ] = 9
    constants: Annotated[
        tuple[tuple[str, int], ...],
        Option(
            "NAME=N",
            "Change a constant of the profile, such as cycles.memory.",
            Affects.RUN,
            repeated_as="--set",
            page="internals/models.md#profiles",
        ),
    ] = ()
    # The profile is read when the point is made, so that a later edit cannot reach a running sweep.
    _profile_text: str = PrivateAttr()

    @property
    def profile(self) -> Profile:
        return _profile(self.machine, self._profile_text, self.constants)

    @property
    def profile_text(self) -> str:
        return self._profile_text

    @property
    def memory_bytes(self) -> int:
        return int(self.memory[:-1]) << 20

    def offers(self, feature: Feature) -> bool:
        """Return whether the point's back end has the feature."""
        return feature in BACKENDS[self.backend].features

    @model_validator(mode="before")
    @classmethod
    def _take_the_backends_defaults(cls, given: dict[str, object]) -> dict[str, object]:
        if not (backend := BACKENDS.get(str(given.get("backend")).strip().lower())):
            return given
        defaults: dict[str, object] = {"timeout": backend.timeout_seconds}
        if Feature.ON_HOST in backend.features:
            cores = min(cls.model_fields["cores"].default, processes.cpu_count())
            defaults |= {"machine": X86.reference_machine, "cores": cores}
        return defaults | given

    @field_validator("memory", mode="before")
    @classmethod
    def _memory(cls, given: object) -> str:
        match = re.fullmatch(
            r"(\d{1,9}(?:\.\d+)?) ?(?:([MG])(?:I?B)?)?", str(given).strip().upper()
        )
        mib = float(match[1]) * (1024 if match[2] == "G" else 1) if match else 0
        if mib not in MEMORY_MIB:
            raise ValueError(f"must be a size from 64M to 2G, such as 256M, not {given!r}")
        return f"{mib:.0f}M"

    @field_validator("constants", mode="before")
    @classmethod
    def _constants(cls, given: object) -> list[tuple[str, int]]:
        return parse_constants(given)

    @model_validator(mode="after")
    def _read_the_profile(self, info: ValidationInfo) -> Self:
        self._profile_text = finder(info).text(_profile_file(self.machine))
        return self
