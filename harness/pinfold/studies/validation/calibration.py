# SPDX-License-Identifier: MIT
"""Makes a profile from what the probes printed on a real machine."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pinfold.spec.constants import Values
from pinfold.spec.profile import Constant, Profile
from pinfold.studies.validation import fitting, known_cores, probe_caches, probes, runs
from pinfold.studies.validation.comparison import Comparison, Finding, Role, Table, Validation
from pinfold.studies.validation.probe_rules import Cycles, buffer_sizes, rules
from pinfold.studies.validation.probes import Printed
from pinfold.support.errors import InputError, SetupError

# A real machine is noisy, so it takes the best of many short runs.
NATIVE_ARGUMENTS = "--turns 2000 --repeats 10 --reads 16K"
LARGEST = 64 << 20
# A board's probes run once, where the host's run in many rounds.
BOARD_ARGUMENTS = f"--turns 2000 --repeats 50 --reads 16K --largest {LARGEST >> 20}M"
_IN_THE_MODELS = "--turns 2000 --repeats 3 --reads 16K"

# Every release's probes have printed these.
_ALWAYS_PRINTED = {
    *("add", "load", "multiply", "divide", "floating", "floating_divide", "jump", "random_branch"),
    *("library_call", "system_call", "memory_barrier", "completion_barrier"),
    *(probes.L1_HIT, "some_pages", "many_pages"),
}
# A profile is of no use unless these are right. Any other constant can stay an estimate.
_ESSENTIAL = {"latency.load", "cycles.misprediction", "cycles.rights_write"}
_ESSENTIAL |= {"cycles.l2", "cycles.l3", "cycles.memory"}
MAX_NOISE = 0.2


def _start(printed: Printed, like: str) -> tuple[Profile, dict[str, Constant]]:
    """Return the profile to start from, and the constants that are known without a fit."""
    base = probes.point("", {"machine": like}).profile
    if base.architecture is not printed.architecture:
        raise InputError(f"the probes ran on {printed.architecture.name}, and {like} is not that")
    if missing := sorted(name for name in _ALWAYS_PRINTED if not printed.nanoseconds.get(name)):
        raise InputError(f"the output lacks {', '.join(missing)}. Run: probes {BOARD_ARGUMENTS}")

    core = known_cores.find(printed)
    known = dict(core.constants) if core and core.like == like else {}
    # An addition that needs the one before takes one cycle on all of these cores.
    add = printed.nanoseconds["add"]
    known["core.clock_mhz"] = Constant(value=round(1000 / add), fitted=f"the probe add: {add:g} ns")
    known |= probe_caches.geometry(printed, base.values())
    return base.changed((name, each.value) for name, each in known.items()), known


def needs_a_larger_buffer(printed: Printed, like: str) -> bool:
    try:
        values = _start(printed, like)[0].values()
    except InputError:
        return True
    last = values.get("l3.bytes", values["l2.bytes"])
    return max(probes.read_curve(printed.nanoseconds)) < probe_caches.OUTGROWS * last


def _check_reads(printed: Printed, values: Values) -> None:
    """Raises InputError unless the random reads can give the cost of each level."""
    curve = probes.read_curve(printed.nanoseconds)
    inner = probes.L1_HIT
    for constant, size in buffer_sizes(values, max(curve)).items():
        if (probe := probes.read_probe(size)) not in printed.nanoseconds:
            raise InputError(f"the output lacks {probe}, to which {constant} is fitted")
        if printed.nanoseconds[probe] <= printed.nanoseconds[inner]:
            raise InputError(
                f"{constant} cannot be fitted, since {probe} is no slower than {inner}. Run the "
                "probes again when the machine is idle"
            )
        inner = probe


def too_noisy(printed: Printed, like: str) -> dict[str, str]:
    """Return the constants whose probes are too noisy to fit, each with the reason."""
    values = _start(printed, like)[0].values()
    by_constant = {r.constant: r.probe for r in rules(values, printed.cycles(1000))}
    return {
        constant: f"two measurements of the probe {probe} differ by {printed.noise[probe]:.0%}"
        for constant, probe in (by_constant | {"core.clock_mhz": "add"}).items()
        if printed.noise.get(probe, 0) > MAX_NOISE
    }


def essential(constants: dict[str, str]) -> list[str]:
    return [name for name in constants if name in _ESSENTIAL or name == "core.clock_mhz"]


def _read_off(wanted: Cycles, values: Values) -> Iterator[tuple[str, Constant]]:
    """Yield the constants that follow from a probe's cycles without a run of the models."""
    if word := wanted.get("forward_word"):
        why = f"the probe forward_word: {word:.1f} cycles"
        yield "core.renames_memory", Constant(value=int(word < wanted["load"] / 2), fitted=why)
    # These estimates may be too high, even where no probe can fit them.
    for name, probe, most in (
        ("cycles.floating_divide", "floating_divide", wanted["floating_divide"] - 1),
        ("cycles.memory_transfer", "stream", wanted.get("stream", values["cycles.memory"])),
    ):
        if round(most) < values[name]:
            why = f"the most that the probe {probe} allows"
            yield name, Constant(value=max(0, round(most)), estimate=why)


