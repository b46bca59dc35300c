# SPDX-License-Identifier: MIT
"""Reading users' files, with errors that name the file and the key."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pinfold.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

MAX_TEXT_BYTES = 1 << 20


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{path}: is larger than the limit of 1 MiB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from None


def check_format(path: Path, found: object, supported: int) -> None:
    if found != supported:
        raise InputError(f"{path}: has format {found!r}, and this release reads format {supported}")


def validate(model: type[Model], data: object, context: object = None) -> Model:
    try:
        return model.model_validate(data, context=context)
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors():
            key = ".".join(str(part) for part in error["loc"]).replace("_", "-")
            if error["type"] == "value_error":
                problem = str(error["ctx"]["error"])
            elif error["type"] == "missing":
                problem = "is missing"
            else:
                problem = f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r}"
            problems.append(f"{key}: {problem}" if key else problem)
        raise InputError("\n".join(problems)) from None
