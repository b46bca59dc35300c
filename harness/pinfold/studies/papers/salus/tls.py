# SPDX-License-Identifier: MIT
"""Table 3: an HTTPS server with a compartment for each session, by its number of clients."""

from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.architecture import ARM
from pinfold.spec.experiment import Experiment
from pinfold.spec.point import profile_of
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.part import Part, Program, added_by_cause, product

# The change in requests a second, in percent, by clients.
PAPER = {1: -11.52, 2: -7.21, 4: -10.60, 8: -12.32, 16: -12.48, 32: -12.65, 64: -12.72, 128: -12.36}
WORST = min(PAPER.values())
# The baseline runs the compartments' images without isolation. The last server has no images.
PLAIN, ISOLATED, UNSPLIT = "none", "compartments", "unsplit"
# Points with more clients take the host long.
UNSPLIT_CLIENTS = (1, 16)
# What the workers are, and what a session's compartment costs them.
MODELS = {
    "processes": "Each call crosses the kernel twice, and each session pages in a new stack.",
    "threads": "A session that finds no spare compartment maps one, and only one thread at a time "
    "can do that.",
}


def _requests(clients: int) -> int:
    """Return enough requests that the first and the last, when cores idle, matter little."""
    return max(min(8 * clients, 128), 32, 2 * clients)


def _experiment(machine: str, seeds: int) -> Experiment:
    def options(model: str, clients: int, isolation: str) -> dict[str, object]:
        # With fewer workers, further clients would only wait in the listener's queue.
        load = f"--workers {clients} --clients {clients} --requests {_requests(clients)}"
        args = f"{load} --model {model} --isolation {isolation}"
        return {"workload": "tls", "args": args.split(), "timeout": 900}

    # On ARM a seed's layout moves a run by several percent, so it gets a third more seeds.
    if profile_of(machine).architecture is ARM:
        seeds += seeds // 3
    kinds = [PLAIN, ISOLATED, UNSPLIT]
    whole = product(machine, seeds, options, model=[*MODELS], clients=[*PAPER], isolation=kinds)
    wanted = [
        (labels, point)
        for labels, point in whole.points
        if labels["isolation"] != UNSPLIT or labels["clients"] in UNSPLIT_CLIENTS
    ]
    return replace(whole, points=wanted)


def _ratios(rows: pd.DataFrame, counter: str = "cycles", over: str = PLAIN) -> pd.DataFrame:
    """With compartments, over that without: by clients, for each model."""
    totals = rows.pivot_table(counter, "clients", ["isolation", "model"]).astype(float)
    return totals[[ISOLATED]].droplevel(0, axis=1) / totals[[over]].droplevel(0, axis=1)


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    paper = pd.Series(PAPER, name="paper").map("{:+.2f}%".format)
    throughput = (1 / _ratios(rows)).map(overhead)
    busy = _ratios(rows, "busy_cycles").map(overhead).add_suffix(": busy cycles")
    unsplit = (1 / _ratios(rows, over=UNSPLIT)).map(overhead).add_suffix(": from unsplit")
    return pd.concat([paper, throughput, busy, unsplit], axis=1).rename_axis("clients")


def claims(rows: pd.DataFrame) -> list[Claim]:
    def within(model: str) -> Claim:
        throughput = 1 / _ratios(rows)[model]
        worst = rows[(rows.model == model) & (rows.clients == throughput.idxmin())]
        return Claim(
            f"a server of {model} loses at most {-WORST}% of its throughput",
            f"{WORST}%, with 64 clients",
            f"{percent(throughput.min())}, with {throughput.idxmin()}",
            bool(throughput.min() >= 1 + WORST / 100),
            f"{MODELS[model]} "
            + added_by_cause(*(worst[worst.isolation == each] for each in (PLAIN, ISOLATED))),
            excesses=list(1 + WORST / 100 - throughput),
        )

    return [within(model) for model in MODELS]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    def losses(some: pd.DataFrame) -> pd.DataFrame:
        ours = 100 * (1 - 1 / _ratios(some))
        return pd.concat([-pd.Series(PAPER, name="paper"), ours], axis=1).rename(str)

    bars(axes, rows, losses)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(xlabel="clients", ylabel="% of requests a second that are lost")


PART = Part(
    "table3",
    "Table 3: a compartment for each TLS session",
    "As in the paper, a response has 74 bytes and the RSA key 1,024 bits. The server is ours, on "
    "Mbed TLS, which is what the paper's PolarSSL became. It has a worker for each client, and the "
    "clients share its cores. The paper's kernel allows no threads. The baseline runs the "
    "compartments' own images; the paper's is the unsplit server.",
    _experiment,
    _summary,
    claims,
    _draw,
    program=Program.STAND_IN,
)
