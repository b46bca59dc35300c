# SPDX-License-Identifier: MIT
"""Runs one guest on QEMU."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from pinfold import processes
from pinfold.backends import common, illegal_instruction, monitor, qemu_cpu
from pinfold.backends.channel import parse_channel
from pinfold.backends.judge import Evidence, judge
from pinfold.backends.leak_log import read_leaks
from pinfold.build import policy
from pinfold.build.guest import Guest
from pinfold.build.initramfs import write_initramfs
from pinfold.record import Record
from pinfold.spec.trace import write_trace

# Runs QEMU's command in a folder, and passes on each line that it prints.
Launch = Callable[[list[str], Path, Callable[[str], object]], processes.Finished]

CONSOLE = "file:kernel.log"


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def _command(guest: Guest, initramfs: Path, other_plugin: str | None, tracing: bool) -> list[str]:
    point, profile = guest.point, guest.point.profile
    architecture = profile.architecture
    clock = qemu_cpu.kernel_arguments(profile, timed=guest.plugin is not None)
    options = [
        ("-cpu", qemu_cpu.cpu_option(point)),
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
    if guest.plugin or point.cores == 1:
        options.append(("-icount", "shift=0,sleep=off"))
    if guest.plugin:
        values = {"report": "report.json", "seed": point.seed, "quantum": point.quantum}
        if point.checker != "off":
            values["leaks"] = "leaks.jsonl"
            values["symbols"] = _escaped(guest.kernel.system_map)
            values["hunts"] = int(point.checker == "hunt")
        if tracing:
            values["trace"] = "trace.csv"
        settings = [f"{name}={value}" for name, value in (values | profile.values()).items()]
        options.append(("-plugin", ",".join([f"file={_escaped(guest.plugin)}", *settings])))
    if other_plugin:
        options.append(("-plugin", other_plugin))
    assert guest.qemu
    binary = str(guest.qemu.binary(architecture))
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
    record = judge(
        Evidence(
            cores=guest.point.cores,
            transcript=transcript,
            kernel_log=kernel_log.decode(errors="replace"),
            # The report is complete before init tells of the program's end.
            report=json.loads(report) if report and transcript.wait_status is not None else None,
            expects_report=guest.plugin is not None,
            timed_out_after=guest.point.timeout if finished.timed_out else None,
            simulator_error=common.failure(finished, said),
            leaks=read_leaks(leaks, guest, transcript),
            tag_name=guest.kernel.architecture.tag_name,
            domains=guest.point.domains,
            illegal_instructions=illegal_instruction.describe_all(transcript, guest),
        )
    )
    if guest.plugin and guest.point.checker == "hunt":
        # They would include the delays.
        record.regions = {}
    if guest.point.monitored:
        monitor.add_findings(record, transcript.monitor_log, guest.files["program"])
    common.add_provenance(record, guest, finished)
    if transcript.fewest_domains and not guest.point.domains:
        record.provenance["point"]["domains"] = transcript.fewest_domains
    if logs:
        record.logs = common.keep_logs(logs, kernel_log, transcript, command, said)
    return record
