# SPDX-License-Identifier: MIT
"""The root file system of one run. guest-userland/init reads its /pinfold."""

import os
import random
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pinfold.boot.guest import Guest
from pinfold.guest import cpio, large_files
from pinfold.guest.cpio import Entry
from pinfold.guest.filesystem import IMAGE, FileSystem
from pinfold.guest.image import SEARCH_PATH
from pinfold.guest.inputs import STDIN
from pinfold.guest.linking import OWN_LIBRARIES
from pinfold.guest.program import CLIENT
from pinfold.guest.standard_files import add_standard_files
from pinfold.mechanisms.mechanism import BootPlan
from pinfold.mechanisms.table import MECHANISMS
from pinfold.spec.paths import IN_IMAGE
from pinfold.support.errors import InputError

_FOLDERS = ["dev", "etc", "lib", "pinfold", "proc", "sys", "tmp"]
# As in models/hw/placement.h: with this seed, nothing is moved.
AS_LINKED = 1
_TICK_NS, _PAGE_BYTES = 10_000_000, 4096
# Settings are padded to a multiple of this, so that most points can share a boot.
_SETTINGS_BYTES = 4 * _PAGE_BYTES
# The user's value replaces pinfold's for the first of these, and is joined with it for the second.
_DEFAULTS, _PATHS = ("HOME", "PATH"), ("LD_LIBRARY_PATH", "LD_PRELOAD")


def _environment(guest: Guest) -> list[str]:
    point = guest.point
    environment = ["HOME=/tmp", f"PINFOLD_SEED={point.seed}"]
    if any(place.startswith(f"{OWN_LIBRARIES}/") for place in guest.files):
        environment.append(f"LD_LIBRARY_PATH=/{OWN_LIBRARIES}")
    if IMAGE in guest.files:
        environment.append(f"PATH={SEARCH_PATH}")
    return environment


def _with_users(environment: Iterable[str], users: Iterable[tuple[str, str]]) -> list[str]:
    merged = dict(each.partition("=")[::2] for each in environment)
    for name, value in users:
        if name in merged and name not in (*_DEFAULTS, *_PATHS):
            raise InputError(f"env: pinfold sets {name} by the point's options. Leave it out")
        own = merged.get(name) if name in _PATHS else None
        merged[name] = ":".join(filter(None, (value, own)))
    return [f"{name}={value}" for name, value in merged.items()]


def _client(guest: Guest) -> list[object]:
    """Return its part of the settings. What is preloaded into the server is not preloaded here."""
    point = guest.point
    if not point.client:
        return [0, 0, "", 0, 0]
    is_in_image = point.client.startswith(IN_IMAGE)
    file = point.client.removeprefix(IN_IMAGE) if is_in_image else f"/{CLIENT}"
    users = [each for each in point.env if each[0] != "LD_PRELOAD"]
    lists = _counted([file, *point.client_args], _with_users(_environment(guest), users))
    return [*lists, file, point.client_core_count, point.port or 0]


def _counted(*lists: Sequence[str]) -> list[object]:
    return [word for each in lists for word in (len(each), *each)]


def _settings(guest: Guest, plan: BootPlan, mounts: Sequence[str]) -> bytes:
    """Return what guest-userland/init/settings.c reads."""
    seed, phase, environment = guest.point.seed, 0, plan.environment
    if seed != AS_LINKED:
        draw = random.Random(seed).random
        phase = int(draw() * _TICK_NS)
        # The environment lies above the stack, and so moves it.
        environment = [*environment, "PINFOLD_PADDING=" + "." * int(draw() * _PAGE_BYTES)]
    modules = [word for name in guest.modules for word in (name, plan.parameters.get(name, ""))]
    words = [
        *(seed, phase, *_counted(modules, plan.arguments, environment)),
        f"/{STDIN}" if STDIN in guest.files else "/dev/null",
        *_counted(mounts, guest.point.keep),
        *_client(guest),
    ]
    data = b"".join(os.fsencode(str(word)) + b"\0" for word in words)
    return data + bytes(-len(data) % _SETTINGS_BYTES)


def boot_plan(guest: Guest, *, tracing: bool = False) -> BootPlan:
    """Return the guest's files, and how its program is to be started."""
    point = guest.point.effective()
    system = FileSystem.of_files(guest.files, _FOLDERS)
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
    plan.environment = _with_users(plan.environment, point.env)
    return plan


def file_system_of(
    guest: Guest, *, tracing: bool = False, attended: bool = False
) -> tuple[FileSystem, bytes]:
    """Return the files and init's settings. The file of those is there, but holds only zeros."""
    plan = boot_plan(guest, tracing=tracing)
    system = plan.system
    settings = _settings(guest, plan, large_files.take_out(system, guest.files))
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


def written(system: FileSystem, scratch: Path) -> Path:
    cpio.write(scratch / "initramfs.cpio", system.entries)
    return scratch / "initramfs.cpio"


def write_archive(files: Mapping[str, Path], scratch: Path, folders: Iterable[str] = ()) -> Path:
    """Write an archive of these files and empty folders alone, with none of init's settings."""
    return written(FileSystem.of_files(files, folders), scratch)
