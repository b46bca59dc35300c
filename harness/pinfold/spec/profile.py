# SPDX-License-Identifier: MIT
"""A machine's constants, each with its source."""

import itertools
import json
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pinfold.spec.architecture import ARCHITECTURES, Architecture
from pinfold.spec.constants import DEFAULTS, RETIRED, check_values
from pinfold.spec.processor import PROCESSORS, Processor
from pinfold.spec.reading import check_format, parse_toml, read_text, validate
from pinfold.support import console, sources
from pinfold.support.errors import InputError, unknown
from pinfold.support.memo import per_command

FORMAT = 2
MAX_VALUE = 1 << 28
MITIGATIONS = ("off", "distribution")


class MisfitError(InputError):
    """Each option is right by itself, but no machine has them together."""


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
    processor: str | None = None
    mitigations: str = "off"

    def constants(self) -> dict[str, Constant]:
        tables = self.__pydantic_extra__
        return {f"{table}.{key}": tables[table][key] for table in tables for key in tables[table]}


@dataclass(frozen=True)
class Profile:
    description: str
    processor: Processor
    constants: dict[str, Constant]
    # The default for its points: that of the kernel under which the constants were fitted.
    mitigations: str = "off"

    @property
    def architecture(self) -> Architecture:
        return self.processor.architecture

    def values(self) -> dict[str, int]:
        return {name: constant.value for name, constant in self.constants.items()}

    def changed(self, values: Iterable[tuple[str, int]]) -> "Profile":
        """Raises MisfitError for a machine that cannot exist, and InputError for a wrong name."""
        constants = dict(self.constants)
        for name, value in values:
            if name in constants:
                constants[name] = Constant(value=value, estimate="set for this point")
            elif name == RETIRED:
                console.err.print(f"{name} has no effect. Vary core.window or core.misses instead")
            elif name in _constant_names():
                raise MisfitError(f"unknown constant {name!r}: only other machines have it")
            else:
                raise InputError(unknown("constant", name, constants))
        profile = replace(self, constants=constants)
        try:
            check_values(profile.values())
        except InputError as error:
            raise MisfitError(str(error)) from None
        return profile

    def to_toml(self) -> str:
        def assign(key: str, value: object) -> str:
            return f"{key} = {json.dumps(value, ensure_ascii=False)}"

        lines = [
            assign("format", FORMAT),
            assign("description", self.description),
            assign("architecture", self.architecture.name),
            assign("processor", self.processor.name),
            assign("mitigations", self.mitigations),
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


def _with_defaults(given: dict[str, Constant], expected: Container[str]) -> dict[str, Constant]:
    constants, values = dict(given), {name: each.value for name, each in given.items()}
    for name, default in DEFAULTS.items():
        if name in expected and name not in given:
            values[name] = min(default(values) if callable(default) else default, MAX_VALUE)
            constants[name] = Constant(value=values[name], estimate="not in the profile")
    return constants


def _processor(file: _ProfileFile) -> Processor:
    """A profile that names none gets that of the built-in profile which is most like it."""
    fitting = {n: p for n, p in PROCESSORS.items() if p.architecture.name == file.architecture}
    if file.processor is not None:
        if file.processor not in fitting:
            raise InputError(unknown(f"{file.architecture} processor", file.processor, fitting))
        return fitting[file.processor]

    # Calibration fits the costs anew, but keeps the sizes of the profile that it starts from.
    sizes = {
        (name, constant.value)
        for name, constant in file.constants().items()
        if not name.startswith(("cycles.", "latency."))
    }

    def likeness(name: str) -> int:
        return len(sizes & load_profile(sources.machines()[name]).values().items())

    return fitting[max(fitting, key=likeness)]


def load_profile(path: Path) -> Profile:
    return parse_profile(read_text(path), path)


@lru_cache(maxsize=64)
def parse_profile(text: str, path: Path) -> Profile:
    """Raises InputError, which names the path."""
    data = parse_toml(text, path)
    if (version := data.setdefault("format", 1)) != 1:
        check_format(path, version, FORMAT)
    try:
        file = validate(_ProfileFile, data)
        constants = file.constants()
        if version == 1:
            constants.pop(RETIRED, None)
        if file.architecture not in ARCHITECTURES:
            raise InputError(unknown("architecture", file.architecture, ARCHITECTURES))
        if file.mitigations not in MITIGATIONS:
            raise InputError(f"mitigations: {unknown('setting', file.mitigations, MITIGATIONS)}")
        reference = sources.machines()[ARCHITECTURES[file.architecture].reference_machine]
        expected = constants if path == reference else load_profile(reference).constants
        if extra := [name for name in constants if name not in expected]:
            raise InputError(unknown("constant", extra[0], expected))
        if missing := [name for name in expected if name not in constants | DEFAULTS]:
            raise InputError(f"lacks {', '.join(missing)}")
        constants = _with_defaults(constants, expected)
        profile = Profile(file.description, _processor(file), constants, file.mitigations)
        check_values(profile.values())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return profile


@per_command
def _constant_names() -> set[str]:
    profiles = map(load_profile, sources.machines().values())
    return {name for profile in profiles for name in profile.constants}


@per_command
def constant_tables() -> set[str]:
    """What comes before the dot in some constant's name."""
    return {name.partition(".")[0] for name in _constant_names()}
