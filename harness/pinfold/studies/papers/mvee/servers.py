# SPDX-License-Identifier: MIT
"""Figure 5: the throughput of nginx and of Apache."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.intervals import shown_as
from pinfold.studies.papers.mvee import modes
from pinfold.studies.papers.mvee.modes import FAULT, GUARDED, NATIVE, WRAPPED
from pinfold.studies.papers.part import Part, Program, product

# As in the paper, monitoring is relaxed in every mode but this one.
LOCKSTEP = "wrapped, lockstep"
# Wrapped, without rate limiting. Only nginx's statistics are then in shared memory.
CALLS = "no rate limit"
NATIVE_CALLS = f"native, {CALLS}"
WORKERS = {1: "one worker", 2: "two workers"}
# How near to the paper's figures ours must come, as a factor.
WITHIN = 1.5
REQUESTS = 100
# Two workers have four variants and two monitors, and the clients need cores too.
CORES = 8


@dataclass(frozen=True)
class Server:
    workload: str
    # Of each monitored mode.
    baselines: Mapping[str, str]
    # Section 7.1.3: by mode, the share of the native throughput with one worker and with two.
    published: Mapping[str, tuple[float, float]]
    # Why ours is slower.
    cause: str

    @property
    def modes(self) -> list[str]:
        return [*dict.fromkeys(self.baselines.values()), *self.baselines]

    @property
    def paper(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.published.values()), list(self.published), list(WORKERS))

    def options(self, mode: str, workers: int) -> dict[str, object]:
        unlimited = {CALLS: WRAPPED, NATIVE_CALLS: NATIVE}
        args = f"--workers {workers} --requests {REQUESTS}" + " --limit 0" * (mode in unlimited)
        how = modes.options((unlimited | {LOCKSTEP: WRAPPED}).get(mode, mode))
        how["monitoring"] = "lockstep" if mode == LOCKSTEP else "relaxed"
        return {"workload": self.workload, "args": args.split(), "cores": CORES, **how}

    def cycles(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the time from one response to the next, by mode and number of workers."""
        cycles = rows.pivot_table("cycles", "mode", "workers")
        return cycles.loc[self.modes].astype(float) / REQUESTS

    def shares(self, rows: pd.DataFrame) -> pd.DataFrame:
        return modes.speeds(self.cycles(rows), self.baselines)

    def summary(self, rows: pd.DataFrame) -> pd.DataFrame:
        columns = {
            "cycles": self.cycles(rows).round().astype(int),
            "throughput": self.shares(rows).map(shown_as(".1%")),
            "paper": self.paper.map("{:.0%}".format),
        }
        named = [each.add_prefix(f"{name}, ") for name, each in columns.items()]
        return pd.concat(named, axis=1).fillna("").rename_axis("mode")

    def claims(self, rows: pd.DataFrame) -> list[Claim]:
        shares, one = self.shares(rows), self.cycles(rows)[1]
        cause = (
            f"With one worker, a request takes {one[NATIVE]:,.0f} cycles natively and "
            f"{one[WRAPPED]:,.0f} wrapped. {self.cause}"
        )
        gain = shares.T[WRAPPED] / shares.T[FAULT]
        return [
            Claim(
                f"{self.workload} is faster with the agent than with the handler",
                "faster",
                " and ".join(f"{n:.1f}" for n in gain) + " times",
                min(gain) > 1,
                cause,
            ),
            *(
                Claim(
                    f"{self.workload}'s {mode} throughput is within a factor of {WITHIN} of the "
                    "paper's",
                    " and ".join(f"{share:.0%}" for share in papers),
                    " and ".join(f"{share:.1%}" for share in shares.loc[mode]),
                    all(1 / WITHIN <= n <= WITHIN for n in shares.T[mode] / self.paper.T[mode]),
                    cause,
                )
                for mode, papers in self.published.items()
            ),
        ]

    def draw(self, axes: Axes, rows: pd.DataFrame) -> None:
        def percents(some: pd.DataFrame) -> pd.DataFrame:
            return 100 * self.shares(some).rename(columns=WORKERS)

        bars(axes, rows, percents, "{:.1f}".format)
        axes.set(ylabel="throughput, in percent of native")

    def part(self, name: str, title: str, note: str) -> Part:
        experiment = partial(product, options=self.options, mode=self.modes, workers=list(WORKERS))
        note = f"With one and two workers. {note} Each request has a connection of its own."
        drawn = (self.summary, self.claims, self.draw)
        return Part(name, title, note, experiment, *drawn, program=Program.PAPERS)


NGINX = Server(
    "nginx",
    {**dict.fromkeys([FAULT, WRAPPED, GUARDED, LOCKSTEP], NATIVE), CALLS: NATIVE_CALLS},
    {FAULT: (0.05, 0.11), WRAPPED: (0.70, 0.98)},
    "The leader waits for its follower at each write to shared memory. Also, the paper's native "
    "server is held back by its network, and ours is on loopback.",
)
APACHE = Server(
    "httpd",
    dict.fromkeys([FAULT, WRAPPED], NATIVE),
    {WRAPPED: (0.5, 0.5)},
    "Its threads take turns under our monitor, and a process with threads makes every system call "
    "in lockstep.",
)
PARTS = [
    NGINX.part(
        "figure5",
        "Figure 5: nginx with rate limiting",
        "Debian's executable is patched as it runs, where the paper recompiles.",
    ),
    APACHE.part(
        "apache",
        "Figure 5: Apache",
        "Each is a process with eight threads. The paper's text gives only about half.",
    ),
]
