# SPDX-License-Identifier: MIT
"""Multi-variant execution: copies of a program that run side by side, under a monitor."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from pinfold.build import cache, elf, monitor
from pinfold.guest import cpio
from pinfold.guest.inputs import snapshot_of
from pinfold.guest.program import is_compiled_here
from pinfold.guest.userland import Userland
from pinfold.mechanisms.mechanism import BootPlan, Files, Mechanism
from pinfold.results.channel import Transcript
from pinfold.results.record import Record, Verdict
from pinfold.spec import baseline
from pinfold.spec.accesses import PROGRAM, Accesses, parse_log, read_accesses
from pinfold.spec.architecture import X86
from pinfold.spec.point import Point
from pinfold.support.console import printable
from pinfold.support.errors import InputError

# Places in the guest.
_MONITOR, _AGENT, _SITES = (f"pinfold/{name}" for name in (monitor.MONITOR, monitor.AGENT, "sites"))
# Init sends it to the host.
_LOG = "/pinfold/monitor.log"
# mvee.h puts this section in a program that calls mvee_exec().
_LAUNCHER = ".mvee_launcher"
# By the monitor's word for it: its exit status, as in monitor.h, and our verdict.
_STOPS = {
    "divergence": (121, Verdict.FAIL),
    "refused": (122, Verdict.UNSUPPORTED),
    "error": (123, Verdict.ERROR),
}
# The monitor sets these, in environment.c. A baseline must have the same allocators.
ENVIRONMENT = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
    "PYTHONMALLOC": "malloc",
    "PYTHONDONTWRITEBYTECODE": "1",
}
_STOPPED = re.compile(rf"mvee: (({'|'.join(_STOPS)}): .*)\n")
_FIXED = re.compile(r"mvee: fixed (.*)\n")


def _profile(point: Point) -> Accesses:
    return read_accesses(Path(point.access_profile)) if point.access_profile else Accesses()


def _has_agent(point: Point) -> bool:
    return point.monitored and point.handling != "fault"


def _command(point: Point, *, has_sites: bool) -> list[str]:
    """The words before the program."""
    options = {
        "variants": point.variants,
        "monitoring": point.monitoring,
        "handling": point.handling,
        "shadow": point.shadow,
        "read-ahead": point.read_ahead,
        "patching": point.patching,
        "log": _LOG,
        **({"access-profile": f"/{_SITES}"} if has_sites else {}),
    }
    return [f"/{_MONITOR}", *(f"--{name}={value}" for name, value in options.items())]


def is_launcher(program: bytes | memoryview) -> bool:
    """Whether it stays outside, and starts the monitor itself."""
    return bool(elf.machine(program)) and ELFFile(io.BytesIO(program)).has_section(_LAUNCHER)


def _check_program(point: Point, program: Path) -> None:
    """Refuses before a boot a program that cannot be given the agent that it needs."""
    data = program.read_bytes()
    if not elf.machine(data) or is_launcher(data):
        return
    needs_agent = point.handling != "fault" or point.monitoring == "relaxed"
    if needs_agent and not elf.Elf.parse(data).loader:
        raise InputError(
            f"{point.workload} is static, so the agent cannot be loaded into it. Link it "
            "dynamically, or use the handling fault and the monitoring lockstep"
        )


def add_lines(accesses: Accesses, program: Path) -> None:
    sites = [site for site in accesses.sites if site.file == PROGRAM]
    if not sites:
        return
    known = each if (each := program.with_name(monitor.UNSTRIPPED)).exists() else program
    lines = elf.source_lines(X86, known, [site.address for site in sites])
    for site, (_, line) in zip(sites, lines, strict=True):
        site.line = line


def _is_built_for_it(point: Point) -> bool:
    return point.monitored or point.is_baseline_for(baseline.VARIANTS)


class Variants(Mechanism):
    name = "variants"

    def link(self, point: Point, userland: Userland) -> Userland:
        if not _is_built_for_it(point):
            return userland
        how = monitor.MonitoredLink(_profile(point).lines, redirected=_has_agent(point))
        return replace(userland, variants=how)

    def add_files(self, point: Point, files: Files) -> None:
        if not point.monitored:
            return
        _check_program(point, files["program"])
        files |= {place: monitor.folder() / Path(place).name for place in (_MONITOR, _AGENT)}
        profile = _profile(point) if _has_agent(point) else Accesses()
        # What the compiler's pass has seen to needs no patch, and has moved.
        if is_compiled_here(point.workload) and profile.lines:
            profile = profile.in_libraries()
        if profile.sites:
            text = profile.text()
            files[_SITES] = snapshot_of(text.encode(), cache.digest(text))

    def why_not_debuggable(self, point: Point) -> str | None:
        if not point.monitored:
            return None
        return (
            "cannot follow variants, which the monitor traces and moves. Leave --variants off, or "
            "run the monitor on the host: pinfold build --variants 2 names it"
        )

    def hidden_cpu_features(self, point: Point) -> list[str]:
        # The monitor cannot trap these. Without them a library asks the kernel, which it sees.
        return ["rdrand", "rdseed"] if _is_built_for_it(point) else []

    def prepare(self, point: Point, plan: BootPlan) -> None:
        """Put the monitor in the place of the program, unless that program starts it."""
        if _is_built_for_it(point):
            unset = [name for name in ENVIRONMENT if name not in dict(point.env)]
            plan.environment += (f"{name}={ENVIRONMENT[name]}" for name in unset)
        if not point.monitored:
            return
        command = _command(point, has_sites=_SITES in plan.files)
        if is_launcher(cpio.contents(plan.files["program"])):
            plan.environment.append(f"PINFOLD_MONITOR={' '.join(command)}")
            return
        if plan.arguments[0] == "/program":
            plan.system.put("pinfold/program", plan.system.entries["program"])
            plan.arguments[0] = "/pinfold/program"
        plan.system.put("program", cpio.Entry.link(command[0]))
        plan.arguments[:0] = command

    def interpret(self, point: Point, files: Files, said: Transcript, record: Record) -> None:
        if not point.monitored:
            return
        record.accesses = parse_log(said.monitor_log)
        add_lines(record.accesses, files["program"])
        record.warnings += (
            f"{printable(path)} is not position-independent, so its own code and data are not "
            "disjoint: they have the same addresses in all variants"
            for path in dict.fromkeys(_FIXED.findall(said.monitor_log))
        )
        stops = _STOPPED.findall(said.monitor_log)
        if record.verdict is not Verdict.FAIL or not stops:
            return
        reason, kind = stops[-1]
        status, verdict = _STOPS[kind]
        if record.exit_code == status:
            record.verdict, record.reason = verdict, reason

    def provenance(self, point: Point) -> dict[str, Any]:
        return monitor.provenance() if point.monitored else {}

    def products(self, point: Point, files: Files) -> dict[str, object]:
        return {"monitor": files.get(_MONITOR)}
