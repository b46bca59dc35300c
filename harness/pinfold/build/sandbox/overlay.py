# SPDX-License-Identifier: MIT
"""Takes what a build writes among installed files, which may be the user's too, as in ~/bin."""

import os
import shutil
from pathlib import Path


def _in_real_folder(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


class Overlay:
    """The folder stands for /, but only for the paths that the build has changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._taken: set[str] = set()

    def find(self, path: str) -> str | None:
        """Return what stands for the path, if the build has changed it or a folder above it."""
        if not self._taken:
            return None
        path = above = _in_real_folder(path)
        while above:
            if above in self._taken:
                return self._folder + path
            above = above.rpartition("/")[0]
        return None

    def take(self, path: str) -> str:
        """Return a copy that the build may change."""
        if place := self.find(path):
            return place
        path = _in_real_folder(path)
        place = self._folder + path
        if os.path.isdir(path):
            # Its files stay in use. This is enough for mkdir -p and chmod.
            os.makedirs(place, exist_ok=True)
        elif os.path.isdir(os.path.dirname(path)):
            os.makedirs(os.path.dirname(place), exist_ok=True)
            if os.path.isfile(path) and os.access(path, os.R_OK):
                shutil.copy2(path, place)
            self._taken.add(path)
        return place
