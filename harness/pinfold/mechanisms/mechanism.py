# SPDX-License-Identifier: MIT
"""What a mechanism may do to a run. Its options are in spec/options."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pinfold.guest.filesystem import FileSystem
from pinfold.guest.userland import Userland
from pinfold.results.channel import Transcript
from pinfold.results.record import Record
from pinfold.spec.point import Point

# By their places in the guest.
Files = dict[str, Path]


@dataclass
class BootPlan:
    """How init will start a guest's modules and its program."""

    system: FileSystem
    # Without the user's inputs, which mean nothing to pinfold whatever their names.
    files: Mapping[str, Path]
    arguments: list[str]
    environment: list[str]
    tracing: bool
    # By the module's file.
    parameters: dict[str, str] = field(default_factory=dict)


class Mechanism:
    """Each method is called for every point, in this order. The defaults do nothing."""

    name: str
    # Text that its library leaves in a program, if that then needs pinfold's patches to Linux.
    sign: bytes | None = None

    def why_unsupported(self, point: Point) -> str | None:
        """Return why the point cannot run, if it cannot. This must build nothing."""
        return None

    def link(self, point: Point, userland: Userland) -> Userland:
        """Return how the point's program is to be linked."""
        return userland

    def add_files(self, point: Point, files: Files) -> None:
        """Add to the program and its libraries, or refuse them with an InputError."""

    def uses_kernel(self, point: Point) -> bool:
        """Return False for a baseline in which the library does without the patches."""
        return True

    def why_not_debuggable(self, point: Point) -> str | None:
        return None

    def hidden_cpu_features(self, point: Point) -> list[str]:
        return []

    def kernel_arguments(self, point: Point) -> list[str]:
        return []

    def prepare(self, point: Point, plan: BootPlan) -> None:
        """Change what init will do."""

    def interpret(self, point: Point, files: Files, said: Transcript, record: Record) -> None:
        """Add to the record of a run that has been judged."""

    def provenance(self, point: Point) -> dict[str, Any]:
        return {}

    def products(self, point: Point, files: Files) -> dict[str, object]:
        """Return what `pinfold build` lists, for use outside the harness."""
        return {}