def _published(printed: Printed, wanted: Cycles, values: Values) -> list[str]:
    """Return the constants of a known core that are better left as they are than fitted."""
    if not known_cores.find(printed):
        return []
    # The probe of the window needs each filler to take one slot, and some cores fuse them.
    slots = wanted.get("filler", 0) * values["core.issue_width"]
    return ["core.issue_width"] + ([] if 0.9 < slots < 1.1 else ["core.window"])


def _validation(name: str, printed: Printed, wanted: Cycles, fit: fitting.Fit) -> Validation:
    found, fitted = probes.cycles_of(fit.record), {"add", *fit.probes.values()}
    rows = [
        Comparison(
            name, probe, "cycles", wanted[probe], found[probe], role, printed.noise.get(probe)
        )
        for probe in found
        if probe in wanted
        for role in [Role.FITTED if probe in fitted else Role.ASIDE]
    ]
    table = Table("probes", "The probes, to which the profile is fitted", rows)
    refusals = [Finding(f"{key} stays an estimate: {why}") for key, why in fit.refused.items()]
    return Validation("host", [table], runs.shared_provenance(fit.record), refusals)


def calibrate(printed: Printed, like: str, name: str) -> tuple[Profile, Validation]:
    """Raises InputError for probes that cannot give a profile, and SetupError for a busy host."""
    start, known = _start(printed, like)
    values = start.values()
    _check_reads(printed, values)
    noisy = too_noisy(printed, like)
    if names := essential(noisy):
        raise SetupError(
            f"this host is too noisy to fit {names[0]}: {noisy[names[0]]}. Try again when it "
            "is idle"
        )

    wanted = printed.cycles(values["core.clock_mhz"])
    known |= _read_off(wanted, values)
    largest = max(probes.read_curve(wanted))
    options = {
        "machine": like,
        "constants": [(key, constant.value) for key, constant in known.items()],
        "cores": 2 if "written_elsewhere" in wanted else 1,
        "memory": f"{max(256, largest >> 19)}M",
        "checker": "off",
        "mitigations": printed.nearest_mitigations,
    }
    keep = {*noisy, *_published(printed, wanted, values)}
    fit = fitting.fit(probes.point(f"{_IN_THE_MODELS} --largest {largest}", options), wanted, keep)
    if names := essential(fit.refused):
        raise InputError(f"{names[0]} cannot be fitted: {fit.refused[names[0]]}")
    fit = replace(fit, refused=noisy | fit.refused)

    constants = {}
    for key, value in fit.point.profile.values().items():
        if probe := fit.probes.get(key):
            nanoseconds = printed.nanoseconds.get(probe) or printed.cycles(1000)[probe]
            constants[key] = Constant(value=value, fitted=f"the probe {probe}: {nanoseconds:g} ns")
        else:
            because = f", since {fit.refused[key]}" if key in fit.refused else ""
            copied = Constant(value=value, estimate=f"as {Path(like).stem}{because}")
            constants[key] = known.get(key, copied)
    profile = replace(
        start,
        description=f"{name}, by pinfold calibrate",
        constants=constants,
        mitigations=printed.nearest_mitigations,
    )
    return profile, _validation(name, printed, wanted, fit)
