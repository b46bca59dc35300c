# SPDX-License-Identifier: MIT
"""pinfold compare, on tables written here."""

import pytest

from pinfold.results.compare import summary
from pinfold.results.compare.judgement import ONE_SEED, differences, judge
from pinfold.results.compare.pairs import Pairs
from pinfold.results.compare.rules import Rule
from pinfold.support.errors import InputError

HEADER = "cores,policy,verdict,region,cycles,retags"
OLD = ["1,lazy,pass,program,1000,0", "1,lazy,pass,loop,200,0", "2,lazy,pass,program,1000,10"]


@pytest.fixture
def sweeps(tmp_path):
    def write(new, old=OLD, header=HEADER, old_header=HEADER):
        for name, lines in (("old", [old_header, *old]), ("new", [header, *new])):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "results.csv").write_text("\n".join(lines) + "\n")
        return tmp_path / "old", tmp_path / "new"

    return write


def failures(folders, *rules, regions=()):
    return judge(*folders, list(map(Rule.parse, rules)), regions).failures


@pytest.mark.parametrize(
    ("rule", "loop", "fails"),
    [
        ("cycles>+5%", "210,0", False),
        ("cycles>+5%", "211,0", True),
        ("cycles>=+5%", "210,0", True),
        ("cycles>+5%", "1,0", False),
        (" Cycles > 5.5 % ", "211,0", False),
        (" Cycles > 5.5 % ", "212,0", True),
        ("cycles<-5%", "190,0", False),
        ("cycles<-5%", "189,0", True),
        ("cycles!=0%", "200,0", False),
        ("cycles!=0%", "199,0", True),
        ("cycles>+10", "210,0", False),
        ("cycles>+10", "211,0", True),
        ("retags>+1000%", "200,0", False),
        ("retags>+1000%", "200,1", True),
        ("retags>10", "200,10", False),
        ("retags>10", "200,11", True),
    ],
)
def test_rules(sweeps, rule, loop, fails):
    new = [OLD[2], f"1,lazy,pass,loop,{loop}", OLD[0]]
    assert len(failures(sweeps(new), rule)) == fails


@pytest.mark.parametrize("rule", ["cycles", "cycles>", "cycles>five", ">5%", "cycels>+5%", ""])
def test_a_bad_rule_is_refused(sweeps, rule):
    with pytest.raises(InputError, match=r"fail-if: .*(must be like|Did you mean 'cycles')"):
        failures(sweeps(OLD), rule)


@pytest.mark.parametrize(
    ("new", "without_rules", "message"),
    [
        ([*OLD[:2], "2,lazy,leak,program,,"], 1, "has the verdict leak, and had pass"),
        ([*OLD, "4,lazy,panic,program,,"], 1, "cores=4 policy=lazy: has the verdict panic"),
        (OLD[:2], 0, "cores=2 policy=lazy: is missing from the new sweep"),
        (OLD[::2], 0, "has lost the region loop"),
        ([*OLD[:2], "2,lazy,pass,program,,"], 0, "has no cycles to judge by"),
    ],
)
def test_nothing_escapes_a_rule(sweeps, new, without_rules, message):
    (failure,) = failures(sweeps(new), "cycles>+5%")
    assert message in failure
    assert len(failures(sweeps(new))) == without_rules


def test_new_and_mended_points_are_only_noted(sweeps):
    folders = sweeps([*OLD, "4,lazy,pass,program,1,1"], [*OLD[:2], "2,lazy,timeout,program,,"])
    judgement = judge(*folders, [Rule.parse("cycles>+5%")])
    assert judgement.failures == []
    assert judgement.notes == [
        ONE_SEED,
        "cores=2 policy=lazy: passes, and had timeout",
        "cores=4 policy=lazy: is new",
    ]


@pytest.mark.parametrize("verdict", ["error", "unsupported"])
def test_a_point_that_never_ran_is_no_baseline(sweeps, verdict):
    (failure,) = failures(sweeps(OLD, [*OLD[:2], f"2,lazy,{verdict},program,,"]), "cycles>+5%")
    assert failure.startswith("cores=2 policy=lazy: did not run in the old sweep")


def test_a_region_can_be_chosen(sweeps):
    folders = sweeps([OLD[0], "1,lazy,pass,loop,400,0", OLD[2]])
    assert failures(folders, "cycles>+5%", regions=["program"]) == []
    assert failures(folders, "cycles>+5%", regions=["loop"]) == [
        "cores=1 policy=lazy, region loop: cycles went from 200 to 400 (+100.00%), "
        "which breaks cycles>+5%"
    ]
    with pytest.raises(InputError, match="Did you mean 'loop'"):
        failures(folders, regions=["lop"])


def test_axes_pair_in_any_order_and_a_fixed_one_may_be_absent(sweeps):
    swapped = ["lazy,1,pass,program,1000,0", "lazy,1,pass,loop,200,0", "lazy,2.0,pass,program,9,10"]
    folders = sweeps(swapped, header="policy,cores,verdict,region,cycles,retags")
    assert differences(Pairs.of(*folders)) == [
        "cores=2 policy=lazy, region program: cycles went from 1,000 to 9"
    ]
    fewer = sweeps([row.replace("lazy,", "") for row in OLD], header=HEADER.replace("policy,", ""))
    assert differences(Pairs.of(*fewer)) == []


def test_sweeps_without_axes(sweeps):
    header = "verdict,region,cycles"
    folders = sweeps(["pass,program,3"], ["pass,program,2"], header, header)
    assert failures(folders, "cycles>+0")[0].startswith("the only point, region program")


@pytest.mark.parametrize(
    ("new", "header", "message"),
    [
        (["lazy,pass,program,1,1"], HEADER.removeprefix("cores,"), "has no axis cores"),
        (["8,lazy,pass,program,1,1"], HEADER, "no point in common"),
        ([], HEADER, "no point in common"),
        ([*OLD, OLD[1]], HEADER, "two rows for the region loop"),
        (["1,lazy,pass,program,1"], HEADER.removesuffix(",retags"), "no column retags"),
    ],
)
def test_what_cannot_be_compared_is_refused(sweeps, new, header, message):
    with pytest.raises(InputError, match=message):
        failures(sweeps(new, header=header), "retags>+0")


def test_the_command_and_its_summary(cli, sweeps, tmp_path):
    name = "<b>|@all"
    sweeps([f"1,{name},pass,program,1100,0"], [f"1,{name},pass,program,1000,0"])
    assert cli("compare", "old", "new").returncode == 0
    done = cli("compare", "old", "new", "--fail-if", "cycles>+5%", "--markdown", "pr/summary.md")

    assert done.returncode == 1
    assert done.stdout.endswith("FAILED the gate (cycles>+5%): 1 of 1 points compared\n")
    text = (tmp_path / "pr/summary.md").read_text()
    assert r"| cores=1 policy=\<b\>\|@&#8203;all | program | 1,000 | 1,100 | +10.00% |" in text


def test_a_summary_fits_a_comment(sweeps):
    old, new = ([f"{n},lazy,pass,program,{n + more},0" for n in range(3000)] for more in (0, 9))
    text = summary.as_markdown(judge(*sweeps(new, old), [Rule.parse("cycles>+0%")]))
    assert "and 2,970 more" in text
    assert len(text) < 65_536
