# SPDX-License-Identifier: MIT
"""Figure 5: nginx's throughput with rate limiting."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.intervals import shown_as
from pinfold.studies.papers.mvee import modes
from pinfold.studies.papers.mvee.modes import FAULT, GUARDED, NATIVE, WRAPPED
from pinfold.studies.papers.part import Part, Program, product

# Wrapped, without rate limiting. Only the server's statistics are then in shared memory.
CALLS = "no rate limit"
NATIVE_CALLS = f"native, {CALLS}"
BASELINES = {FAULT: NATIVE, WRAPPED: NATIVE, GUARDED: NATIVE, CALLS: NATIVE_CALLS}
MODES = [NATIVE, NATIVE_CALLS, *BASELINES]
WORKERS = {1: "one worker", 2: "two workers"}
# Section 7.1.3, as shares of the native throughput.
PAPER = pd.DataFrame({1: [0.05, 0.70], 2: [0.11, 0.98]}, index=[FAULT, WRAPPED])
# How near to those ours must come, as a factor.
WITHIN = 1.5
REQUESTS = 100
# Two workers have four variants and two monitors, and the clients need cores too.
CORES = 8


def _options(mode: str, workers: int) -> dict[str, object]:
    unlimited = {CALLS: WRAPPED, NATIVE_CALLS: NATIVE}
    args = f"--workers {workers} --requests {REQUESTS} --limit {mode not in unlimited:d}".split()
    handling = modes.options(unlimited.get(mode, mode))
    return {"workload": "nginx", "args": args, "cores": CORES, **handling}


def _cycles(rows: pd.DataFrame) -> pd.DataFrame:
    """From one response to the next."""
    return rows.pivot_table("cycles", "mode", "workers").loc[MODES].astype(float) / REQUESTS


def _shares(rows: pd.DataFrame) -> pd.DataFrame:
    return modes.speeds(_cycles(rows), BASELINES)


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "cycles": _cycles(rows).round().astype(int),
        "throughput": _shares(rows).map(shown_as(".1%")),
        "paper": PAPER.map("{:.0%}".format),
    }
    named = [each.add_prefix(f"{name}, ") for name, each in columns.items()]
    return pd.concat(named, axis=1).fillna("").rename_axis("mode")


def claims(rows: pd.DataFrame) -> list[Claim]:
    shares, one = _shares(rows), _cycles(rows)[1]
    cause = (
        "The paper checks most system calls inside the process, and we stop for every one. With "
        f"one worker, a request takes {one[NATIVE]:,.0f} cycles natively and {one[WRAPPED]:,.0f} "
        f"wrapped, but {one[CALLS]:,.0f} even with no rate limit. Also, the paper's native server "
        "is held back by its network, and ours is on loopback."
    )
    gain = shares.T[WRAPPED] / shares.T[FAULT]
    return [
        Claim(
            "the agent is faster than the handler",
            " and ".join(f"{n:.0f}" for n in PAPER.loc[WRAPPED] / PAPER.loc[FAULT]) + " times",
            " and ".join(f"{n:.1f}" for n in gain) + " times",
            min(gain) > 1,
            cause,
        ),
        *(
            Claim(
                f"{mode} throughput is within a factor of {WITHIN} of the paper's",
                " and ".join(f"{share:.0%}" for share in PAPER.loc[mode]),
                " and ".join(f"{share:.1%}" for share in shares.loc[mode]),
                all(1 / WITHIN <= n <= WITHIN for n in shares.T[mode] / PAPER.T[mode]),
                cause,
            )
            for mode in (FAULT, WRAPPED)
        ),
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    bars(axes, rows, lambda some: 100 * _shares(some).rename(columns=WORKERS), "{:.1f}".format)
    axes.set(ylabel="throughput, in percent of native")


PART = Part(
    "figure5",
    "Figure 5: nginx with rate limiting",
    "With one and two workers. Debian's executable is patched as it "
    "runs, where the paper recompiles. Each request has a connection of its own.",
    partial(product, options=_options, mode=MODES, workers=list(WORKERS)),
    _summary,
    claims,
    _draw,
    program=Program.PAPERS,
)
