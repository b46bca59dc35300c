# SPDX-License-Identifier: MIT
"""Runs one guest on gem5.

A kernel boots once. Every point with that kernel, and as many cores and as much memory, goes on
from that checkpoint with its own initramfs put in.
"""

import json
import math
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pinfold.backends import common
from pinfold.backends.gem5 import marks
from pinfold.backends.gem5.trace import Observer
from pinfold.boot.guest import Guest
from pinfold.boot.initramfs import write_archive, write_initramfs
from pinfold.boot.simulator import Simulator
from pinfold.build import cache, gem5
from pinfold.build.gem5 import build_firmware, find_gem5
from pinfold.guest.userland import Userland
from pinfold.results.channel import parse_channel
from pinfold.results.record import Record
from pinfold.spec.architecture import ARM, Architecture
from pinfold.spec.point import Point
from pinfold.support import console, processes
from pinfold.support.sources import source

# As many as its GICv2 has interfaces.
MAX_CORES = 8
_CONSOLE, _CHANNEL = "system.devices.console.device", "system.devices.channel.device"
# Of the checkpoint's memories, the one that gem5-configs/board.py keeps for the initramfs.
_INITRAMFS_STORE = "system.physmem.store2.pmem"
# It begins with the archive of gem5-configs/unpack.c. Its size is rounded up, so that programs of
# about one size share a checkpoint.
_UNPACKER_BYTES, _ROOM_UNIT_BYTES = 1 << 20, 4 << 20
# The scripts that shape a checkpoint. The rest only time what follows it.
_BOOT_SCRIPTS = ["board.py", "boot.py", "device_tree.py", "settings.py"]
_SWITCHED_OFF = "m5_exit instruction encountered"
# The scripts are given these constants of a profile and no others, so no other can change a run.
_CONSTANTS = {
    "core": "clock_mhz issue_width window scheduler memory_ports store_ports misses prefetch_depth "
    "predictor_entries history_bits return_entries",
    **dict.fromkeys(["micro_itlb", "micro_dtlb", "main_tlb"], "entries"),
    "l1i": "bytes ways lru line_bytes",
    **dict.fromkeys(["l1d", "l2"], "bytes ways lru"),
    "latency": "load multiply divide floating floating_multiply floating_divide vector",
    "cycles": "multiply divide floating floating_divide misprediction rights_write context_write "
    "invalidate_local invalidate_broadcast l2 memory memory_transfer device",
}


@dataclass(frozen=True)
class _Simulation:
    command: list[str]
    finished: processes.Finished
    observer: Observer
    kernel_log: bytes
    channel: bytes


class _BootError(Exception):
    def __init__(self, simulation: _Simulation) -> None:
        self.simulation = simulation


def _simulate(guest: Guest, script: str, settings: dict[str, Any], folder: Path) -> _Simulation:
    (folder / "settings.json").write_text(json.dumps(settings))
    options = ["--quiet", "--outdir=.", "--listener-mode=off", "--dump-config=", "--json-config="]
    options += ["--dot-config=", "--stats-file=/dev/null"]
    command = [str(find_gem5().binary), *options, str(source("gem5-configs") / script)]
    observer = Observer(guest.point.cores)

    def on_line(line: str) -> object:
        observer.feed(line)
        return processes.STOP if observer.is_derailed else None

    finished = processes.run(
        command,
        on_line,
        cwd=folder,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        timeout=guest.point.timeout,
    )
    console_and_channel = (common.left_behind(folder / name) for name in (_CONSOLE, _CHANNEL))
    return _Simulation(command, finished, observer, *console_and_channel)


def _boot_settings(guest: Guest, initramfs: Path) -> dict[str, Any]:
    units = math.ceil((_UNPACKER_BYTES + initramfs.stat().st_size) / _ROOM_UNIT_BYTES)
    unpack = f"retain_initrd rdinit=/unpack -- {_UNPACKER_BYTES}"
    return {
        "cores": guest.point.cores,
        "memory_bytes": int(guest.point.memory[:-1]) << 20,
        "initramfs_bytes": units * _ROOM_UNIT_BYTES,
        "command_line": f"{common.command_line(guest.point)} {unpack}",
    }


def _booted(guest: Guest, boot: dict[str, Any]) -> Path:
    """A folder with the checkpoint, the kernel's log so far, and what gem5 booted."""
    firmware = build_firmware()
    unpacker = Userland(ARM).own_program([source("gem5-configs/unpack.c")])

    def build(folder: Path) -> None:
        marks.plant(guest.kernel.folder / "vmlinux", folder / "vmlinux", kernel=True)
        shutil.copy(firmware, folder)
        archive = write_archive({"unpack": unpacker}, folder)
        archive.write_bytes(_padded(archive.read_bytes(), boot["initramfs_bytes"]))
        with console.progress(f"Booting gem5 with cores={boot['cores']}, for a checkpoint"):
            simulation = _simulate(guest, "boot.py", {"boot": boot}, folder)
            if simulation.observer.ended != "checkpoint":
                raise _BootError(simulation)

    scripts = [source("gem5-configs") / name for name in _BOOT_SCRIPTS]
    inputs = [guest.kernel.key, firmware, unpacker, *scripts, Path(marks.__file__)]
    return cache.artefact("checkpoint", cache.digest(find_gem5().sha256, boot, *inputs), build)


