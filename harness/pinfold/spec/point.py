# SPDX-License-Identifier: MIT
"""One run: a program, a machine and a policy."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pinfold import sources
from pinfold.errors import InputError, unknown
from pinfold.spec import baseline, sharing
from pinfold.spec.architecture import X86
from pinfold.spec.paths import IN_IMAGE, Finder, check_overlaps, guest_place, is_project
from pinfold.spec.profile import MAX_VALUE, MITIGATIONS, Profile, parse_profile
from pinfold.spec.reading import validate

BACKENDS = {
    "qemu": "QEMU with the models: counted events and modelled cycles",
    "stock-qemu": "unpatched QEMU: a verdict, and no numbers",
    "gem5": "the gem5 that PINFOLD_GEM5 names: simulated cycles, for ARM on up to 8 cores",
}
CPU_MODELS = ("in-order", "out-of-order")
# With "policy", the policy has its way.
FLUSHES = ("policy", "auto", "page", "asid", "all")
OPENS = ("policy", "entry", "fault")
HANDLINGS = ("fault", "wrapped", "guarded")
GEM5_TIMEOUT_SECONDS = 3600
MAX_CORES = 16
MEMORY_MIB = range(64, 2049)
MAX_ARGUMENT_BYTES = 100_000
# Each holds an absolute path on the host, unless it holds a built-in name.
PATH_OPTIONS = (
    "workload",
    "machine",
    "policy",
    "kernel_tree",
    "kernel_image",
    "kernel_config",
    "module",
    "rootfs",
    "access_profile",
)


def whole_number(value: object, low: int, high: int, subject: str = "") -> int:
    if (
        not re.fullmatch(r"\d{1,99}", str(value).strip(), re.ASCII)
        or not low <= int(str(value)) <= high
    ):
        raise ValueError(f"{subject}must be a whole number from {low} to {high}, not {value!r}")
    return int(str(value))


def _between(low: int, high: int) -> BeforeValidator:
    return BeforeValidator(lambda value: whole_number(value, low, high))


def _choose(kind: str, given: str, names: Collection[str]) -> str:
    if given.strip().lower() not in names:
        raise ValueError(unknown(kind, given, names))
    return given.strip().lower()


def name_or_file(kind: str, given: str, names: Collection[str], base: Path | None) -> str:
    """A built-in name as it is, or else an absolute path."""
    return Finder(base or Path()).name_or_file(kind, given, names)


def _items(given: object, example: str) -> Iterator[str | tuple[str, object]]:
    """Yield each text or pair in a list. One text stands for a list of one."""
    for each in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        match each:
            case str() | Path():
                yield str(each)
            case [str() as name, value]:
                yield name, value
            case _:
                raise ValueError(f"must hold texts such as {example!r}, not {each!r}")


def parse_constants(given: object) -> list[tuple[str, int]]:
    """Each is a pair, or "name=value"."""
    found: dict[str, int] = {}
    for each in _items(given, "cycles.memory=300"):
        if isinstance(each, str) and each.count("=") != 1:
            raise ValueError(f"{each!r} must have the form cycles.memory=300")
        typed, value = each.split("=") if isinstance(each, str) else each
        if (name := typed.strip().lower().replace("-", "_")) in found:
            raise ValueError(f"{name} is given twice")
        found[name] = whole_number(value, 0, MAX_VALUE, f"{name} ")
    return sorted(found.items())


def _finder(info: ValidationInfo) -> Finder:
    finders: Mapping[str | None, Finder] = info.context or {}
    return finders.get(info.field_name) or finders.get(None) or Finder()


def _profile_file(machine: str) -> Path:
    return sources.machines().get(machine) or Path(machine)


@lru_cache(maxsize=1024)
def _profile(machine: str, text: str, constants: tuple[tuple[str, int], ...]) -> Profile:
    profile = parse_profile(text, _profile_file(machine))
    return profile.changed(constants) if constants else profile


class Point(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # Before the workload, which may be in it.
    rootfs: str | None = None
    workload: str
    args: tuple[str, ...] = ()
    # Which of a project's executables to run.
    target: str | None = None
    # Each input's place in the guest, with its path on the host.
    files: tuple[tuple[str, str], ...] = ()
    machine: str = "cortex-a7"
    backend: str = "qemu"
    cores: Annotated[int, _between(1, MAX_CORES)] = 4
    # None is all that are free.
    domains: int | None = None
    policy: str = "lazy"
    flush: str = "policy"
    open: str = "policy"
    memory: str = "256M"
    seed: Annotated[int, _between(0, 2**32 - 1)] = 1
    timeout: float = Field(default=120, gt=0, le=1e6)
    quantum: Annotated[int, _between(10, 1_000_000)] = 1000
    kernel_tree: str | None = None
    kernel_image: str | None = None
    kernel_config: str | None = None
    # None is as the profile says.
    mitigations: str | None = None
    module: str | None = None
    checker: str = "on"
    thread_views: str = "off"
    share: str = "main"
    view_switch: str = "tagged"
    # Its default depends on the other options.
    baseline_for: str = baseline.NONE
    cpu_model: str = "in-order"
    # "off", or how many.
    variants: int | str = "off"
    handling: str = "fault"
    shadow: str = "on"
    read_ahead: Annotated[int, _between(0, 63)] = 32
    patching: str = "on"
    access_profile: str | None = None
    # Values that take the place of the profile's, by name.
    constants: tuple[tuple[str, int], ...] = ()
    # The profile is read when the point is made, so that a later edit cannot reach a running sweep.
    _profile_text: str = PrivateAttr()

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

    def without_paths(self) -> dict[str, object]:
        """The options, with "file" for each of the user's, whose path does not matter."""
        options = dict(vars(self), domains=self.domain_count, files=[p for p, _ in self.files])
        options["mitigations"] = self.mitigations_in_use
        # A program's own keys can leave it fewer domains, which fails only if a number was named.
        if self.domains and self.profile.architecture is X86:
            options["named_domains"] = True
        return options | {name: "file" for name in PATH_OPTIONS if str(options[name])[0] == "/"}

    @property
    def profile(self) -> Profile:
        return _profile(self.machine, self._profile_text, self.constants)

    @property
    def profile_text(self) -> str:
        return self._profile_text

    @property
    def memory_bytes(self) -> int:
        return int(self.memory[:-1]) << 20

    @property
    def image_program(self) -> str | None:
        """The workload's path in the root image, if that is where it is."""
        return self.workload.removeprefix(IN_IMAGE) if self.workload.startswith(IN_IMAGE) else None

    def with_constant(self, name: str, value: int) -> "Point":
        """Raises InputError."""
        constants = dict(self.constants) | {name: value}
        return self.parse(self.model_dump() | {"constants": list(constants.items())})

    @property
    def domain_count(self) -> int:
        return self.domains or self.profile.architecture.free_domains

    @property
    def mitigations_in_use(self) -> str:
        return self.mitigations or self.profile.mitigations

    @property
    def monitored(self) -> bool:
        return self.variants != "off"

    def is_baseline_for(self, mechanism: str) -> bool:
        """Whether the program is built as for that mechanism, although it runs without."""
        possible = mechanism != baseline.VARIANTS or self.profile.architecture is X86
        without = self.thread_views == "off" and not self.monitored
        return self.baseline_for == mechanism != baseline.NONE and without and possible

    @property
    def users_policy(self) -> Path | None:
        return None if self.policy in sources.policies() else Path(self.policy)

    @field_validator("workload")
    @classmethod
    def _workload(cls, given: str, info: ValidationInfo) -> str:
        # A bad image is missing from the data, and has its own message.
        has_image = info.data.get("rootfs", "") is not None
        return _finder(info).program(given, sources.programs(), has_image=has_image)

    @field_validator("files", mode="before")
    @classmethod
    def _files(cls, given: object, info: ValidationInfo) -> list[tuple[str, str]]:
        """Each is a path as the user typed it, or a pair."""
        finder = _finder(info)
        found: dict[str, str] = {}
        for each in _items(given, "data/input.txt"):
            if isinstance(each, str):
                place, path = finder.input_file(each)
            else:
                place, path = guest_place(each[0]), finder.path(str(each[1]))
            if found.setdefault(place, path) != path:
                raise ValueError(f"{found[place]} and {path} would both be /{place} in the guest")
        check_overlaps(found)
        return sorted(found.items())

    @field_validator("machine")
    @classmethod
    def _machine(cls, given: str, info: ValidationInfo) -> str:
        return _finder(info).name_or_file("machine", given, sources.machines())

    @field_validator("kernel_config")
    @classmethod
    def _kernel_config(cls, given: str | None, info: ValidationInfo) -> str | None:
        if not given:
            return None
        return _finder(info).name_or_file("fragment", given, sources.kernel_fragments())

    @field_validator("kernel_tree", "kernel_image", "module", "rootfs", "access_profile")
    @classmethod
    def _path(cls, given: str | None, info: ValidationInfo) -> str | None:
        return None if given is None else _finder(info).path(given)

    @field_validator("checker")
    @classmethod
    def _checker(cls, given: str) -> str:
        return _choose("setting", given, ("on", "off", "hunt"))

    @field_validator("thread_views", "shadow", "patching")
    @classmethod
    def _on_or_off(cls, given: str) -> str:
        return _choose("setting", given, ("on", "off"))

    @field_validator("mitigations")
    @classmethod
    def _mitigations(cls, given: str | None) -> str | None:
        return None if given is None else _choose("setting", given, MITIGATIONS)

    @field_validator("variants", mode="before")
    @classmethod
    def _variants(cls, given: object) -> int | str:
        if (typed := str(given).strip().lower()) not in ("off", "2", "3", "4"):
            raise ValueError(f"must be from 2 to 4, or off to run alone, not {given!r}")
        return typed if typed == "off" else int(typed)

    @field_validator("handling")
    @classmethod
    def _handling(cls, given: str) -> str:
        return _choose("handling", given, HANDLINGS)

    @field_validator("share")
    @classmethod
    def _share(cls, given: str) -> str:
        return sharing.normalise(given)

    @field_validator("view_switch")
    @classmethod
    def _view_switch(cls, given: str) -> str:
        return _choose("setting", given, ("tagged", "flush", "none"))

    @field_validator("baseline_for")
    @classmethod
    def _baseline_for(cls, given: str) -> str:
        return _choose("mechanism", given, baseline.CHOICES)

    @field_validator("backend")
    @classmethod
    def _backend(cls, given: str) -> str:
        return _choose("back end", given, BACKENDS)

    @field_validator("cpu_model")
    @classmethod
    def _cpu_model(cls, given: str) -> str:
        return _choose("CPU model", given, CPU_MODELS)

    @field_validator("policy")
    @classmethod
    def _policy(cls, given: str, info: ValidationInfo) -> str:
        if given.strip().lower() == "opt":
            raise ValueError("opt knows the future, so only pinfold replay has it")
        if given.strip().lower().startswith("libmpk:"):
            raise ValueError(
                "libmpk's fallback opens a pool to every thread, so only pinfold replay has an "
                "eviction rate. Use libmpk"
            )
        return _finder(info).name_or_file("policy", given, sources.policies())

    @field_validator("flush")
    @classmethod
    def _flush(cls, given: str) -> str:
        return _choose("flush", given, FLUSHES)

    @field_validator("open")
    @classmethod
    def _open(cls, given: str) -> str:
        return _choose("time to open", given, OPENS)

    @field_validator("args")
    @classmethod
    def _args(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if any("\0" in word for word in given):
            raise ValueError("an argument cannot hold a NUL character")
        if sum(len(word.encode(errors="surrogateescape")) + 5 for word in given) > (
            MAX_ARGUMENT_BYTES
        ):
            raise ValueError(f"are longer than the limit of {MAX_ARGUMENT_BYTES} bytes in all")
        return given

    @field_validator("memory", mode="before")
    @classmethod
    def _memory(cls, given: object) -> str:
        match = re.fullmatch(
            r"(\d{1,9}(?:\.\d+)?) ?(?:([MG])(?:I?B)?)?", str(given).strip().upper()
        )
        mib = float(match[1]) * (1024 if match[2] == "G" else 1) if match else 0
        if mib not in MEMORY_MIB:
            raise ValueError(f"must be a size from 64M to 2G, such as 256M, not {given!r}")
        return f"{mib:.0f}M"

    @field_validator("constants", mode="before")
    @classmethod
    def _constants(cls, given: object) -> list[tuple[str, int]]:
        return parse_constants(given)

    @field_validator("domains", mode="before")
    @classmethod
    def _domains_is_no_boolean(cls, given: object) -> object:
        return str(given) if isinstance(given, bool) else given

    @model_validator(mode="before")
    @classmethod
    def _gem5_needs_longer(cls, given: dict[str, object]) -> dict[str, object]:
        on_gem5 = str(given.get("backend")).strip().lower() == "gem5"
        return {"timeout": GEM5_TIMEOUT_SECONDS, **given} if on_gem5 else given

    @model_validator(mode="before")
    @classmethod
    def _off_asks_for_a_baseline(cls, given: dict[str, object]) -> dict[str, object]:
        return {"baseline_for": baseline.implied_by(given), **given}

    @model_validator(mode="after")
    def _read_the_profile(self, info: ValidationInfo) -> Self:
        self._profile_text = _finder(info).text(_profile_file(self.machine))
        return self

    @model_validator(mode="after")
    def _only_a_project_has_a_target(self) -> Self:
        if self.target is not None and not is_project(self.workload):
            raise ValueError(
                f"target: picks one of a Makefile project's executables, and {self.workload} is "
                "not a project"
            )
        return self

    @model_validator(mode="after")
    def _an_image_is_not_built(self) -> Self:
        for name in ("kernel_tree", "kernel_config", "module") if self.kernel_image else ():
            if getattr(self, name):
                raise ValueError(
                    f"{name}: needs a kernel that is built here, and kernel_image names one that "
                    "is built already. Give its sources as kernel_tree instead"
                )
        return self

    @model_validator(mode="after")
    def _can_be_monitored(self) -> Self:
        if self.monitored and self.profile.architecture is not X86:
            raise ValueError(
                f"variants: the monitor is for x86-64, and {self.machine} is not. Choose a machine "
                f"such as {X86.reference_machine}"
            )
        if self.monitored and self.thread_views == "on":
            raise ValueError("variants: the monitor takes no threads, so leave thread_views off")
        return self

    @model_validator(mode="after")
    def _fits_the_machine(self) -> Self:
        free = self.profile.architecture.free_domains
        if self.domains is not None and not 1 <= self.domains <= free:
            raise ValueError(
                f"domains: must be from 1 to {free} on {self.machine}, not {self.domains}"
            )
        return self
