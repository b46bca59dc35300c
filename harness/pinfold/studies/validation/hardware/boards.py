# SPDX-License-Identifier: MIT
"""Reads models/boards, where each file describes one real machine and what was measured on it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, model_validator

from pinfold.spec.point import Point
from pinfold.spec.profile import Constant, Profile
from pinfold.spec.reading import read_toml, validate
from pinfold.studies.validation import runs
from pinfold.studies.validation.comparison import Role
from pinfold.support.sources import named_files


class Figure(BaseModel, extra="forbid"):
    """A published measurement. It is a test unless it says otherwise."""

    value: float
    # The constant, of the profile or of the board, that was taken from this figure.
    fitted: str | None = None
    # Why the guest cannot run what the board ran.
    aside: str | None = None

    @model_validator(mode="after")
    def _has_one_role(self) -> Self:
        if self.fitted and self.aside:
            raise ValueError("is either fitted or an aside, not both")
        return self

    @property
    def role(self) -> Role:
        return Role.FITTED if self.fitted else Role.ASIDE if self.aside else Role.TEST


_NumberOrFigure = Annotated[
    Figure, BeforeValidator(lambda given: given if isinstance(given, dict) else {"value": given})
]


class Board(BaseModel, extra="forbid"):
    name: str
    # The profile of the same core.
    machine: str
    cores: int
    source: str
    conditions: str
    # Where the board differs from the profile.
    constants: dict[str, Constant] = {}
    # By benchmark, and then by the name that the benchmark gives each figure.
    figures: dict[str, dict[str, _NumberOrFigure]]

    def point(self, command: str, options: Mapping[str, object]) -> Point:
        """Return a run on this board. It has one core unless `options` says otherwise."""
        constants = [(name, each.value) for name, each in self.constants.items()]
        return runs.point(command, {"machine": self.machine, "constants": constants, **options})

    @property
    def profile(self) -> Profile:
        return self.point("empty", {}).profile

    @property
    def clock_mhz(self) -> int:
        return self.profile.values()["core.clock_mhz"]


def load_board(path: Path) -> Board:
    return validate(Board, read_toml(path))


def all_boards() -> list[Board]:
    return [load_board(path) for path in named_files("models/boards", ".toml").values()]
