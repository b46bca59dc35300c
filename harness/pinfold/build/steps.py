# SPDX-License-Identifier: MIT
"""Running build tools."""

import re
import shlex
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from pinfold.support import console, processes
from pinfold.support.errors import PinfoldError, SetupError
from pinfold.support.memo import per_command

_NINJA_COUNT = re.compile(r"\[(\d+)/(\d+)\]")
_TAIL_LINES = 40

# A make that started the harness must not steer the makes that the harness starts.
_CLEAN = {"MAKEFLAGS": "", "MAKELEVEL": "", "MFLAGS": "", "LC_ALL": "C"}


def step(
    command: processes.Command,
    *,
    title: str | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    blame: type[PinfoldError] = SetupError,
) -> str:
    """Returns the command's output. With a title, shows its progress."""
    lines: list[str] = []
    with console.progress(title) if title else nullcontext(lambda done, total: None) as update:

        def on_line(line: str) -> None:
            lines.append(line)
            counted = _NINJA_COUNT.match(line)
            update(*((int(counted[1]), int(counted[2])) if counted else (len(lines), None)))

        status = processes.run(command, on_line, cwd=cwd, env={**_CLEAN, **(env or {})}).status
        if status == 127:
            raise SetupError(f"{command[0]} is not installed. Run: pinfold doctor")
        if status:
            errors = [n for n, line in enumerate(lines) if re.search(r"\berror:|FAILED", line)]
            first = max(0, min([*errors, len(lines) - _TAIL_LINES + 3]) - 3)
            shown = "".join(lines[first : first + _TAIL_LINES])
            place = f"cd {shlex.quote(str(cwd))} && " if cwd else ""
            raise blame(f"this failed: {place}{shlex.join(map(str, command))}\n{shown}".rstrip())
    return "".join(lines)


@per_command
def tool_version(tool: str) -> str:
    return step([tool, "--version"]).splitlines()[0]


def jobs() -> str:
    return f"-j{processes.cpu_count()}"
