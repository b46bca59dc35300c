# SPDX-License-Identifier: MIT
"""Table IV, Figure 5 and the scanner test, judged on made-up tables."""

import pandas as pd
import pytest

from pinfold.studies.papers.shreds import compilation, coverage, end_to_end
from pinfold.studies.papers.shreds.applications import NAMES

USUAL = {
    **dict.fromkeys(["cycles", "instructions", "memory_kib", "bytes", "vanilla_bytes"], 1000),
    **dict.fromkeys(["make_seconds", "vanilla_make_seconds"], 10),
    **{"domain_faults": 0, "pool_kib": 0, "output": "same"},
}


def rows(build="shreds", **changes):
    """Two seeds. The changes are to that build of lighttpd, with the second seed."""
    return pd.DataFrame(
        {"workload": name, "build": each, "seed": seed, "pieces": int(each == "plain"), **USUAL}
        | (changes if (name, each, seed) == ("lighttpd", build, 2) else {})
        for name in NAMES
        for each in ("plain", "baseline", "shreds")
        for seed in (1, 2)
    )


@pytest.mark.parametrize(
    ("part", "changes", "holds", "cause"),
    [
        (end_to_end, {"cycles": 1460, "memory_kib": 1720}, [True, True], ""),
        (end_to_end, {"cycles": 1480}, [False, True], "lighttpd's: 240 cycles"),
        (
            end_to_end,
            {"memory_kib": 1740, "pool_kib": 16},
            [True, False],
            "370 KiB more, of which 8",
        ),
        (end_to_end, {"build": "plain", "cycles": 1, "memory_kib": 1}, [True, True], ""),
        (end_to_end, {"build": "baseline", "cycles": 500}, [False, True], "lighttpd's: 250 cycles"),
        (compilation, {"make_seconds": 34, "bytes": 1720}, [True, True], ""),
        (compilation, {"make_seconds": 35}, [False, True], "lighttpd's, +125.00%"),
        (compilation, {"bytes": 1740}, [True, False], "add 370 bytes"),
        (coverage, {}, [True, True, True], ""),
        (coverage, {"build": "plain", "pieces": 0}, [False, True, True], "lighttpd"),
        (coverage, {"pieces": 1}, [True, False, True], "lighttpd"),
        (coverage, {"output": "other"}, [True, True, False], "lighttpd"),
    ],
)
def test_a_claim_follows_from_the_rows(part, changes, holds, cause):
    claims = part.claims(rows(**changes))

    assert [claim.holds for claim in claims] == holds
    assert all(cause in claim.cause for claim in claims if not claim.holds)


def test_the_papers_means_are_those_of_its_rows():
    paper = end_to_end.PAPER
    assert list(paper.loc[NAMES].mean()) == pytest.approx(list(paper.loc["mean"]), abs=0.005)
