# SPDX-License-Identifier: MIT
"""What a back end must do. spec/backend.py has the table of them."""

from abc import ABC, abstractmethod
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pinfold.mechanisms.ports import why_not_ported
from pinfold.mechanisms.table import MECHANISMS
from pinfold.results.record import Record
from pinfold.spec.architecture import Architecture
from pinfold.spec.backend import BACKENDS, Feature
from pinfold.spec.point import Point

if TYPE_CHECKING:
    from pinfold.boot.guest import Guest


class Simulator(ABC):
    """A back end for one architecture. Making one builds whatever it needs."""

    @abstractmethod
    def __init__(self, architecture: Architecture) -> None: ...

    @staticmethod
    def why_unsupported(point: Point) -> str | None:
        """Return why it cannot run the point, if it cannot. This must build nothing."""
        return None

    @abstractmethod
    def provenance(self) -> dict[str, Any]:
        """Return its part of a record's provenance, which must tell one build from another."""

    @abstractmethod
    def run(self, guest: "Guest", logs: Path | None, trace: Path | None) -> Record:
        """Write the raw logs to `logs` and the driver's events to `trace`, if those are given."""


def simulator_of(point: Point) -> type[Simulator]:
    found: type[Simulator] = resolve_name(f"pinfold.backends.{BACKENDS[point.backend].simulator}")
    return found


def why_unsupported(point: Point) -> str | None:
    """Return why the point's back end or one of its mechanisms cannot run it, if that is so."""
    if point.between and not point.offers(Feature.MODELS):
        return f"--between needs the models, which {point.backend} lacks. Use --backend qemu"
    reasons = (each.why_unsupported(point) for each in (*MECHANISMS, simulator_of(point)))
    return why_not_ported(point) or next(filter(None, reasons), None)
