# SPDX-License-Identifier: MIT
"""Figure 4(a): a video player's highest frame rate."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.build import cache
from pinfold.guest.inputs import snapshot_of
from pinfold.spec.experiment import Experiment
from pinfold.spec.point import Point
from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.intervals import shown_as
from pinfold.studies.papers.mvee import modes
from pinfold.studies.papers.mvee.modes import FAULT, GUARDED, NATIVE, WRAPPED
from pinfold.studies.papers.part import Part, Program, product
from pinfold.support.errors import SetupError

PLAIN, SUBTITLED = PICTURES = ["no subtitles", "subtitles"]
WRAPPERS, PATCHED, COMPILED = "wrappers alone", "patched", "compiled"
BY_CLANG, AS_FAULT, AS_WRAPPERS = "native, Clang", f"native, as {FAULT}", "native, as wrappers"
# The native mode that has the same compiler and the same frames as each monitored one.
BASELINES = {
    FAULT: AS_FAULT,
    WRAPPERS: AS_WRAPPERS,
    PATCHED: NATIVE,
    COMPILED: BY_CLANG,
    GUARDED: BY_CLANG,
}
MODES = [NATIVE, BY_CLANG, AS_FAULT, AS_WRAPPERS, *BASELINES]
# One less the drops of 25% and 64% in section 7.1.2.
PAPER = {PLAIN: 0.75, SUBTITLED: 0.36}
# How near to those ours must come.
WITHIN = 0.15


def _frames(mode: str, picture: str) -> int:
    """Thousands of traps take the host long, and dwarf what a cold frame adds."""
    by_traps = mode in (WRAPPERS, AS_WRAPPERS) and picture == SUBTITLED
    return 1 if by_traps or mode in (FAULT, AS_FAULT) else 8


def _profile(machine: str) -> str:
    """The path of a profile from a short run."""
    args = ["--width", "32", "--height", "32", "--frames", "1", "--subtitles", "1"]
    point = Point.parse(
        {"workload": "video", "args": args, "machine": machine, **modes.options(WRAPPED)}
    )
    record = run_guest(build_guests([point])[0])
    if record.reason or not record.accesses:
        raise SetupError(f"the run that profiles the player did not pass: {record.reason}")
    text = record.accesses.text()
    return str(snapshot_of(text.encode(), cache.digest(text)))


def _experiment(machine: str, seeds: int) -> Experiment:
    compiled = {"patching": "off", "access_profile": _profile(machine)}
    settings = {
        **dict.fromkeys([NATIVE, AS_FAULT, AS_WRAPPERS], modes.options(NATIVE)),
        BY_CLANG: modes.options(NATIVE) | compiled,
        FAULT: modes.options(FAULT),
        WRAPPERS: modes.options(WRAPPED) | {"patching": "off"},
        PATCHED: modes.options(WRAPPED),
        COMPILED: modes.options(WRAPPED) | compiled,
        GUARDED: modes.options(GUARDED) | compiled,
    }

    def options(mode: str, picture: str) -> dict[str, object]:
        frames = _frames(mode, picture)
        args = (
            f"--frames {frames} --warmup {frames // 4} --subtitles {picture == SUBTITLED:d}".split()
        )
        return {"workload": "video", "args": args, **settings[mode]}

    return product(machine, seeds, options, mode=MODES, picture=PICTURES)


def _cycles(rows: pd.DataFrame) -> pd.DataFrame:
    """For one frame."""
    each = rows.assign(
        cycles=rows.cycles.astype(float) / list(map(_frames, rows["mode"], rows.picture))
    )
    return each.pivot_table("cycles", "mode", "picture").loc[MODES, PICTURES]


def _rates(rows: pd.DataFrame) -> pd.DataFrame:
    return modes.speeds(_cycles(rows), BASELINES)


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    rates = _rates(rows).map(shown_as(".2%")).add_prefix("frame rate, ")
    return _cycles(rows).round().astype(int).add_prefix("cycles, ").join(rates).fillna("")


def claims(rows: pd.DataFrame) -> list[Claim]:
    cycles, rates = _cycles(rows), _rates(rows)
    added = cycles.loc[COMPILED] - cycles.loc[BY_CLANG]
    cause = (
        f"A frame takes our decoder {cycles[PLAIN][BY_CLANG]:,.0f} cycles. The monitor adds "
        f"{added[PLAIN]:,.0f}, and {added[SUBTITLED]:,.0f} with subtitles. The ratio depends on "
        "the decoder and on the amount of text, and neither is mplayer's."
    )
    return [
        Claim(
            "the handler alone is too slow for video",
            "under 10% of real time",
            f"{rates[PLAIN][FAULT]:.2%} of the native frame rate",
            rates[PLAIN][FAULT] < 0.1,
        ),
        *(
            Claim(
                f"with {picture}, the rate is within {100 * WITHIN:.0f} points of the paper's",
                f"{paper:.0%} of native",
                f"{rates[picture][COMPILED]:.0%} compiled, {rates[picture][PATCHED]:.0%} patched",
                abs(rates[picture][COMPILED] - paper) <= WITHIN,
                cause,
            )
            for picture, paper in PAPER.items()
        ),
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    bars(axes, rows, lambda some: 100 * _rates(some), "{:.2g}".format)
    axes.set(ylabel="frame rate, in percent of native")


PART = Part(
    "figure4",
    "Figure 4(a): a video player's frame rate",
    "A stand-in for mplayer, with frames of 320 by 180 pixels. Two variants. Guarded is compiled, "
    "with a key on the buffer. Each rate is over a native run with the same compiler and frames.",
    _experiment,
    _summary,
    claims,
    _draw,
    program=Program.STAND_IN,
)
