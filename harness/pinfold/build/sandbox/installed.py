# SPDX-License-Identifier: MIT
"""Tells the host's installed tools and pinfold's own files from the user's files."""

import os
import re
from pathlib import Path

from pinfold.build.compiler import includes
from pinfold.support.cache_root import cache_root
from pinfold.support.sources import source

# Debian's packages fill these folders. /usr/local and /usr/src are the user's.
_PACKAGED = r"/(s?bin|lib(32|64|x32)?|etc|usr/(?!(local|src)(/|$))[^/]+)"
# These hold no files, but for /dev/shm.
_VIRTUAL = r"/(proc|sys|dev(?!/shm(/|$)))"
# A tool finds its parts in these, beside its own folder.
_BESIDE_TOOLS = ("lib", "lib64", "libexec", "share", "pyvenv.cfg")


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _installation(commands: Path) -> list[Path]:
    """Return the folders that belong with a folder of commands."""
    # A version manager such as pyenv has all its versions beside its shims.
    if commands.name == "shims":
        return [commands.parent]
    has_parts = commands.name == "bin" and commands.parent != Path.home()
    return [commands, *map(commands.with_name, _BESIDE_TOOLS if has_parts else ())]


def _pattern(fixed: str, folders: set[Path]) -> re.Pattern[str]:
    names = sorted(re.escape(str(each)) for each in folders)
    return re.compile(f"({'|'.join([fixed, *names])})(/|$)")


class Installed:
    """The paths that a build of one folder uses in place. None of them is kept with results."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        own = {cache_root() / "artefacts", cache_root() / "work", source("models/policy")}
        own.update(includes())
        self._own = _pattern(_VIRTUAL, own)
        self._parents = {str(parent) for each in own for parent in each.parents}
        self._tool_folders: set[Path] = set()
        commands = [Path(each) for each in os.get_exec_path() if os.path.isabs(each)]
        commands = [each for each in commands if not each.is_relative_to(folder)]
        self._add_tools(commands)
        # The folder is the user's even if it lies among installed files.
        self._is_among = bool(self._own.match(str(folder)) or self._tools.match(str(folder)))

    def _add_tools(self, commands: list[Path]) -> None:
        for folder in (each for one in commands for each in _installation(one)):
            if not self._folder.is_relative_to(folder):
                self._tool_folders.add(folder)
                self._parents.update(map(str, folder.parents if os.path.exists(folder) else ()))
        self._tools = _pattern(_PACKAGED, self._tool_folders)

    def add(self, folder: Path) -> None:
        """Count a folder as a tool's, with all that it holds."""
        self._add_tools([folder])

    def follow_command(self, path: str) -> None:
        """Add each installation through which a tool's links lead, as a venv's Python's do."""
        # The first test ends at a loop of links, which leads nowhere.
        while os.path.exists(path) and os.path.islink(path) and Path(path).parent.name == "bin":
            path = os.path.join(os.path.dirname(path), os.readlink(path))
            for commands in {Path(os.path.normpath(path)).parent, Path(path).parent.resolve()}:
                if commands.name == "bin" and not self.is_tool(str(commands)):
                    self._add_tools([commands])

    def _is_excepted(self, path: str) -> bool:
        return self._is_among and within(path, str(self._folder))

    def is_own(self, path: str) -> bool:
        """Return whether it is pinfold's, and so part of the build's key, or is no real file."""
        return bool(self._own.match(path)) and not self._is_excepted(path)

    def is_tool(self, path: str) -> bool:
        return bool(self._tools.match(path)) and not self._is_excepted(path)

    def is_on_the_way(self, path: str) -> bool:
        """Return whether it is a folder that has such paths in it."""
        return path in self._parents and not within(path, str(self._folder))
