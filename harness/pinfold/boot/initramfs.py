# SPDX-License-Identifier: MIT
"""The root file system of one run. guest-userland/init/init.c reads its /pinfold."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from pinfold.boot.guest import Guest
from pinfold.guest import cpio
from pinfold.guest.cpio import FOLDER, Entry
from pinfold.guest.filesystem import IMAGE, FileSystem, unpacked
from pinfold.guest.image import SEARCH_PATH
from pinfold.guest.linking import OWN_LIBRARIES
from pinfold.guest.standard_files import add_standard_files
from pinfold.mechanisms.mechanism import BootPlan
from pinfold.mechanisms.table import MECHANISMS

_FOLDERS = ["dev", "etc", "lib", "pinfold", "proc", "sys", "tmp"]


def _environment(guest: Guest) -> list[str]:
    point = guest.point
    environment = ["HOME=/tmp", f"PINFOLD_SEED={point.seed}"]
    if any(place.startswith(f"{OWN_LIBRARIES}/") for place in guest.files):
        environment.append(f"LD_LIBRARY_PATH=/{OWN_LIBRARIES}")
    if IMAGE in guest.files:
        environment.append(f"PATH={SEARCH_PATH}")
    return environment


def write_initramfs(
    guest: Guest, scratch: Path, *, tracing: bool = False, attended: bool = False
) -> Path:
    point = guest.point.effective()
    system = _file_system(guest.files, _FOLDERS)
    add_standard_files(system)

    name = "/program"
    # Unless the caller has put another program in its place.
    if path := point.image_program:
        original = system.find(path)
        if original and original.data == system.entries["program"].data:
            # BusyBox goes by the name that it is called, and a loader by the file's own folder.
            name = path
            system.put("program", Entry.link(path))
    plan = BootPlan(system, guest.own_files, [name, *point.args], _environment(guest), tracing)
    for mechanism in MECHANISMS:
        mechanism.prepare(point, plan)
    settings = {
        "arguments": plan.arguments,
        "environment": plan.environment,
        "seed": [str(point.seed)],
        "attended": [f"{attended:d}"],
        # For libsmv to add to.
        "private": [],
        "modules": [
            word for name in guest.modules for word in (name, plan.parameters.get(name, ""))
        ],
    }
    for setting, strings in settings.items():
        data = b"".join(os.fsencode(text) + b"\0" for text in strings)
        system.put(f"pinfold/{setting}", Entry.file(data, 0o777 if setting == "private" else 0o755))
    return _written(system, scratch)


def _file_system(files: Mapping[str, Path], empty_folders: Iterable[str]) -> FileSystem:
    """The root image, if there is one, with the other files over it."""
    system = FileSystem.of_image(files[IMAGE]) if IMAGE in files else FileSystem()
    folders = {*empty_folders, *(str(each) for name in files for each in Path(name).parents[:-1])}
    for folder in sorted(folders):
        if folder.partition("/")[0] != "lib64":  # It may be a link.
            system.put(folder, FOLDER)
    if "lib" in folders and IMAGE not in files:
        # Where an x86-64 executable looks for its loader.
        system.put("lib64", Entry.link("lib"))
    for place, path in files.items():
        for name, entry in unpacked(place, path) if place != IMAGE else ():
            system.put(name, entry)
    return system


def _written(system: FileSystem, scratch: Path) -> Path:
    cpio.write(scratch / "initramfs.cpio", system.entries)
    return scratch / "initramfs.cpio"


def write_archive(files: Mapping[str, Path], scratch: Path, folders: Iterable[str] = ()) -> Path:
    """Write an archive of these files and empty folders alone, with none of init's settings."""
    return _written(_file_system(files, folders), scratch)
