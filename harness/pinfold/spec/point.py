# SPDX-License-Identifier: MIT
"""One run: a program, a machine and a policy."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import model_validator

from pinfold.spec import baseline
from pinfold.spec.architecture import X86, Port
from pinfold.spec.backend import Feature
from pinfold.spec.options.declaration import Affects, Option
from pinfold.spec.options.kernel import KernelOptions
from pinfold.spec.options.machine import MachineOptions
from pinfold.spec.options.shreds import DRIVER, ShredOptions
from pinfold.spec.options.surroundings import SurroundingOptions
from pinfold.spec.options.variants import VariantOptions
from pinfold.spec.options.views import ViewOptions
from pinfold.spec.paths import Finder
from pinfold.spec.profile import MisfitError, Profile
from pinfold.spec.reading import validate
from pinfold.support.errors import InputError


# The fields of the last base come first.
class Point(
    VariantOptions, ViewOptions, ShredOptions, KernelOptions, MachineOptions, SurroundingOptions
):
    """All the options, and the checks that span several subjects."""

    # Its default depends on the other options.
    baseline_for: Annotated[
        str,
        Option(
            "NAME",
            "Build as for this mechanism, and run without it. To turn one off implies this.",
            Affects.FILES,
            choices=baseline.CHOICES,
            noun="mechanism",
        ),
    ] = baseline.NONE

    @classmethod
    def parse(cls, options: Mapping[str, object], base: Path = Path()) -> "Point":
        """Raises InputError. Paths are relative to `base`."""
        return cls.parse_with(options, {None: Finder(base)})

    @classmethod
    def parse_with(
        cls, options: Mapping[str, object], finders: Mapping[str | None, Finder]
    ) -> "Point":
        """A path goes to its option's finder, or else to that of None."""
        for name, value in options.items():
            # Python refuses to print a number of thousands of digits, even in a message.
            if isinstance(value, int) and value.bit_length() > 64:
                raise InputError(f"{name}: has a number that does not fit into 64 bits")
        return validate(cls, options, finders)

    @classmethod
    def restore(cls, stored: Mapping[str, Any], where: Callable[[Path], Path]) -> "Point":
        """From a record's provenance. `where` tells where each of the user's paths is now."""

        def now(value: object) -> object:
            return str(where(Path(str(value)))) if str(value).startswith("/") else value

        paths = {name: now(stored[name]) for name in PATH_OPTIONS if name in stored}
        files = [(place, now(path)) for place, path in stored.get("files", ())]
        return cls.parse({"baseline_for": baseline.NONE, **stored, **paths, "files": files})

    def moved(self, where: Callable[[Path], Path]) -> "Point":
        return self.restore(self.model_dump(), where)

    def effective(self) -> "Point":
        """Return the point with the default for each option that means nothing to it."""
        idle = {
            name: default
            for name, applies, default in _CONDITIONAL
            if getattr(self, name) != default and not applies(self)
        }
        return self.model_copy(update=idle) if idle else self

    def identity(self) -> dict[str, object]:
        """Return the options that can change a result. A path does not, so "file" stands for it."""
        point = self.effective()
        options = {name: value for name, value in vars(point).items() if name not in _HARMLESS}
        options["domains"], options["mitigations"] = point.domain_count, point.mitigations_in_use
        options["files"] = [place for place, _ in point.files]
        # A program's own keys can leave it fewer domains, which fails only if a number was named.
        if point.domains and point.profile.architecture.has_keys:
            options["named_domains"] = True
        return options | {name: "file" for name in PATH_OPTIONS if str(options[name])[0] == "/"}

    def with_constant(self, name: str, value: int) -> "Point":
        """Raises InputError."""
        constants = dict(self.constants) | {name: value}
        return self.parse(self.model_dump() | {"constants": list(constants.items())})

    @property
    def domain_count(self) -> int:
        return self.domains or self.profile.architecture.free_domains

    @property
    def has_user_mode_library(self) -> bool:
        """The host has no driver, so the baseline there has the library too."""
        is_baseline_on_host = self.policy == "none" and self.offers(Feature.ON_HOST)
        return self.mechanism != DRIVER or is_baseline_on_host

    @property
    def client_core_count(self) -> int:
        return self.client_cores or self.cores // 2

    @property
    def mitigations_in_use(self) -> str:
        return self.mitigations or self.profile.mitigations

    def is_baseline_for(self, mechanism: str) -> bool:
        """Whether the program is built as for that mechanism, although it runs without."""
        possible = (
            mechanism != baseline.VARIANTS or Port.VARIANTS in self.profile.architecture.ports
        )
        without = self.thread_views == "off" and not self.monitored
        return self.baseline_for == mechanism != baseline.NONE and without and possible

    @model_validator(mode="before")
    @classmethod
    def _off_asks_for_a_baseline(cls, given: dict[str, object]) -> dict[str, object]:
        return {"baseline_for": baseline.implied_by(given), **given}

    @model_validator(mode="after")
    def _can_be_monitored(self) -> Self:
        if self.monitored and Port.VARIANTS not in self.profile.architecture.ports:
            raise MisfitError(
                f"variants: the monitor is for x86-64, and {self.machine} is not. Choose a machine "
                f"such as {X86.reference_machine}"
            )
        if self.monitored and self.thread_views == "on":
            raise MisfitError("variants: the monitor takes no views, so leave thread_views off")
        return self

    @model_validator(mode="after")
    def _server_and_client_have_cores(self) -> Self:
        if self.client and not 0 < self.client_core_count < self.cores:
            needed = (self.client_cores or 1) + 1
            raise MisfitError(f"client: it and the server need at least {needed} cores")
        return self

    @model_validator(mode="after")
    def _fits_the_machine(self) -> Self:
        free = self.profile.architecture.free_domains
        if self.domains is not None and not 1 <= self.domains <= free:
            raise MisfitError(
                f"domains: must be from 1 to {free} on {self.machine}, not {self.domains}"
            )
        return self


OPTIONS = {
    name: each
    for name, field in Point.model_fields.items()
    for each in field.metadata
    if isinstance(each, Option)
}
# Each holds an absolute path on the host, unless it holds a built-in name.
PATH_OPTIONS = ("workload", "client", *(name for name, each in OPTIONS.items() if each.is_path))
_HARMLESS = {name for name, each in OPTIONS.items() if not each.affects}
_CONDITIONAL = [
    (name, each.applies, Point.model_fields[name].default)
    for name, each in OPTIONS.items()
    if each.applies
]


def options_that(affect: Affects, *others: str) -> Callable[[Point], object]:
    """Return a function that gives equal keys to points which agree in those options."""
    return attrgetter(*(name for name, each in OPTIONS.items() if each.affects & affect), *others)


def profile_of(machine: str) -> Profile:
    """Return the profile that a value of the option `machine` names."""
    return Point.parse({"workload": "empty", "machine": machine}).profile
