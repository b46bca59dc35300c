# SPDX-License-Identifier: MIT
"""The stored quick start is what the code gives. If it is not, run scripts/write_results.py."""

from pathlib import Path

import pytest

import pinfold
from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.sweep.folder import ResultsFolder
from pinfold.sweep.rerun import Stored

QUICKSTART = Path(__file__).parents[2] / "results/quickstart"


@pytest.mark.parametrize("policy", ["none", "eager", "lazy"])
def test_a_stored_point_comes_out_again(policy):
    """An update of Debian's packages moves the guest's code, and so the counts, a little."""
    stored = Stored(ResultsFolder(QUICKSTART))
    points = stored.experiment(stored.records()).points
    labels, point = next(each for each in points if each[1].policy == policy)
    (guest,) = build_guests([point])
    chosen = " and ".join(f"{name} == {value!r}" for name, value in labels.items())
    (row,) = pinfold.load(QUICKSTART).query(f"{chosen} and region != 'program'").itertuples()
    region = run_guest(guest).regions[row.region]

    for counter in ("cycles", "instructions", "rights_writes", "domain_faults", "retags"):
        assert getattr(region, counter) == pytest.approx(getattr(row, counter), rel=0.02, abs=4)


@pytest.mark.full
def test_the_whole_of_it_comes_out_exactly(cli):
    done = cli("rerun", QUICKSTART, "-o", "again")
    assert done.returncode == 0, done.stdout
