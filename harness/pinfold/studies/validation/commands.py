# SPDX-License-Identifier: MIT
"""What pinfold validate and pinfold calibrate do. Each checks its input before anything slow."""

import shlex
import shutil
import tempfile
from pathlib import Path

from pinfold.boot.simulator import why_unsupported
from pinfold.results import file_kinds, outputs
from pinfold.spec.architecture import ARM, X86
from pinfold.spec.profile import Profile
from pinfold.spec.reading import read_text
from pinfold.studies.validation import (
    against_gem5,
    against_host,
    against_native,
    calibration,
    host,
    known_cores,
    native,
    published,
    replay_costs,
    runs,
)
from pinfold.studies.validation.comparison import Validation, all_met
from pinfold.studies.validation.probes import Printed
from pinfold.support import console, sources
from pinfold.support.errors import InputError, SetupError, unknown

_REFERENCES = {
    "host": "the host",
    "native": "a native sweep",
    "hardware": "published figures",
    "gem5": "gem5",
}


def _present(validation: Validation, results: Path | None) -> Validation:
    validation.show()
    if results:
        validation.write(results)
    return validation


def _is_x86(machine: str) -> bool:
    return runs.point("empty", {"machine": machine}).profile.architecture is X86


def _calibrated(probed: Printed, like: str | None, name: str) -> tuple[Profile, Validation]:
    return calibration.calibrate(probed, like or known_cores.nearest_machine(probed), name)


def _validate_on_host(
    references: list[str], machine: str | None, results: Path | None, *, fresh: bool
) -> list[Validation]:
    """Without a machine, this calibrates one first."""
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        if not machine:
            machine = str(Path(folder, "calibrated.toml"))
            profile, fitted = _calibrated(host.probe_host(None), None, "calibrated")
            Path(machine).write_text(profile.to_toml(), "utf-8")
            if results:
                fitted.write(results)
        found = [against_host.validate(machine, fresh=fresh)] if "host" in references else []
        found += [against_native.validate(machine)] if "native" in references else []
    return [_present(each, results) for each in found]


def _references(against: str | None, machine: str | None) -> list[str]:
    """Return what to compare with, in order. A reference that is asked for must be possible."""
    on_gem5 = runs.point("empty", {"machine": machine or ARM.reference_machine, "backend": "gem5"})
    # To calibrate takes protection keys. With a profile, a sweep can do without them.
    on_host = {"machine": X86.reference_machine, "backend": "native", "policy": "none"}
    no_sweep = why_unsupported(runs.point("empty", on_host))
    impossible = {
        "host": native.why_unsupported(),
        "native": no_sweep if machine else native.why_unsupported(),
        "gem5": why_unsupported(on_gem5),
    }
    if against is not None:
        if (chosen := against.strip().lower()) not in _REFERENCES:
            raise InputError(unknown("reference", against, _REFERENCES))
        if chosen in ("host", "native") and machine and not _is_x86(machine):
            raise InputError(
                f"{machine} is no x86, so it cannot stand for the host. Give a profile that "
                "pinfold calibrate wrote here, or leave --machine out"
            )
        if why := impossible.get(chosen):
            raise SetupError(why)
        return [chosen]

    # A built-in profile does not claim to be this host.
    may_be_host = not machine or (machine not in sources.machines() and _is_x86(machine))
    wanted = {
        "host": may_be_host,
        "native": may_be_host,
        "hardware": not machine or on_gem5.machine in published.measured_machines(),
        "gem5": True,
    }
    for name, why in impossible.items():
        if wanted[name] and why:
            console.err.print(f"Not compared with {_REFERENCES[name]}: {why}")
    # With nothing else to do, the published figures say which machines they have.
    return [name for name in wanted if wanted[name] and not impossible.get(name)] or ["hardware"]


def validate(
    against: str | None, machine: str | None, results: Path | None, *, fresh: bool = False
) -> bool:
    """True if every target is met."""
    machine = machine and runs.point("empty", {"machine": machine}).machine
    references = _references(against, machine)
    if fresh and "host" not in references:
        raise InputError("--fresh adds to the comparison with the host. Use --against host")

    done = []
    if {"host", "native"} & {*references}:
        done += _validate_on_host(references, machine, results, fresh=fresh)
    if "hardware" in references:
        done.append(_present(published.validate([machine] if machine else []), results))
    if "gem5" in references:
        done.append(_present(against_gem5.validate(machine or ARM.reference_machine), results))
    return all_met(done)


def write_probes(path: Path, like: str | None) -> None:
    point = runs.point("probes", {"machine": like or ARM.reference_machine})
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(host.static_probes(point.profile.architecture), path)
    run = f"{shlex.quote(f'./{path.name}')} {calibration.BOARD_ARGUMENTS} > probes.txt"
    fit = f"pinfold calibrate --from probes.txt --like {shlex.quote(point.machine)}"
    console.out.print(f"On the idle board: {run}\nThen here: {fit}")


def calibrate(output: Path, like: str | None, printed: Path | None, results: Path | None) -> None:
    like = like and runs.point("probes", {"machine": like}).machine
    if like and not printed and not _is_x86(like):
        raise InputError(
            f"{like} is no x86, so the host cannot be like it. For a board, see --binary"
        )
    output.parent.mkdir(parents=True, exist_ok=True)
    if printed:
        text = read_text(printed)
        try:
            probed = Printed.parse(text)
        except InputError as error:
            raise InputError(f"{printed}: {error}") from None
    else:
        probed = host.probe_host(like)

    profile, validation = _calibrated(probed, like, console.printable(output.stem))
    output.write_text(profile.to_toml(), "utf-8")
    _present(validation, results)
    console.err.print(f"The profile: {output}")
    if not printed:
        command = f"pinfold validate --against host --machine {shlex.quote(str(output))}"
        console.err.print(f"To see its error on other programs: {command}")


def calibrate_replay(output: Path, results: Path | None) -> None:
    text, validation = replay_costs.calibrate()
    outputs.write_text(output, file_kinds.REPLAY_COSTS, text)
    _present(validation, results)
    console.err.print(f"The constants: {output}")
