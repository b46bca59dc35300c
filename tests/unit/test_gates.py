# SPDX-License-Identifier: MIT
"""pinfold compare with several seeds and with a program's own numbers, on tables written here."""

import random

import pytest

from pinfold.results.compare import summary
from pinfold.results.compare.judgement import ONE_SEED, differences, judge
from pinfold.results.compare.pairs import Pairs
from pinfold.results.compare.rules import Rule
from pinfold.support.errors import InputError

OLD = [1000, 2000, 3000, 4000]


@pytest.fixture
def gate(tmp_path):
    """Judges two lists with a value for each seed. None is a seed that failed."""

    def judged(old, new, rule="cycles>+2%", name="cycles", **options):
        for side, values in (("old", old), ("new", new)):
            rows = [
                f"lazy,{seed},fail,program,\n" if n is None else f"lazy,{seed},pass,program,{n}\n"
                for seed, n in enumerate(values, 1)
            ]
            (tmp_path / side).mkdir(exist_ok=True)
            header = f"policy,seed,verdict,region,{name}\n"
            (tmp_path / side / "results.csv").write_text(header + "".join(rows))
        return judge(tmp_path / "old", tmp_path / "new", [Rule.parse(rule)], **options)

    return judged


@pytest.mark.parametrize(
    ("old", "new", "rule", "outcome"),
    [
        (OLD, [1050, 2102, 3147, 4200], "cycles>+2%", "broken"),
        (OLD, [1050, 1980, 3150, 4100], "cycles>+2%", "undecided"),
        (OLD, [1005, 1990, 3010, 4000], "cycles>+2%", "kept"),
        (OLD, [1020, 2040, 3060, 4080], "cycles>+2%", "kept"),
        (OLD, [1020, 2040, 3060, 4080], "cycles>=+2%", "broken"),
        (OLD, [900, 1802, 2700, 3600], "cycles<-5%", "broken"),
        (OLD, OLD, "cycles!=0%", "kept"),
        (OLD, [1005, 1990, 3010, 4000], "cycles!=0%", "undecided"),
        (OLD, [1005, 2011, 3015, 4020], "cycles!=0%", "broken"),
        (OLD, [1050, 2051, 3049, 4050], "cycles>+40", "broken"),
        (OLD, OLD, "cycles>2500", "undecided"),
        ([0] * 4, [9, 10, 9, 11], "cycles>+2%", "broken"),
        ([0] * 4, [0, 0, 1, 0], "cycles>+2%", "undecided"),
        ([0] * 4, [0] * 4, "cycles>+2%", "kept"),
        ([1, None, None], [1, 1, 1], "cycles>+2%", "undecided"),
    ],
)
def test_a_rule_is_judged_on_the_interval(gate, old, new, rule, outcome):
    found = gate(old, new, rule)
    assert (found.exit_status, len(found.undecided)) == (
        outcome == "broken",
        outcome == "undecided",
    )
    assert gate(old, new, rule, strict=True).exit_status == (outcome != "kept")
    assert "nan" not in summary.as_markdown(found)


def test_an_undecided_rule_is_named_with_the_seeds_that_it_needs(gate, cli):
    text = summary.as_markdown(gate(OLD, [1070, 1980, 3150, 4100]))
    assert "| 2,500 | 2,575 |" in text
    assert "+3.38% ± 5.49% | tie |" in text
    done = cli("compare", "old", "new", "--fail-if", "cycles>+2%", "--strict")
    assert done.returncode == 1
    assert "which does not decide cycles>+2%. It needs about 27 seeds" in done.stdout


def test_sweeps_are_compared_on_the_seeds_that_they_share(gate):
    for old, new in ((OLD, OLD[:2]), (OLD[:2], OLD)):
        found = gate(old, new)
        assert (found.failures, len(found.notes)) == ([], 1)
        assert "the 2 that they share" in found.notes[0]
    assert "seed=4: has the verdict fail" in gate(OLD[:2], [*OLD[:3], None]).failures[0]
    assert "is missing" in gate(OLD, OLD[:1]).failures[0]
    assert gate(OLD[:1], OLD[:1]).notes == [ONE_SEED]


def test_a_rerun_stays_exact(gate, tmp_path):
    gate(OLD, [*OLD[:3], 4001])
    assert differences(Pairs.of(tmp_path / "old", tmp_path / "new")) == [
        "policy=lazy seed=4, region program: cycles went from 4,000 to 4,001"
    ]


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize("name", ["seconds", "latency.p99", "a & b", "<b>x>1"])
def test_a_programs_number_keeps_its_name_and_its_digits(gate, name, seeds):
    found = gate([-2.5e-7] * seeds, [-1.25e-7] * seeds, f"{name} > +10%", name)
    assert f"{name} went from -2.5e-07 to -1.25e-07 (+50.00%" in found.failures[0]
    text = summary.as_markdown(found)
    assert "-1.25e-07 |" in text
    assert "<b>" not in text
    assert gate([1e-7] * seeds, [2e-7] * seeds, f"{name}>1.5e-7", name).failures


def test_a_programs_number_may_be_absent_but_not_lost(gate):
    assert not gate([1.5, ""], [1.5, ""], "rate<-1%", "rate").failures
    assert "has no rate" in gate([1.5, 2], [1.5, ""], "rate<-1%", "rate").failures[0]
    assert "has no rate" in gate([1.5, 2], ["", ""], "rate<-1%", "rate").failures[0]
    with pytest.raises(InputError, match="unknown column 'seconds'"):
        gate(OLD, OLD, "seconds>+1%")


@pytest.mark.full
def test_a_gate_seldom_alarms_on_layout_alone(gate):
    """Each build's layout moves each seed by 3%. Even a bound of 0 alarms in at most 5%."""
    chance = random.Random(1)

    def build():
        return [round(chance.gauss(1e6, 3e4)) for _ in range(8)]

    assert sum(gate(build(), build(), "cycles>+0%").exit_status for _ in range(100)) <= 5
