# SPDX-License-Identifier: MIT
"""What can go wrong outside a guest, with the exit status of each."""

from collections.abc import Iterable
from difflib import get_close_matches


class PinfoldError(Exception):
    exit_status: int


class InputError(PinfoldError):
    """The user gave something that cannot work."""

    exit_status = 2


class SetupError(PinfoldError):
    """The testbed itself cannot do its part."""

    exit_status = 3


def unknown(kind: str, given: object, choices: Iterable[object]) -> str:
    """Say that `given` is not one of `choices`, and which was probably meant."""
    names = [str(choice) for choice in choices]
    close = get_close_matches(str(given), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"unknown {kind} {given!r}.{hint} Choose from: {', '.join(names)}"
