# SPDX-License-Identifier: MIT
"""Hsu et al., "Enforcing Least Privilege Memory Views for Multithreaded Applications", CCS 2016."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, stdev

import pandas as pd

from pinfold import console, plot, sources, table
from pinfold.record import CAUSES
from pinfold.reproduce.claims import Claim, judge, percent, show_findings
from pinfold.reproduce.runs import own_regions, run_all
from pinfold.selection import VALUE, Selection
from pinfold.spec.experiment import Experiment, Value, load_experiment
from pinfold.spec.point import Point

# In percent. The first is the geometric mean of Figure 6's twelve percentages; that of its time
# ratios, which is what we compute, is the second.
PARSEC_MEAN, PARSEC_MEAN_OF_RATIOS = 2.07, 3.04
# Our own bound on what the kernel's hooks cost a program without views.
UNUSED_AT_MOST = 0.4


@dataclass(frozen=True)
class Workload:
    name: str
    nature: str
    # The paper's overhead for what it stands in for, in percent.
    paper: float | None = None
    share: str = "main"
    # For one that calls the library itself: its arguments without views, and with.
    arguments: tuple[str, str] | None = None
    server: bool = False
    # Arguments for every mode.
    always: str = ""


WORKLOADS = [
    Workload("dedup", "stand-in for PARSEC's dedup", 8.24, share="main,heaps"),
    Workload("montecarlo", "stand-in for PARSEC: allocation"),
    # One thread a core, as in the paper. With two, queues for mmap_lock swamp any difference.
    Workload("frames", "stand-in for PARSEC: page faults", always="--threads 4"),
    Workload("stencil", "stand-in for PARSEC: barriers"),
    Workload("handoff", "the paper's Figure 2", arguments=("--protect 0", "--protect 1")),
    Workload("pigz", "real; not in the paper", share="main,heaps"),
    Workload(
        "server",
        "stand-in for Cherokee",
        0.69,
        arguments=("--isolation none", "--isolation views"),
        server=True,
    ),
    Workload("httpd", "real Apache httpd", 0.93, share="main,heaps", server=True),
]


@dataclass(frozen=True)
class Mode:
    name: str
    views: bool
    options: Mapping[str, str] = field(default_factory=dict)
    # Whether libc's allocator stays, so that ours cannot hide the kernel's cost.
    malloc: bool = False


BASELINE, TAGGED, FLUSH, MALLOC, HOOKS, NO_HOOKS = MODES = (
    Mode("baseline", False),
    Mode("tagged", True),
    Mode("flush", True, {"view_switch": "flush"}),
    Mode("tagged, libc malloc", True, malloc=True),
    # On several cores, the scheduler's chances would hide so small a difference.
    Mode("one core", False, {"cores": "1"}),
    Mode("one core, kernel without views", False, {"cores": "1", "kernel_config": "no-views"}),
)


def _points(machine: str, seeds: int) -> Iterator[tuple[dict[str, Value], Point]]:
    for workload in WORKLOADS:
        for mode in MODES:
            # That would take a fourth kernel.
            if mode in (HOOKS, NO_HOOKS) and workload.server:
                continue
            options: dict[str, object] = {"workload": workload.name, "machine": machine}
            if mode.views:
                options["share"] = workload.share + (",malloc" if mode.malloc else "")
            own = workload.arguments[mode.views] if workload.arguments else ""
            options["args"] = f"{workload.always} {own}".split()
            if mode.views and not own:
                options["thread_views"] = "on"
            for seed in range(1, seeds + 1):
                labels: dict[str, Value] = {"workload": workload.name, "mode": mode.name}
                yield (
                    labels | {"seed": seed},
                    Point.parse({**options, **mode.options, "seed": seed}),
                )


def _ratios(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean cycles over the baseline's, workload by mode."""
    cycles = rows.pivot_table("cycles", "workload", "mode")
    return cycles.div(cycles[BASELINE.name], axis=0)


def _ratios_by_seed(rows: pd.DataFrame) -> list[pd.DataFrame]:
    return [_ratios(some) for _, some in rows.groupby("seed")]


def _tagged(ratios: pd.DataFrame) -> float:
    return geometric_mean(ratios[TAGGED.name])


def _unused(ratios: pd.DataFrame) -> float:
    return geometric_mean((ratios[HOOKS.name] / ratios[NO_HOOKS.name]).dropna())


def _show_overheads(rows: pd.DataFrame, ratios: pd.DataFrame) -> None:
    modes = [mode.name for mode in (TAGGED, FLUSH, MALLOC)]
    private = rows[rows["mode"] == TAGGED.name].groupby("workload")[table.PRIVACY].first()
    cycles = rows[rows["mode"] == BASELINE.name].groupby("workload").cycles
    spread = (cycles.max() - cycles.min()) / cycles.mean()
    lines: list[Sequence[object]] = [
        [
            each.name,
            each.nature,
            private[each.name],
            f"+{each.paper:.2f}%" if each.paper else "",
            *(percent(ratios[mode][each.name]) for mode in modes),
            f"{100 * spread[each.name]:.2f}%",
        ]
        for each in WORKLOADS
    ]
    means = [percent(geometric_mean(ratios[mode])) for mode in modes]
    lines.append(["geometric mean", "", "", f"+{PARSEC_MEAN_OF_RATIOS:.2f}%", *means, ""])
    console.out.print("Time added by views. The paper flushes, and its mean is of PARSEC alone.")
    header = ["workload", "what it is", "kept private", "paper", *modes, "baseline's spread"]
    console.print_table(header, lines)

    by_seed = _ratios_by_seed(rows)
    for title, mean in (("The tagged mean", _tagged), ("Without using views", _unused)):
        each = list(map(mean, by_seed))
        error = f" (standard error {100 * stdev(each) / len(each) ** 0.5:.2f})" if each[1:] else ""
        console.out.print(f"{title}, seed by seed: {', '.join(map(percent, each))}{error}")


