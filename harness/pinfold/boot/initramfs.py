# SPDX-License-Identifier: MIT
"""The root file system of one run. guest-userland/init reads its /pinfold."""

import os
import random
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
# As in models/hw/placement.h: with this seed, nothing is moved.
AS_LINKED = 1
_TICK_NS, _PAGE_BYTES = 10_000_000, 4096
# Settings are padded to a multiple of this, so that most points can share a boot.
_SETTINGS_BYTES = 4 * _PAGE_BYTES


def _environment(guest: Guest) -> list[str]:
    point = guest.point
    environment = ["HOME=/tmp", f"PINFOLD_SEED={point.seed}"]
    if any(place.startswith(f"{OWN_LIBRARIES}/") for place in guest.files):
        environment.append(f"LD_LIBRARY_PATH=/{OWN_LIBRARIES}")
    if IMAGE in guest.files:
        environment.append(f"PATH={SEARCH_PATH}")
    return environment


def _settings(guest: Guest, plan: BootPlan) -> bytes:
    """Return what guest-userland/init/settings.c reads."""
    seed, phase, environment = guest.point.seed, 0, plan.environment
    if seed != AS_LINKED:
        draw = random.Random(seed).random
        phase = int(draw() * _TICK_NS)
        # The environment lies above the stack, and so moves it.
        environment = [*environment, "PINFOLD_PADDING=" + "." * int(draw() * _PAGE_BYTES)]
    modules = [word for name in guest.modules for word in (name, plan.parameters.get(name, ""))]
    lists = (modules, plan.arguments, environment)
    words = [seed, phase, *(word for each in lists for word in (len(each), *each))]
    data = b"".join(os.fsencode(str(word)) + b"\0" for word in words)
    return data + bytes(-len(data) % _SETTINGS_BYTES)


def boot_plan(guest: Guest, *, tracing: bool = False) -> BootPlan:
    """Return the guest's files, and how its program is to be started."""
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
    return plan


def file_system_of(
    guest: Guest, *, tracing: bool = False, attended: bool = False
) -> tuple[FileSystem, bytes]:
    """Return the files and init's settings. The file of those is there, but holds only zeros."""
    plan = boot_plan(guest, tracing=tracing)
    system, settings = plan.system, _settings(guest, plan)
    system.put("pinfold/settings", Entry.file(bytes(len(settings))))
    system.put("pinfold/attended", Entry.file(b"%d" % attended))
    # For libsmv to add to.
    system.put("pinfold/private", Entry.file(b"", 0o777))
    return system, settings


def write_initramfs(guest: Guest, scratch: Path, *, attended: bool = False) -> Path:
    """Write it with the settings inside, for a simulator that cannot hand them over."""
    system, settings = file_system_of(guest, attended=attended)
    system.put("pinfold/settings", Entry.file(settings))
    return written(system, scratch)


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


def written(system: FileSystem, scratch: Path) -> Path:
    cpio.write(scratch / "initramfs.cpio", system.entries)
    return scratch / "initramfs.cpio"


def write_archive(files: Mapping[str, Path], scratch: Path, folders: Iterable[str] = ()) -> Path:
    """Write an archive of these files and empty folders alone, with none of init's settings."""
    return written(_file_system(files, folders), scratch)
