# SPDX-License-Identifier: MIT
"""Says why the build of a user's program failed, and what to do next."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pinfold.spec.architecture import Architecture, Port
from pinfold.support.errors import InputError

_BUILD = "the build"
_CODE = (".c", ".h", ".cc", ".cpp", ".S", ".s")
_LINKER = re.compile(r"ld returned \d+ exit|linker command failed|ld terminated|\bld(\.\w+)?: ")
# Each pattern in the tools' output, with its advice. The first that matches is given.
_ADVICE = {
    r"Exec format error|cannot execute binary|Syntax error: .* unexpected": (
        "The host cannot run a guest's program. Build a tool with $(HOSTCC), or name a goal that "
        "runs nothing with --target"
    ),
    r"file format not recognized|skipping incompatible|wrong format": (
        "That file was not built for the {guest} guest. Build it with {cc}, or have the Makefile "
        "make it"
    ),
    r"cannot find -l": (
        "The {guest} guest's toolchain lacks that library. Bring Debian's with --package, or "
        "build it with {cc} and name its folder with -L"
    ),
    r"undefined reference to `main'": "The program needs a function main()",
    r"undefined reference": (
        "Define each such name, or link the file or library that does. A program of several "
        "files needs a Makefile"
    ),
}


def _explanation(said: str, architecture: Architecture, files: Iterable[Path], stage: str) -> str:
    text = "".join(each.read_text(errors="replace") for each in files if each.suffix in _CODE)
    advice = next((words for sign, words in _ADVICE.items() if re.search(sign, said)), "")
    advice = architecture.no_keys_hint(said + text) or advice.format(
        guest=architecture.name, cc=architecture.cc
    )
    if re.search(r"undefined reference to `(smv|memdom)_", said):
        advice = architecture.why_not(Port.VIEWS) or advice
    what = "the linker" if stage == _BUILD and _LINKER.search(said) else stage
    return f"{what} failed:\n{said}\n{advice}".rstrip()


@contextmanager
def explaining(
    program: Path, architecture: Architecture, files: Iterable[Path], stage: str = _BUILD
) -> Iterator[None]:
    """Explain a step that fails inside the block. `files` are the program's sources."""
    try:
        yield
    except InputError as error:
        command, _, said = str(error).partition("\n")
        if not command.startswith("this failed: "):
            raise
        raise InputError(f"{program}: {_explanation(said, architecture, files, stage)}") from None