def _show_causes(rows: pd.DataFrame) -> None:
    shares = ["busy_cycles", "instructions"]
    counts = ["view_switches", "view_faults", "tlb_misses", "l2_misses"]
    tagged, plain = (
        rows[rows["mode"] == mode.name].groupby("workload")[shares + counts + CAUSES].mean()
        for mode in (TAGGED, BASELINE)
    )
    ratios, added = tagged[shares] / plain[shares], tagged - plain
    lines: list[Sequence[object]] = [
        [
            each.name,
            *(percent(ratios[name][each.name]) for name in shares),
            *(round(added[name][each.name]) for name in counts),
        ]
        for each in WORKLOADS
    ]
    means = [percent(geometric_mean(ratios[name])) for name in shares]
    lines.append(["geometric mean", *means, *("" for _ in counts)])
    console.out.print("\nWhat tagged views add, over all cores:")
    console.print_table(["workload", *shares, *counts], lines)

    by_cause = added[CAUSES].div(plain[CAUSES].sum(axis=1), axis=0).loc[[w.name for w in WORKLOADS]]
    by_cause.loc["mean"] = by_cause.mean()
    console.out.print("\nThe added time, by cause:")
    console.print_table(
        ["workload", *(cause.removesuffix("_cycles") for cause in CAUSES)],
        [[name, *(percent(1 + share) for share in row)] for name, row in by_cause.iterrows()],
    )


def claims(ratios: pd.DataFrame) -> list[tuple[str, str, str, bool]]:
    """Each with the paper's figure, ours, and whether it holds. `ratios` is workload by mode."""
    servers = [each.name for each in WORKLOADS if each.server]
    kernels = ratios[FLUSH.name][[each.name for each in WORKLOADS if "PARSEC" in each.nature]]
    tagged, flush, unused = _tagged(ratios), geometric_mean(ratios[FLUSH.name]), _unused(ratios)
    serving, computing = geometric_mean(ratios[FLUSH.name][servers]), geometric_mean(kernels)
    return [
        (
            f"tagged views add at most {PARSEC_MEAN}%",
            f"+{PARSEC_MEAN}%",
            percent(tagged),
            tagged <= 1 + PARSEC_MEAN / 100,
        ),
        ("dedup pays most of PARSEC", "dedup", str(kernels.idxmax()), kernels.idxmax() == "dedup"),
        (
            "servers pay less than PARSEC",
            "+0.81% < +3.04%",
            f"{percent(serving)} against {percent(computing)}",
            serving < computing,
        ),
        (
            "tagged entries cost less than a flush",
            "expected, not measured",
            f"{percent(tagged)} against {percent(flush)}",
            tagged < flush,
        ),
        (
            f"a program without views pays at most {UNUSED_AT_MOST}%",
            "not measured",
            percent(unused),
            unused <= 1 + UNUSED_AT_MOST / 100,
        ),
    ]


def _draw(ratios: pd.DataFrame, path: Path) -> None:
    shown = ratios[[TAGGED.name, FLUSH.name, MALLOC.name]].loc[[each.name for each in WORKLOADS]]
    rows = shown.reset_index().melt("workload", var_name="mode", value_name=VALUE)
    plot.save(Selection(rows, "workload", "mode", [], "cycles / baseline", normalised=True), path)


def _show_isolation(folder: Path) -> None:
    rows = own_regions(folder).set_index("isolation")
    console.out.print("\nOne key-holding server, by mechanism:")
    console.print_table(
        ["isolation", "cycles", "over none"],
        [[name, n, percent(n / rows.cycles["none"])] for name, n in rows.cycles.items()],
    )


def reproduce(machine: str, folder: Path, seeds: int) -> int:
    """Returns the exit status: a claim that does not hold is a finding, and no failure."""
    experiments = {
        "overhead": Experiment(None, ["workload", "mode", "seed"], list(_points(machine, seeds))),
        "isolation": load_experiment(sources.experiments()["isolation"], machine=_name(machine)),
    }
    if status := run_all(experiments, folder):
        return status

    rows = own_regions(folder / "overhead")
    ratios = _ratios(rows)
    _show_overheads(rows, ratios)
    _show_causes(rows)
    show_findings(judge(rows, lambda some: [Claim(*each) for each in claims(_ratios(some))]))
    _show_isolation(folder / "isolation")
    _draw(ratios, folder / "figure.png")
    console.err.print(f"The tables and the figure: {folder}")
    return 0


def _name(machine: str) -> str:
    """As an experiment in another folder can find it."""
    return Point.parse({"workload": "empty", "machine": machine}).machine
