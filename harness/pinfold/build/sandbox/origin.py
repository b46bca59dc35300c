# SPDX-License-Identifier: MIT
"""The user's files as a build sees them: in place, or as a sweep's folder has kept them.

A build always names a file by its original path, which is where its author had it.
"""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pinfold.results.manifest import MANIFEST, SOURCES, Layout, read_manifest
from pinfold.support.hashes import file_hash

_ROOT = Path("/")
# 2000-01-01, in nanoseconds. Kept files whose times are unknown all get it, so none is out of date.
_UNKNOWN_TIME = 946_684_800 * 10**9


@dataclass(frozen=True)
class Origin:
    # The folder `kept` holds copies of the files that were under `root`.
    kept: Path = _ROOT
    root: Path = _ROOT
    # The author's $HOME.
    home: str = field(default_factory=lambda: os.path.expanduser("~"))
    # The hash and the time of each copy, by its path here.
    stamps: Mapping[Path, tuple[str, int]] = field(default_factory=dict)
    # Where each symbolic link led, by original paths.
    links: Mapping[Path, Path] = field(default_factory=dict)

    @classmethod
    def of(cls, path: Path) -> "Origin":
        """Return the origin of a file or folder, which may be among a sweep's kept sources."""
        for kept in (path, *path.parents):
            if kept.name == SOURCES and kept.with_name(MANIFEST).is_file():
                break
        else:
            return cls()
        manifest = read_manifest(kept.parent)
        layout = manifest.layout
        times = layout.times if layout else {}
        stamps = {
            kept / name: (sha256, times.get(name, _UNKNOWN_TIME))
            for name, sha256 in manifest.sources.items()
        }
        if not layout:
            return cls(stamps=stamps)
        root = _ROOT / layout.root
        links = {root / name: root / target for name, target in layout.links.items()}
        return cls(kept, root, layout.home, stamps, links)

    @property
    def is_moved(self) -> bool:
        return self.kept != self.root

    def original(self, here: Path) -> Path:
        return self.root / here.relative_to(self.kept)

    def here(self, original: Path) -> Path | None:
        """Return where the file is now. Nothing outside the root was kept."""
        if not original.is_relative_to(self.root):
            return None
        return self.kept / original.relative_to(self.root)

    def link(self, original: Path) -> Path | None:
        """If the file is a symbolic link, return the original path at which it ends."""
        if self.is_moved:
            return self.links.get(original)
        return Path(os.path.realpath(original)) if os.path.islink(original) else None

    def time(self, here: Path) -> int:
        """Return when the file was last edited. Packing or copying a sweep does not change that."""
        sha256, time = self.stamps.get(here, (None, 0))
        return time if sha256 and sha256 == file_hash(here) else here.stat().st_mtime_ns


def layout_of(root: Path, sources: Collection[Path]) -> Layout:
    """Return what plain copies of these files and folders, which are under `root`, would lose."""
    origin = Origin.of(root)
    top = origin.original(root)
    names = {origin.original(path): str(path.relative_to(root)) for path in sources}
    present = {*names, *(parent for path in names for parent in path.parents)}
    return Layout(
        root=str(top),
        home=origin.home,
        times={
            name: origin.time(root / name) for name in names.values() if (root / name).is_file()
        },
        # A link to a file that is not kept becomes a copy of that file.
        links={
            name: str(target.relative_to(top))
            for path, name in names.items()
            if (target := origin.link(path))
            and target.is_relative_to(top)
            and (target in present or not (root / name).is_file())
        },
    )