def _padded(archive: bytes, size: int) -> bytes:
    """Linux skips a cpio entry that has no name at once, but zeros one by one."""
    fields = [0] * 6 + [size - len(archive) - 512] + [0] * 6
    header = "070701" + "".join(f"{each:08x}" for each in fields)
    return (archive + header.encode()).ljust(size, b"\0")


def run_settings(point: Point) -> dict[str, Any]:
    """Return what the scripts are told about a run, besides its checkpoint."""
    values = point.profile.values()
    names = [f"{table}.{key}" for table, keys in _CONSTANTS.items() for key in keys.split()]
    profile = {name: values[name] for name in names}
    return {"cpu_model": point.cpu_model, "seed": point.seed, "profile": profile}


def inputs_digest(guest: Guest) -> str:
    """Return a hash of all that gem5 reads in a run of this guest, and of nothing else."""
    with tempfile.TemporaryDirectory(prefix="pinfold-") as scratch:
        initramfs = write_initramfs(guest, Path(scratch))
        settings = _boot_settings(guest, initramfs), run_settings(guest.point)
        files = guest.kernel.folder / "vmlinux", initramfs, Path(marks.__file__)
        return cache.digest(find_gem5().provenance(), *settings, *files)


def _restored(guest: Guest, scratch: Path) -> _Simulation:
    planted = {
        name: marks.plant(path, scratch / f"planted{index}", kernel=name in guest.modules)
        for index, (name, path) in enumerate(guest.files.items())
    }
    initramfs = write_initramfs(replace(guest, files=planted), scratch)
    boot = _boot_settings(guest, initramfs)
    booted = _booted(guest, boot)

    for name in ("vmlinux", "boot.elf"):
        (scratch / name).symlink_to(booted / name)
    checkpoint = scratch / "checkpoint"
    checkpoint.mkdir()
    for path in (booted / checkpoint.name).iterdir():
        if path.name != _INITRAMFS_STORE:
            (checkpoint / path.name).symlink_to(path)
    (checkpoint / _INITRAMFS_STORE).write_bytes(bytes(_UNPACKER_BYTES) + initramfs.read_bytes())

    simulation = _simulate(guest, "run.py", {"boot": boot, **run_settings(guest.point)}, scratch)
    return replace(simulation, kernel_log=(booted / _CONSOLE).read_bytes() + simulation.kernel_log)


def simulator_error(observer: Observer, finished: processes.Finished) -> str | None:
    """gem5 exits with status 0 at a tick limit too, so only the guest's own reset is an end."""
    if observer.is_derailed:
        return (
            "gem5 24.0 took `vldr s15` for a branch, and so crashed the guest's kernel. Compile "
            "the program with -ffixed-s15, or try another --seed"
        )
    if finished.timed_out or (observer.ended == _SWITCHED_OFF and not finished.status):
        return None
    if observer.ended and not finished.status:
        return f"it stopped before the guest did: {observer.ended}"
    causes = [
        line for line in observer.said if re.search(r"\b(panic|fatal): |Error: |Assert", line)
    ]
    return common.failure(finished, causes[:1] or observer.said) or "it stopped and gave no cause"


class Gem5(Simulator):
    def __init__(self, architecture: Architecture) -> None:
        self._provenance = find_gem5().provenance()

    @staticmethod
    def why_unsupported(point: Point) -> str | None:
        if point.kernel_image:
            return "gem5 boots a vmlinux, and not a compressed image. Use --kernel-tree"
        if point.checker == "hunt":
            return "gem5 has no checker, and so cannot hunt. Use --backend qemu"
        if point.cores > MAX_CORES:
            return f"gem5's board has at most {MAX_CORES} cores, not {point.cores}"
        if point.mitigations_in_use != "off":
            return (
                "Linux chooses mitigations by a core's identity, which gem5 lacks. "
                "Use --backend qemu"
            )
        if not gem5.named():
            return f"there is no gem5. Set {gem5.VARIABLE} to {gem5.NEEDED}"
        return None

    def provenance(self) -> dict[str, Any]:
        return {"gem5": self._provenance, "models": None}

    def run(self, guest: Guest, logs: Path | None, trace: Path | None) -> Record:
        with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
            try:
                done = _restored(guest, Path(folder))
            except _BootError as error:
                done = error.simulation

        transcript = parse_channel(done.channel)
        record = common.conclude(
            guest,
            done.finished,
            transcript,
            done.kernel_log,
            report=done.observer.report,
            expects_report=True,
            simulator_error=simulator_error(done.observer, done.finished),
        )
        if logs:
            said = done.observer.said
            common.keep_logs(record, logs, done.kernel_log, transcript, done.command, said)
        return record
