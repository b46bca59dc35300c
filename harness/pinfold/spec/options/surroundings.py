# SPDX-License-Identifier: MIT
"""What surrounds a program: its environment, input and output, its region and its client."""

import os
import re
import shlex
from typing import Annotated

from pydantic import ValidationInfo, field_validator, model_validator

from pinfold.spec.options import declaration
from pinfold.spec.options.declaration import Affects, Option, items
from pinfold.spec.options.program import ProgramOptions, checked_words, program_named

_VARIABLE = re.compile(r"[^\s=\0]+")
_PAGE = "guide/programs.md"


def parse_environment(given: object) -> list[tuple[str, str]]:
    """Take a table, or a list of pairs or of "NAME=VALUE". The last of a name counts."""
    found = {}
    for each in items(given.items() if isinstance(given, dict) else given, "NAME=VALUE"):
        if isinstance(each, str) and "=" not in each:
            raise ValueError(f"{each!r} has no value. Write {each}=VALUE")
        name, value = each.partition("=")[::2] if isinstance(each, str) else each
        if not _VARIABLE.fullmatch(name.strip()):
            raise ValueError(f"{name!r} is no name of a variable. Write NAME=VALUE")
        if name.strip().startswith("PINFOLD_"):
            raise ValueError(f"{name} would be one of pinfold's own. Choose another name")
        found[name.strip()] = str(value).lower() if isinstance(value, bool) else str(value)
    checked_words(tuple(f"{name}={value}" for name, value in found.items()))
    return sorted(found.items())


class SurroundingOptions(ProgramOptions):
    env: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            "NAME=VALUE",
            "A variable of the program's environment.",
            Affects.RUN,
            repeated_as="--env",
            page=f"{_PAGE}#environment-input-and-output",
        ),
    ] = ()
    stdin: Annotated[
        str | None,
        Option(
            "FILE",
            "The program's standard input.",
            Affects.FILES,
            is_path=True,
            page=f"{_PAGE}#environment-input-and-output",
        ),
    ] = None
    keep: Annotated[
        tuple[str, ...],
        Option(
            "PATH",
            "A file or folder of the guest to bring back, beside the run's logs.",
            Affects.RUN,
            repeated_as="--keep",
            page=f"{_PAGE}#environment-input-and-output",
        ),
    ] = ()
    between: Annotated[
        str | None,
        Option(
            "FROM,TO",
            "Measure a region from each call of one function to the next call of another.",
            Affects.FILES,
            page=f"{_PAGE}#a-region-in-an-unchanged-program",
        ),
    ] = None
    client: Annotated[
        str | None,
        Option(
            "COMMAND",
            "Take the program for a server, and measure the load that this puts on it.",
            Affects.FILES,
            page=f"{_PAGE}#a-server-and-its-client",
        ),
    ] = None
    # The rest of that command.
    client_args: tuple[str, ...] = ()
    client_cores: Annotated[
        Annotated[int, declaration.between(1, 15)] | None,
        Option(
            "N",
            "How many of the cores are the client's alone.",
            Affects.RUN,
            applies=lambda point: point.client is not None,
            default="half",
            page=f"{_PAGE}#a-server-and-its-client",
        ),
    ] = None
    port: Annotated[
        Annotated[int, declaration.between(1, 65535)] | None,
        Option(
            "N",
            "The client starts once the server listens on this port.",
            Affects.RUN,
            applies=lambda point: point.client is not None,
            default="any",
            page=f"{_PAGE}#a-server-and-its-client",
        ),
    ] = None

    @property
    def preloaded(self) -> tuple[str, ...] | None:
        """The libraries in LD_PRELOAD, or None if that is not set."""
        value = dict(self.env).get("LD_PRELOAD")
        return None if value is None else tuple(value.replace(":", " ").split())

    @model_validator(mode="before")
    @classmethod
    def _client_is_a_command(cls, given: dict[str, object]) -> dict[str, object]:
        """A stored point has its two parts already."""
        if given.get("client") is None or "client_args" in given:
            return given
        try:
            program, *words = shlex.split(str(given["client"])) or [""]
        except ValueError as error:
            raise ValueError(f"client: {error}") from None
        return {**given, "client": program, "client_args": words}

    @field_validator("client")
    @classmethod
    def _client(cls, given: str | None, info: ValidationInfo) -> str | None:
        return None if given is None else program_named(given, info)

    @field_validator("client_args")
    @classmethod
    def _client_args(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return checked_words(given)

    @field_validator("env", mode="before")
    @classmethod
    def _env(cls, given: object) -> list[tuple[str, str]]:
        return parse_environment(given)

    @field_validator("between")
    @classmethod
    def _between(cls, given: str | None) -> str | None:
        names = re.findall(r"[^\s,;:]+", given or "")
        if given is not None and len(names) != 2:
            raise ValueError(f"{given!r} is not two functions' names. Write them as in main,exit")
        return given and ",".join(names)

    @field_validator("stdin")
    @classmethod
    def _stdin(cls, given: str | None) -> str | None:
        if given and os.path.isdir(given):
            raise ValueError(f"{given} is a folder. Name a file")
        return given

    @field_validator("keep", mode="before")
    @classmethod
    def _keep(cls, given: object) -> list[str]:
        """Each as a path from the guest's root, without those that lie in another."""
        typed = checked_words(tuple(map(str, items(given, "result.txt"))))
        paths = {os.path.normpath(f"/{each.lstrip('/')}") for each in typed}
        if "/" in paths:
            raise ValueError("/ holds the whole guest. Name a file or a folder in it")
        return sorted(p for p in paths if not any(p.startswith(f"{other}/") for other in paths))
