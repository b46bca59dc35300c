# SPDX-License-Identifier: MIT
"""Finds a probed machine's core in models/cores.toml."""

from pydantic import BaseModel

from pinfold.spec.profile import Constant
from pinfold.spec.reading import read_toml
from pinfold.studies.validation.probes import Printed
from pinfold.support.sources import source


class Core(BaseModel, extra="forbid"):
    name: str
    like: str
    vendor: str
    family: int
    # Each range includes both of its ends.
    models: list[tuple[int, int]]
    constants: dict[str, Constant] = {}


def listed() -> list[Core]:
    return [Core(**each) for each in read_toml(source("models/cores.toml"))["core"]]


def find(printed: Printed) -> Core | None:
    for core in listed():
        for first, last in core.models:
            if printed.processor in {(core.vendor, core.family, m) for m in range(first, last + 1)}:
                return core
    return None


def nearest_machine(printed: Printed) -> str:
    """Return the built-in profile to start from."""
    vendor = printed.processor and printed.processor[0]
    core = find(printed) or next((each for each in listed() if each.vendor == vendor), None)
    return core.like if core else printed.architecture.reference_machine
