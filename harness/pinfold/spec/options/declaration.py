# SPDX-License-Identifier: MIT
"""How an option is declared. Its checks, its help and its row in the manual follow from this."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Flag, auto
from pathlib import Path
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, GetCoreSchemaHandler, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from pinfold.spec.paths import Finder
from pinfold.support.errors import unknown

ON_OR_OFF = ("on", "off")


class Affects(Flag):
    """What an option can change. Points that agree in all that affects a thing share that thing."""

    NOTHING = 0
    RUN = auto()
    # The program, and the other files of the guest.
    FILES = auto()
    KERNEL = auto()


@dataclass(frozen=True)
class Option:
    """Annotates a field: `cores: Annotated[int, Option("N", "How many.", Affects.RUN)] = 4`."""

    metavar: str
    help: str
    affects: Affects
    _: KW_ONLY
    choices: Collection[str] = ()
    # What a message calls one of the choices or built-in names.
    noun: str = "setting"
    # The value is a path on the host, unless it is one of the names that `built_in` returns.
    is_path: bool = False
    built_in: Callable[[], Collection[str]] | None = None
    # Whether it means anything to a point. If not, it is no part of the point's identity.
    applies: Callable[[Any], bool] | None = None
    # The default in words, where the field's own would mislead.
    default: str = ""
    # The flag of an option that holds a list, and is given once for each item.
    repeated_as: str = ""
    # Where the manual says more, from the folder docs.
    page: str = ""

    def __get_pydantic_core_schema__(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        if not (self.choices or self.is_path):
            return handler(kind)
        return core_schema.with_info_after_validator_function(self._read, handler(kind))

    def _read(self, given: str | None, info: ValidationInfo) -> str | None:
        if given is None:
            return None
        if self.built_in:
            return finder(info).name_or_file(self.noun, given, self.built_in())
        if self.is_path:
            return finder(info).path(given)
        if given.strip().lower() not in self.choices:
            raise ValueError(unknown(self.noun, given, self.choices))
        return given.strip().lower()


class Options(BaseModel):
    """Some of a point's fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def finder(info: ValidationInfo) -> Finder:
    """Return what resolves the paths of the field that is being read."""
    finders: Mapping[str | None, Finder] = info.context or {}
    return finders.get(info.field_name) or finders.get(None) or Finder()


def whole_number(value: object, low: int, high: int, subject: str = "") -> int:
    if (
        not re.fullmatch(r"\d{1,99}", str(value).strip(), re.ASCII)
        or not low <= int(str(value)) <= high
    ):
        raise ValueError(f"{subject}must be a whole number from {low} to {high}, not {value!r}")
    return int(str(value))


def between(low: int, high: int) -> BeforeValidator:
    return BeforeValidator(lambda value: whole_number(value, low, high))


def items(given: object, example: str) -> Iterator[str | tuple[str, object]]:
    """Yield each text or pair in a list. One text stands for a list of one."""
    for each in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        match each:
            case str() | Path():
                yield str(each)
            case [str() as name, value]:
                yield name, value
            case _:
                raise ValueError(f"must hold texts such as {example!r}, not {each!r}")
