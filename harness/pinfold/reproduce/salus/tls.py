# SPDX-License-Identifier: MIT
"""Table 3: an HTTPS server with a compartment for each session, by its number of clients."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.reproduce.claims import Claim, percent
from pinfold.reproduce.drawing import bars
from pinfold.reproduce.part import Part, added_by_cause, product
from pinfold.spec.experiment import Experiment

# The change in requests a second, in percent, by clients.
PAPER = {1: -11.52, 2: -7.21, 4: -10.60, 8: -12.32, 16: -12.48, 32: -12.65, 64: -12.72, 128: -12.36}
WORST = min(PAPER.values())
PLAIN, ISOLATED = "none", "compartments"


def _requests(clients: int) -> int:
    """Enough that the first and the last, when cores are idle, are a small part of the time."""
    return max(128, 2 * clients)


def _experiment(machine: str, seeds: int) -> Experiment:
    def options(clients: int, isolation: str) -> dict[str, object]:
        # With fewer workers, further clients would only wait in the listener's queue.
        load = f"--workers {clients} --clients {clients} --requests {_requests(clients)}"
        args = f"{load} --isolation {isolation}"
        # QEMU translates each session's code anew, which a busy host may take minutes for.
        return {"workload": "tls", "args": args.split(), "timeout": 900}

    return product(machine, seeds, options, clients=list(PAPER), isolation=[PLAIN, ISOLATED])


def _per_request(rows: pd.DataFrame, counter: str = "cycles") -> pd.DataFrame:
    totals = rows.pivot_table(counter, "clients", "isolation")
    return totals.div(totals.index.map(_requests), axis=0)


def _throughput(rows: pd.DataFrame) -> "pd.Series[float]":
    """With compartments, over that without."""
    cycles = _per_request(rows)
    return cycles[PLAIN] / cycles[ISOLATED]


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    rates = (1e9 / _per_request(rows)[[PLAIN, ISOLATED]]).round(1).add_prefix("per 10^9 cycles: ")
    paper = pd.Series(PAPER).map("{:+.2f}%".format)
    busy = _per_request(rows, "busy_cycles")
    work = (busy[ISOLATED] / busy[PLAIN]).map(percent)
    return rates.assign(paper=paper, ours=_throughput(rows).map(percent), busy_cycles=work)


def claims(rows: pd.DataFrame) -> list[Claim]:
    ratios = _throughput(rows)
    clients = ratios.idxmin()
    worst = rows[rows.clients == clients]
    plain, isolated = (worst[worst.isolation == each] for each in (PLAIN, ISOLATED))
    faults = _per_request(worst, "exceptions").iloc[0]
    return [
        Claim(
            f"the server loses at most {-WORST}% of its throughput",
            f"{WORST}%, with 64 clients",
            f"{percent(ratios.min())}, with {clients}",
            bool(ratios.min() >= 1 + WORST / 100),
            "Each session's compartment is made, paged in and unmapped. A request takes "
            f"{faults[ISOLATED]:,.0f} exceptions against {faults[PLAIN]:,.0f}. "
            + added_by_cause(plain, isolated),
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    def losses(some: pd.DataFrame) -> pd.DataFrame:
        both = {"paper": -pd.Series(PAPER), "ours": 100 * (1 - _throughput(some))}
        return pd.DataFrame(both).rename(str)

    bars(axes, rows, losses, "{:.1f}".format)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(xlabel="clients", ylabel="% of requests a second that are lost")


PART = Part(
    "table3",
    "Table 3: a compartment for each TLS session",
    "As in the paper, a response has 74 bytes and the RSA key 1,024 bits. The server is ours, on "
    "Mbed TLS, which is what the paper's PolarSSL became. It has a thread for each client, and "
    "the clients share its cores.",
    _experiment,
    _summary,
    claims,
    _draw,
)
