# SPDX-License-Identifier: MIT
"""Runs one guest on QEMU."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pinfold.backends import common
from pinfold.backends.qemu import cpu
from pinfold.backends.qemu.leak_log import read_leaks
from pinfold.boot.guest import Guest
from pinfold.boot.initramfs import write_initramfs
from pinfold.boot.simulator import Simulator
from pinfold.build.qemu import build_plugin, build_qemu
from pinfold.guest import policy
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


def simulator_in(guest: Guest) -> StockQemu:
    assert isinstance(guest.simulator, StockQemu)
    return guest.simulator


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def _command(guest: Guest, initramfs: Path, other_plugin: str | None, tracing: bool) -> list[str]:
    point, profile = guest.point, guest.point.profile
    architecture, simulator = profile.architecture, simulator_in(guest)
    clock = cpu.kernel_arguments(profile, timed=simulator.plugin is not None)
    options = [
        ("-cpu", cpu.cpu_option(point)),
        ("-smp", point.cores),
        ("-m", point.memory),
        ("-accel", "tcg,tb-size=64"),
        ("-seed", point.seed),
        ("-rtc", "base=2000-01-01,clock=vm"),
        ("-display", "none"),
        ("-kernel", guest.kernel.folder / "image"),
        ("-initrd", initramfs),
        ("-append", " ".join([*clock, common.command_line(point), *guest.kernel_arguments])),
        ("-serial", CONSOLE),
        ("-serial", "file:channel"),
    ]
    if architecture.firmware:
        options.append(("-bios", architecture.firmware))
    # Under icount, stock QEMU does not boot two cores in useful time.
    if simulator.plugin or point.cores == 1:
        options.append(("-icount", "shift=0,sleep=off"))
    if simulator.plugin:
        values = {"report": "report.json", "seed": point.seed, "quantum": point.quantum}
        if point.checker != "off":
            values["leaks"] = "leaks.jsonl"
            values["symbols"] = _escaped(guest.kernel.system_map)
            values["hunts"] = int(point.checker == "hunt")
        if tracing:
            values["trace"] = "trace.csv"
        settings = [f"{name}={value}" for name, value in (values | profile.values()).items()]
        options.append(("-plugin", ",".join([f"file={_escaped(simulator.plugin)}", *settings])))
    if other_plugin:
        options.append(("-plugin", other_plugin))
    binary = str(simulator.qemu.binary(architecture))
    words = [str(word) for option in options for word in option]
    return [binary, *architecture.qemu_board, "-nodefaults", "-no-reboot", *words]


def run_guest(
    guest: Guest,
    logs: Path | None = None,
    *,
    other_plugin: str | None = None,
    trace: Path | None = None,
    launch: Launch | None = None,
) -> Record:
    """Writes the raw logs to `logs` and the driver's events to `trace`, if those are given.

    With a `launch` of its own, the caller attends to the guest, so a deadlock does not end it.
    """
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        scratch = Path(folder)
        initramfs = write_initramfs(guest, scratch, tracing=bool(trace), attended=bool(launch))
        command = _command(guest, initramfs, other_plugin, tracing=bool(trace))
        said: list[str] = []
        finished = (
            launch(command, scratch, said.append)
            if launch
            else processes.run(command, said.append, cwd=scratch, timeout=guest.point.timeout)
        )
        kernel_log, channel, report, leaks = (
            common.left_behind(scratch / name)
            for name in ("kernel.log", "channel", "report.json", "leaks.jsonl")
        )
        if trace and (scratch / "trace.csv").exists():
            users = guest.point.users_policy
            identity = policy.identity(users) if users else None
            write_trace(trace, guest.point, scratch / "trace.csv", identity)

    transcript = parse_channel(channel)
    own = {
        # The report is complete before init tells of the program's end.
        "report": json.loads(report) if report and transcript.wait_status is not None else None,
        "expects_report": guest.point.offers(Feature.MODELS),
        "simulator_error": common.failure(finished, said),
        "leaks": read_leaks(leaks, guest, transcript),
        "tag_name": guest.kernel.architecture.tag_name,
        "domains": guest.point.effective().domains,
    }
    record = common.conclude(guest, finished, transcript, kernel_log, **own)
    if guest.point.effective().checker == "hunt":
        # They would include the delays.
        record.regions = {}
    if transcript.fewest_domains and not guest.point.domains:
        record.provenance.point["domains"] = transcript.fewest_domains
    if logs:
        record.logs = common.keep_logs(logs, kernel_log, transcript, command, said)
    return record
