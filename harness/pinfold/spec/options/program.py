# SPDX-License-Identifier: MIT
"""The program that a point runs, and the files that it finds in the guest."""

import re
from typing import Annotated, Self

from pydantic import ValidationInfo, field_validator, model_validator

from pinfold.spec.options.declaration import Affects, Option, Options, finder, items
from pinfold.spec.paths import IN_IMAGE, check_overlaps, guest_place, is_project
from pinfold.support import sources

MAX_ARGUMENT_BYTES = 100_000
# As Debian's policy has them. The second part is a version.
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+(=[0-9][\w.+:~-]*)?", re.ASCII)


def parse_metrics(given: object) -> list[tuple[str, str]]:
    """Take a table of patterns by name, or a list in which each is a pair or "name=pattern"."""
    found = {}
    for each in items(given.items() if isinstance(given, dict) else given, r"rate=(\d+) ops"):
        name, pattern = each.partition("=")[::2] if isinstance(each, str) else each
        try:
            groups = re.compile(str(pattern)).groups
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"the pattern of {name!r} is no regular expression: {error}") from None
        if groups != 1 or not name.strip():
            raise ValueError(
                f"{name!r} needs a name, and a pattern with one group in parentheses for the "
                r"number, as in rate=([\d.]+) ops"
            )
        found[name.strip()] = str(pattern)
    return list(found.items())


def checked_words(given: tuple[str, ...]) -> tuple[str, ...]:
    """For the guest's command line or environment."""
    if any("\0" in word for word in given):
        raise ValueError("an argument cannot hold a NUL character")
    if sum(len(word.encode(errors="surrogateescape")) + 5 for word in given) > MAX_ARGUMENT_BYTES:
        raise ValueError(f"are longer than the limit of {MAX_ARGUMENT_BYTES} bytes in all")
    return given


def program_named(given: str, info: ValidationInfo) -> str:
    # A bad image or package is missing from the data, and has its own message.
    has_image = info.data.get("rootfs", "") is not None or info.data.get("package") != ()
    return finder(info).program(given, sources.programs(), has_image=has_image)


class ProgramOptions(Options):
    # These two come before the workload, which may be one of their files.
    rootfs: Annotated[
        str | None,
        Option(
            "FILE",
            "A root image, in cpio format, to run the program in.",
            Affects.FILES,
            is_path=True,
            page="guide/programs.md#root-images",
        ),
    ] = None
    package: Annotated[
        tuple[str, ...],
        Option(
            "NAME",
            "A Debian package to put in the guest, with all that it needs.",
            Affects.FILES,
            repeated_as="--package",
            page="guide/packages.md",
        ),
    ] = ()
    # These two are a command's arguments, and not its options.
    workload: str
    args: tuple[str, ...] = ()
    target: Annotated[
        str | None,
        Option(
            "NAME",
            "Which executable to run, if a project makes several.",
            Affects.FILES,
            page="guide/projects.md",
        ),
    ] = None
    configure: Annotated[
        tuple[str, ...],
        Option(
            "ARG",
            "An argument for a project's cmake, meson setup, configure or make.",
            Affects.FILES,
            repeated_as="--configure",
            page="guide/projects.md",
        ),
    ] = ()
    # Each input's place in the guest, with its path on the host.
    files: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            "PATH",
            "A file or folder to put in the guest, under this path.",
            Affects.FILES,
            repeated_as="--file",
            page="guide/programs.md#input-files",
        ),
    ] = ()
    metrics: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            "NAME=PATTERN",
            "Take a number from the program's output: the one group of a regular expression.",
            Affects.RUN,
            repeated_as="--metric",
            page="guide/programs.md#the-programs-own-numbers",
        ),
    ] = ()

    @property
    def image_program(self) -> str | None:
        """The workload's path in the root image, if that is where it is."""
        return self.workload.removeprefix(IN_IMAGE) if self.workload.startswith(IN_IMAGE) else None

    @field_validator("workload")
    @classmethod
    def _workload(cls, given: str, info: ValidationInfo) -> str:
        return program_named(given, info)

    @field_validator("package", mode="before")
    @classmethod
    def _package(cls, given: object) -> list[str]:
        typed = " ".join(map(str, items(given, "sqlite3"))).replace(",", " ").split()
        names = {name.lower() + "".join(rest) for name, *rest in (w.partition("=") for w in typed)}
        if wrong := [each for each in names if not _PACKAGE.fullmatch(each)]:
            raise ValueError(f"{wrong[0]!r} is no name of a Debian package, or NAME=VERSION")
        return sorted(names)

    @field_validator("configure", mode="before")
    @classmethod
    def _configure(cls, given: object) -> tuple[str, ...]:
        return checked_words(tuple(map(str, items(given, "-DWITH_TLS=OFF"))))

    @field_validator("files", mode="before")
    @classmethod
    def _files(cls, given: object, info: ValidationInfo) -> list[tuple[str, str]]:
        """Each is a path as the user typed it, or a pair."""
        found: dict[str, str] = {}
        for each in items(given, "data/input.txt"):
            if isinstance(each, str):
                place, path = finder(info).input_file(each)
            else:
                place, path = guest_place(each[0]), finder(info).path(str(each[1]))
            if found.setdefault(place, path) != path:
                raise ValueError(f"{found[place]} and {path} would both be /{place} in the guest")
        check_overlaps(found)
        return sorted(found.items())

    @field_validator("metrics", mode="before")
    @classmethod
    def _metrics(cls, given: object) -> list[tuple[str, str]]:
        return parse_metrics(given)

    @field_validator("args")
    @classmethod
    def _args(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return checked_words(given)

    @model_validator(mode="after")
    def _only_a_project_is_configured(self) -> Self:
        if self.target is not None and not is_project(self.workload):
            raise ValueError(
                f"target: picks one of a project's executables, and {self.workload} is "
                "not a project"
            )
        if self.configure and not is_project(self.workload):
            raise ValueError(f"configure: is for a project, and {self.workload} is not one")
        return self

    @model_validator(mode="after")
    def _has_one_system(self) -> Self:
        if self.rootfs and self.package:
            raise ValueError("package: Debian's libraries would replace the root image's. Give one")
        return self
