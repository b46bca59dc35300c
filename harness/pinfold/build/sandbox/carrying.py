# SPDX-License-Identifier: MIT
"""Carries what one step of a build made into the sandbox of the next."""

import json
import os
import time
from pathlib import Path

from pinfold.build.sandbox import Sandbox

_INDEX = "index.json"


def _scratch(box: Sandbox) -> tuple[bytes, bytes]:
    """Return the folder that holds the sandbox, and a stand-in. Even binary files name it."""
    own = bytes(box.private.parent)
    return own, b"/pinfold-sandbox".ljust(len(own), b"@")


def save(box: Sandbox, into: Path) -> None:
    """Keep the files, folders and links that the build made in its folder."""
    walked = (
        Path(top, name) for top, folders, names in os.walk(box.work) for name in folders + names
    )
    made = [each for each in walked if box.made(each) and not box.is_stand_in(each)]
    index: list[tuple[str, str]] = []
    for path in sorted(made, key=lambda each: each.lstat().st_mtime_ns):
        kind = "link" if path.is_symlink() else "folder" if path.is_dir() else "file"
        if kind != "folder":
            data = os.readlink(bytes(path)) if kind == "link" else path.read_bytes()
            (into / str(len(index))).write_bytes(data.replace(*_scratch(box)))
        index.append((str(path.relative_to(box.work)), kind))
    (into / _INDEX).write_text(json.dumps(index))


def restore(box: Sandbox, saved: Path) -> set[Path]:
    """Return the files. They are newer than the user's, and keep their order of age."""
    restored, now = set(), time.time_ns() - 10**8
    own, stand_in = _scratch(box)
    for number, (name, kind) in enumerate(json.loads((saved / _INDEX).read_text())):
        place = box.place(Path(name))
        (place if kind == "folder" else place.parent).mkdir(parents=True, exist_ok=True)
        if kind == "folder":
            continue
        data = (saved / str(number)).read_bytes().replace(stand_in, own)
        place.unlink(missing_ok=True)
        if kind == "link":
            place.symlink_to(os.fsdecode(data))
        else:
            place.write_bytes(data)
            place.chmod(0o755)
            os.utime(place, ns=(now + number, now + number))
        restored.add(place)
    return restored
