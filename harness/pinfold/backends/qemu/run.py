# SPDX-License-Identifier: MIT
"""Runs one guest on QEMU."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinfold.backends import common
from pinfold.backends.qemu import cpu, snapshot
from pinfold.backends.qemu.leak_log import read_leaks
from pinfold.boot.guest import Guest
from pinfold.boot.initramfs import AS_LINKED, file_system_of, write_initramfs, written
from pinfold.boot.simulator import Simulator
from pinfold.build.qemu import build_plugin, build_qemu
from pinfold.guest import borders, large_files, policy
from pinfold.results.channel import parse_channel
from pinfold.results.record import Record
from pinfold.results.trace import write_trace
from pinfold.spec.architecture import Architecture
from pinfold.spec.backend import Feature
from pinfold.support import processes

# Runs QEMU's command in a folder, and passes on each line that it prints.
Launch = Callable[[list[str], Path, Callable[[str], object]], processes.Finished]

CONSOLE = "file:kernel.log"


class StockQemu(Simulator):
    """QEMU as upstream has it."""

    # The plugin that holds the models.
    plugin: Path | None = None

    def __init__(self, architecture: Architecture) -> None:
        self.qemu = build_qemu(architecture, stock=True)

    def provenance(self) -> dict[str, Any]:
        qemu = {**self.qemu.tarball.provenance(), "build": self.qemu.folder.name}
        return {"qemu": qemu, "models": self.plugin and self.plugin.parent.name}

    def run(self, guest: Guest, logs: Path | None, trace: Path | None) -> Record:
        return run_guest(guest, logs, trace=trace)


class ModelledQemu(StockQemu):
    """QEMU with our patches, and with the models."""

    def __init__(self, architecture: Architecture) -> None:
        self.qemu = build_qemu(architecture, stock=False)
        self.plugin = build_plugin(self.qemu)

    def run(self, guest: Guest, logs: Path | None, trace: Path | None) -> Record:
        if trace or not snapshot.is_sharing():
            return run_guest(guest, logs, trace=trace)
        (system, settings), command = file_system_of(guest), _command(guest, None, copies=1)
        booted, said = snapshot.shared(command, system), list[str]()
        finished, outputs = booted.run(settings, said.append, guest.point.timeout)
        return record_of(guest, Ran(command, finished, said, outputs), logs)


def simulator_in(guest: Guest) -> StockQemu:
    assert isinstance(guest.simulator, StockQemu)
    return guest.simulator


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def _command(guest: Guest, other_plugin: str | None, **for_models: object) -> list[str]:
    """Return the command for a folder that holds the initramfs."""
    point, profile = guest.point, guest.point.profile
    architecture, simulator = profile.architecture, simulator_in(guest)
    clock = cpu.kernel_arguments(profile, timed=simulator.plugin is not None)
    options = [
        ("-cpu", cpu.cpu_option(point)),
        ("-smp", point.cores),
        ("-m", point.memory),
        ("-accel", "tcg,tb-size=64"),
        # The models give QEMU the point's own seed once the boot is over.
        ("-seed", AS_LINKED if simulator.plugin else point.seed),
        ("-rtc", "base=2000-01-01,clock=vm"),
        ("-display", "none"),
        ("-kernel", guest.kernel.folder / "image"),
        ("-initrd", "initramfs.cpio"),
        ("-append", " ".join([*clock, common.command_line(point), *guest.kernel_arguments])),
        ("-serial", CONSOLE),
        ("-serial", "file:channel"),
    ]
    if store := large_files.store_of(guest.files):
        options.append(("-fw_cfg", f"name={large_files.ITEM},file={_escaped(store)}"))
    if architecture.firmware:
        options.append(("-bios", architecture.firmware))
    # Under icount, stock QEMU does not boot two cores in useful time.
    if simulator.plugin or point.cores == 1:
        options.append(("-icount", "shift=0,sleep=off"))
    if simulator.plugin:
        values = {"report": snapshot.REPORT, "settings": snapshot.SETTINGS, **for_models}
        values["quantum"] = point.quantum
        if point.checker != "off":
            values |= {"leaks": "leaks.jsonl", "hunts": int(point.checker == "hunt")}
        if point.checker != "off" or "functions" in values:
            values["symbols"] = _escaped(guest.kernel.system_map)
        if point.between:
            values["borders"] = _escaped(guest.files[borders.PLACE])
        settings = [f"{name}={value}" for name, value in (values | profile.values()).items()]
        options.append(("-plugin", ",".join([f"file={_escaped(simulator.plugin)}", *settings])))
    if other_plugin:
        options.append(("-plugin", other_plugin))
    binary = str(simulator.qemu.binary(architecture))
    words = [str(word) for option in options for word in option]
    return [binary, *architecture.qemu_board, "-nodefaults", "-no-reboot", *words]


@dataclass(frozen=True)
class Ran:
    command: list[str]
    finished: processes.Finished
    # What the simulator printed, and the files that it wrote.
    said: list[str]
    outputs: dict[str, bytes]


def run_alone(
    guest: Guest,
    scratch: Path,
    other_plugin: str | None = None,
    launch: Launch | None = None,
    **for_models: object,
) -> Ran:
    """With a `launch` of its own, the caller attends to the guest, and no deadlock ends it."""
    if simulator_in(guest).plugin:
        system, settings = file_system_of(
            guest, tracing="trace" in for_models, attended=bool(launch)
        )
        written(system, scratch)
        (scratch / snapshot.SETTINGS).write_bytes(settings)
    else:
        write_initramfs(guest, scratch, attended=bool(launch))
    command, said = _command(guest, other_plugin, **for_models), list[str]()
    if launch:
        finished = launch(command, scratch, said.append)
    else:
        finished = processes.run(command, said.append, cwd=scratch, timeout=guest.point.timeout)
    outputs = {name: common.left_behind(scratch / name) for name in snapshot.OUTPUTS}
    return Ran(command, finished, said, outputs)


def run_guest(
    guest: Guest,
    logs: Path | None = None,
    *,
    other_plugin: str | None = None,
    trace: Path | None = None,
    launch: Launch | None = None,
) -> Record:
    """Writes the raw logs to `logs` and the driver's events to `trace`, if those are given."""
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        events = Path(folder, "trace.csv")
        tracing = {"trace": events.name} if trace else {}
        ran = run_alone(guest, Path(folder), other_plugin, launch, **tracing)
        if trace and events.exists():
            users = guest.point.users_policy
            write_trace(trace, guest.point, events, policy.identity(users) if users else None)
    return record_of(guest, ran, logs)


def record_of(guest: Guest, ran: Ran, logs: Path | None) -> Record:
    kernel_log, channel, leaks, report = (ran.outputs[name] for name in snapshot.OUTPUTS)
    transcript = parse_channel(channel)
    record = common.conclude(
        guest,
        ran.finished,
        transcript,
        kernel_log,
        # The report is complete before init tells of the program's end.
        report=json.loads(report) if report and transcript.wait_status is not None else None,
        expects_report=guest.point.offers(Feature.MODELS),
        simulator_error=common.failure(ran.finished, ran.said),
        leaks=read_leaks(leaks, guest, transcript),
        tag_name=guest.kernel.architecture.tag_name,
        domains=guest.point.effective().domains,
    )
    if guest.point.effective().checker == "hunt":
        # They would include the delays.
        record.regions = {}
    elif (names := guest.point.between) and record.regions and borders.REGION not in record.regions:
        record.warnings.append(f"the program never went from {names.replace(',', ' to ')}")
    if transcript.fewest_domains and not guest.point.domains:
        record.provenance.point["domains"] = transcript.fewest_domains
    if logs:
        common.keep_logs(record, logs, kernel_log, transcript, ran.command, ran.said)
    return record
