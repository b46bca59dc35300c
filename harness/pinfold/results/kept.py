# SPDX-License-Identifier: MIT
"""The files that a run brings back. They lie in the folder `kept`, beside its logs.

A list with their hashes says which files in that folder are pinfold's, and so may be replaced.
"""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pinfold.support.errors import InputError
from pinfold.support.hashes import file_hash

FOLDER, LIST = "kept", "kept.json"


def relative(path: str) -> str:
    """Return where a file of the guest goes in the folder. Whatever its name, that is inside."""
    return os.path.normpath(f"/{path.lstrip('/')}").lstrip("/")


def ours(logs: Path) -> list[Path]:
    """Return the kept files that are still as the run left them."""
    try:
        hashes = dict(json.loads((logs / LIST).read_text())["kept"])
    except (OSError, ValueError, LookupError, TypeError):
        return []
    folder = logs.resolve() / FOLDER
    files = {folder / relative(name): sha256 for name, sha256 in hashes.items()}
    # No link may lead out of the folder, or through it.
    plain = (file for file in files if file.is_file() and file.resolve() == file)
    return [
        logs / file.relative_to(folder.parent) for file in plain if file_hash(file) == files[file]
    ]


def check_replaceable(logs: Path, inputs: Iterable[Path], *, will_write: bool) -> None:
    """A run removes the kept files of the last one, and needs their folder if it keeps some."""
    known, folder = ours(logs), logs / FOLDER
    if read := {file.resolve() for file in known} & {each.resolve() for each in inputs if known}:
        raise InputError(f"{min(read)} is an input of this command. Choose another folder")
    present = [folder, *(folder.rglob("*") if folder.is_dir() else ())]
    others = [p for p in present if os.path.lexists(p) and (p.is_symlink() or not p.is_dir())]
    others += [logs / LIST] if os.path.lexists(logs / LIST) and not _is_list(logs / LIST) else []
    if will_write and (foreign := sorted(set(others) - set(known))):
        raise InputError(
            f"{foreign[0]} exists, and is not as a run left it. Move it, or choose another folder"
        )


def _is_list(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.read_bytes().startswith(b'{"kept":')


def remove(logs: Path) -> None:
    """Delete the kept files, and the folders that this empties."""
    for file in ours(logs):
        file.unlink()
        with suppress(OSError):
            for folder in file.relative_to(logs).parents[:-1]:
                (logs / folder).rmdir()
    if _is_list(logs / LIST):
        (logs / LIST).unlink()


def write(logs: Path, files: Mapping[str, bytes]) -> list[str]:
    """Take the place of the last run's files. Return a warning for each that cannot be written."""
    remove(logs)
    hashes, warnings = {}, []
    for path, data in files.items():
        file = logs / FOLDER / relative(path)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("xb") as opened:
                opened.write(data)
            hashes[relative(path)] = hashlib.sha256(data).hexdigest()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            warnings.append(f"{path} was not kept: {error.strerror}")
    if hashes:
        (logs / LIST).write_text(json.dumps({"kept": hashes, "format": 1}))
    return warnings


def copy(logs: Path, to: Path) -> None:
    for file in ours(logs):
        (place := to / file.relative_to(logs)).parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(place):
            shutil.copyfile(file, place)
    if _is_list(logs / LIST):
        shutil.copyfile(logs / LIST, to / LIST)


def are_whole(logs: Path, names: Iterable[str]) -> bool:
    """Return whether the folder still has all the files that a record names."""
    return len(ours(logs)) == len(list(names))
