# SPDX-License-Identifier: MIT
"""One C or C++ file of a user's, and the files that the compiler and the assembler read for it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pinfold.build import cache, sandbox
from pinfold.build.sandbox import tracer
from pinfold.build.sandbox.installed import Installed
from pinfold.build.sandbox.origin import Origin
from pinfold.build.steps import step
from pinfold.spec.paths import CXX_SUFFIXES
from pinfold.support.errors import InputError

# With one date, __TIME__ never differs.
_ENVIRONMENT = {"SOURCE_DATE_EPOCH": "0"}
# What lies between two string literals that the compiler joins, in preprocessed text.
_JOINT = re.compile(r'"\s*(?:#.*\n\s*)*"')
_READS_A_FILE = re.compile(r"\.(incbin|include)\b", re.IGNORECASE)


def is_cxx(file: Path) -> bool:
    return file.suffix.lower() in CXX_SUFFIXES


def _prerequisites(output: str, target: str) -> list[str]:
    """Return the names in the rule for make that a tool has printed."""
    rule = re.search(rf"(?m)^{target}:(.*)", output.replace("\\\n", " "))
    words = re.findall(r"(?:\\[ #]|\S)+", rule[1] if rule else "")
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


@dataclass(frozen=True)
class UsersC:
    file: Path
    # The compiler with its flags.
    compiler: Sequence[str | Path]

    @cached_property
    def _origin(self) -> Origin:
        return Origin.of(self.file)

    @cached_property
    def _installed(self) -> Installed:
        return Installed(self._origin.original(self.file.parent))

    @property
    def arguments(self) -> list[str]:
        """Return the words that name the file. They are relative, so __FILE__ never differs."""
        return ["-xc++" if is_cxx(self.file) else "-xc", f"./{self.file.name}", "-xnone"]

    def run(self, command: Sequence[str | Path]) -> str:
        """Run a command in the file's folder."""
        # Among a sweep's kept sources, an absolute #include must lead to the kept file.
        if self._origin.is_moved and not tracer.why_unavailable():
            return sandbox.step_in(self.file.parent, command, env=_ENVIRONMENT, blame=InputError)
        return step(command, cwd=self.file.parent, env=_ENVIRONMENT, blame=InputError)

    def compile(self, *flags: str | Path) -> str:
        return self.run([*self.compiler, *self.arguments[:2], *flags])

    def preprocessed(self, *flags: str) -> str:
        return self.compile("-E", "-w", *flags)

    def _places(self, name: str) -> list[Path]:
        """Return the file that a tool has named, after any links that are needed to reach it."""
        origin = self._origin
        folder = origin.original(self.file.parent)
        place, links = Path("/"), []
        for part in (folder / name).parts[1:]:
            # After a link, .. leads to the folder that holds its target.
            if part == ".." and (through := [p for p in (place, *place.parents) if origin.link(p)]):
                links += through
                place = (origin.link(through[0]) or place) / place.relative_to(through[0])
            place = Path(os.path.normpath(place / part))
        if self._installed.is_own(str(place)) or self._installed.is_tool(str(place)):
            return []
        return [here for each in (*links, place) if (here := origin.here(each)) and here.exists()]

    def assembled(self, text: str) -> dict[str, Path]:
        """Return the user's files that .incbin and .include read, given the preprocessed text."""
        # Only the assembler knows which they are, but it need not be asked about most programs.
        if not _READS_A_FILE.search(_JOINT.sub("", text)):
            return {}
        said = self.compile("-c", "-w", "-pipe", "-o", os.devnull, "-Wa,--MD,/dev/stdout")
        found = {name: self._places(name) for name in _prerequisites(said, os.devnull)}
        return {name: each[-1] for name, each in found.items() if each and each[-1] != self.file}

    def sources(self, text: str | None = None) -> list[Path]:
        """Return the file, and all else of the user's that goes into its object."""
        headers = _prerequisites(self.compile("-M", "-MTx", "-w"), "x")
        names = [*headers, *self.assembled(text or self.preprocessed())]
        return list(dict.fromkeys([self.file, *(p for name in names for p in self._places(name))]))

    def identity(self, text: str) -> str:
        """Return a hash of all that goes into the object, given the preprocessed text."""
        # The text covers the system's headers, but not a byte that is invalid in UTF-8.
        return cache.digest(text, *filter(Path.is_file, self.sources(text)))
