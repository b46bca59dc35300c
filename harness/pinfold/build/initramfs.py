# SPDX-License-Identifier: MIT
"""The root file system of one run. guest-userland/init/init.c reads its /pinfold."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from pinfold.build import cpio, libsmv, mvee, policy
from pinfold.build.cpio import FOLDER, Entry
from pinfold.build.filesystem import IMAGE, FileSystem, unpacked
from pinfold.build.guest import Guest
from pinfold.build.image import SEARCH_PATH
from pinfold.build.kernel import Kernel
from pinfold.build.linking import OWN_LIBRARIES
from pinfold.build.module import DRIVER
from pinfold.build.standard_files import add_standard_files
from pinfold.spec.point import Point

_FOLDERS = ["dev", "etc", "lib", "pinfold", "proc", "sys", "tmp"]


def _driver_parameters(point: Point, tracing: bool) -> str:
    name = policy.USERS if point.users_policy else point.policy
    return (
        f"policy={name} domains={point.domain_count} flush={point.flush} open={point.open} "
        f"seed={point.seed} trace={tracing:d}"
    )


def _environment(guest: Guest) -> list[str]:
    point = guest.point
    environment = ["HOME=/tmp", f"PINFOLD_SEED={point.seed}"]
    environment += libsmv.environment(point)
    if (preload := f"lib/{libsmv.PRELOAD}") in guest.own_files:
        environment.append(f"LD_PRELOAD=/{preload}")
    if any(place.startswith(f"{OWN_LIBRARIES}/") for place in guest.files):
        environment.append(f"LD_LIBRARY_PATH=/{OWN_LIBRARIES}")
    if IMAGE in guest.files:
        environment.append(f"PATH={SEARCH_PATH}")
    return environment


def _add_monitor(
    guest: Guest, system: FileSystem, arguments: list[str], environment: list[str]
) -> None:
    """It takes the place of the program that init starts, unless that one starts it."""
    command = mvee.command(guest.point, has_sites=mvee.SITES in guest.files)
    if mvee.is_launcher(cpio.contents(guest.files["program"])):
        environment.append(f"PINFOLD_MONITOR={' '.join(command)}")
        return
    if arguments[0] == "/program":
        system.put("pinfold/program", system.entries["program"])
        arguments[0] = "/pinfold/program"
    system.put("program", Entry.link(command[0]))
    arguments[:0] = command


def write_initramfs(
    guest: Guest, scratch: Path, *, tracing: bool = False, attended: bool = False
) -> Path:
    point = guest.point
    parameters = _driver_parameters(point, tracing)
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
    arguments, environment = [name, *point.args], _environment(guest)
    if point.monitored:
        _add_monitor(guest, system, arguments, environment)
    settings = {
        "arguments": arguments,
        "environment": environment,
        "seed": [str(point.seed)],
        "attended": [f"{attended:d}"],
        # For libsmv to add to.
        "private": [],
        "modules": [
            word for name in guest.modules for word in (name, parameters if name == DRIVER else "")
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


def write_archive(
    kernel: Kernel, files: Mapping[str, Path], scratch: Path, empty_folders: Iterable[str] = ()
) -> Path:
    """Of these files alone, with none of init's settings. Every kernel reads the same format."""
    return _written(_file_system(files, empty_folders), scratch)
