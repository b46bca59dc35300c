# SPDX-License-Identifier: MIT
"""A machine's constants, each with its source."""

import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pinfold import sources
from pinfold.errors import InputError, unknown
from pinfold.memo import per_command
from pinfold.spec.architecture import ARCHITECTURES, Architecture
from pinfold.spec.reading import check_format, parse_toml, read_text, validate

FORMAT = 1
MAX_VALUE = 1 << 28
# A profile may leave these out. It then describes a core that issues one instruction a cycle and
# overlaps nothing.
_OPTIONAL = {
    "core.words_per_cycle": 2,
    **dict.fromkeys(["core.issue_width", "core.memory_ports"], 1),
    **dict.fromkeys(["latency.load", "latency.multiply", "latency.floating"], 1),
    **dict.fromkeys(["core.window", "core.history_bits", "core.target_entries"], 0),
    **dict.fromkeys(["core.walk_cache_entries", "core.prefetch_depth"], 0),
    **dict.fromkeys(["cycles.taken_branch", "cycles.rights_read", "cycles.system_write"], 0),
    **dict.fromkeys(["cycles.hidden_load", "cycles.hidden_store"], 0),
}


class Constant(BaseModel):
    model_config = ConfigDict(extra="forbid")

    value: int = Field(ge=0, le=MAX_VALUE, strict=True)
    source: str | None = None
    fitted: str | None = None
    estimate: str | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(bool(origin) for origin in (self.source, self.fitted, self.estimate)) != 1:
            raise ValueError("needs exactly one of source, fitted and estimate")
        return self


class _ProfileFile(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, dict[str, Constant]] = Field(init=False)

    format: int
    description: str
    architecture: str

    def constants(self) -> dict[str, Constant]:
        tables = self.__pydantic_extra__
        return {f"{table}.{key}": tables[table][key] for table in tables for key in tables[table]}


@dataclass(frozen=True)
class Profile:
    description: str
    architecture: Architecture
    constants: dict[str, Constant]

    def values(self) -> dict[str, int]:
        return {name: constant.value for name, constant in self.constants.items()}

    def changed(self, values: Iterable[tuple[str, int]]) -> "Profile":
        """Raises InputError for a machine that cannot exist."""
        constants = dict(self.constants)
        for name, value in values:
            if name not in constants:
                raise InputError(unknown("constant", name, constants))
            constants[name] = Constant(value=value, estimate="set for this point")
        profile = replace(self, constants=constants)
        _check_values(profile.values())
        return profile

    def to_toml(self) -> str:
        def assign(key: str, value: object) -> str:
            return f"{key} = {json.dumps(value, ensure_ascii=False)}"

        lines = [
            assign("format", FORMAT),
            assign("description", self.description),
            assign("architecture", self.architecture.name),
        ]
        for table in dict.fromkeys(name.partition(".")[0] for name in self.constants):
            lines.append(f"\n[{table}]")
            for name, constant in self.constants.items():
                if name.startswith(f"{table}."):
                    parts = itertools.starmap(
                        assign, constant.model_dump(exclude_none=True).items()
                    )
                    lines.append(f"{name.partition('.')[2]} = {{ {', '.join(parts)} }}")
        return "\n".join(lines) + "\n"


def _power_of_two(number: float) -> bool:
    return number == int(number) and int(number).bit_count() == 1


def _check_values(value: dict[str, int]) -> None:
    def require(holds: bool, name: str, rule: str) -> None:
        if not holds:
            raise InputError(f"{name}: must be {rule}, not {value[name]}")

    require(1 <= value["core.clock_mhz"] <= 10_000, "core.clock_mhz", "from 1 to 10000")
    name = "core.predictor_entries"
    require(_power_of_two(value[name]) and value[name] <= 1 << 20, name, "a power of two to 2^20")
    for name in ("core.target_entries", "core.walk_cache_entries"):
        fits = value[name].bit_count() <= 1 and value[name] <= 1 << 20
        require(fits, name, "0, or a power of two to 2^20")
    for name, low, high in (
        ("core.issue_width", 1, 16),
        ("core.memory_ports", 1, 16),
        ("core.words_per_cycle", 1, 16),
        ("core.history_bits", 0, 30),
        *((f"latency.{of}", 1, 1000) for of in ("load", "multiply", "floating")),
    ):
        require(low <= value[name] <= high, name, f"from {low} to {high}")
    for tlb in ("micro_itlb", "micro_dtlb", "main_tlb"):
        ways, entries = value[f"{tlb}.ways"], value[f"{tlb}.entries"]
        require(1 <= ways <= 64, f"{tlb}.ways", "from 1 to 64")
        fits = _power_of_two(entries / ways) and entries <= 1 << 16
        require(fits, f"{tlb}.entries", "the ways times a power of two, at most 65536")
    for level, lines in (("l1i", (16, 32, 64)), ("l1d", (64,)), ("l2", (64,)), ("l3", (64,))):
        if f"{level}.bytes" not in value:
            continue
        ways, line = value[f"{level}.ways"], value[f"{level}.line_bytes"]
        require(1 <= ways <= 32, f"{level}.ways", "from 1 to 32")
        require(line in lines, f"{level}.line_bytes", " or ".join(map(str, lines)))
        sets = value[f"{level}.bytes"] / ways / line
        require(_power_of_two(sets), f"{level}.bytes", "the ways times a line times a power of two")


def load_profile(path: Path) -> Profile:
    return parse_profile(read_text(path), path)


@lru_cache(maxsize=64)
def parse_profile(text: str, path: Path) -> Profile:
    """Raises InputError, which names the path."""
    data = parse_toml(text, path)
    check_format(path, data.setdefault("format", FORMAT), FORMAT)
    try:
        file = validate(_ProfileFile, data)
        constants = file.constants()
        if file.architecture not in ARCHITECTURES:
            raise InputError(unknown("architecture", file.architecture, ARCHITECTURES))
        reference = sources.machines()[ARCHITECTURES[file.architecture].reference_machine]
        expected = constants if path == reference else load_profile(reference).constants
        if extra := [name for name in constants if name not in expected]:
            raise InputError(unknown("constant", extra[0], expected))
        for name in expected:
            if name in _OPTIONAL and name not in constants:
                constants[name] = Constant(value=_OPTIONAL[name], estimate="not in the profile")
        if missing := [name for name in expected if name not in constants]:
            raise InputError(f"lacks {', '.join(missing)}")
        profile = Profile(file.description, ARCHITECTURES[file.architecture], constants)
        _check_values(profile.values())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return profile


@per_command
def constant_tables() -> set[str]:
    """What comes before the dot in some constant's name."""
    profiles = map(load_profile, sources.machines().values())
    return {name.partition(".")[0] for profile in profiles for name in profile.constants}
