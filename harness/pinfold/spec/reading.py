# SPDX-License-Identifier: MIT
"""Reading users' files, with errors that name the file and the key."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pinfold.support.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

MAX_TEXT_BYTES = 1 << 20
_MAX_DEPTH = 16
_TOO_DEEP = f"has lists or tables more than {_MAX_DEPTH} deep inside one another"
# TOML's own limit, which Python's parser does not enforce.
_TOO_LARGE = "has a number that does not fit into 64 bits. If it is meant as text, put it in quotes"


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


def _excess(value: object, depth: int = 0) -> str | None:
    """Say what is too large in parsed TOML. Python could not even print such a value."""
    if depth > _MAX_DEPTH:
        return _TOO_DEEP
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return next(filter(None, (_excess(each, depth + 1) for each in inner)), None)
    return _TOO_LARGE if isinstance(value, int) and value.bit_length() > 64 else None


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """`path` only names the file in a message."""
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    except ValueError:
        raise InputError(f"{path}: {_TOO_LARGE}") from None
    if problem := _excess(data):
        raise InputError(f"{path}: {problem}")
    return data


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def check_format(path: Path, found: object, supported: int) -> None:
    if found != supported:
        raise InputError(f"{path}: has format {found!r}, and this release reads format {supported}")


def validate(model: type[Model], data: object, context: object = None) -> Model:
    try:
        return model.model_validate(data, context=context)
    except UnicodeEncodeError as unencodable:
        # Pydantic cannot pass on a message that quotes a name in another encoding.
        raise InputError(unencodable.object) from None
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
