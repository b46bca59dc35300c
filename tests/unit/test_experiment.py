# SPDX-License-Identifier: MIT
import pytest

from pinfold.spec.experiment import load_experiment
from pinfold.support import sources
from pinfold.support.errors import InputError

CLEAN = """workload = "kv.c"
args = ["--pools", "{pools}"]

[axes]
cores = [1, 2]
policy = ["none", "lazy"]
pools = [8]
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "kv.c").touch()

    def write_and_load(text, encoding="utf-8", **options):
        (tmp_path / "experiment.toml").write_bytes(text.encode(encoding))
        return load_experiment(tmp_path / "experiment.toml", **options)

    return write_and_load


def test_the_axis_workload_may_be_a_table_of_commands(load):
    text = """args = "--work 5"
    axes.workload = { few = "pools --pools {cores}", "My own" = ["kv.c", "a b"] }"""
    assert [(labels, point.args) for labels, point in load(text).points] == [
        ({"workload": "few"}, ("--pools", "4", "--work", "5")),
        ({"workload": "My own"}, ("a b", "--work", "5")),
    ]
    with pytest.raises(InputError, match="'few' must be a program"):
        load("axes.workload.few = ''")


def test_every_combination_in_order(load, tmp_path):
    experiment = load(CLEAN)
    assert experiment.axes == ["cores", "policy", "pools"]
    assert [(p.cores, p.policy) for _, p in experiment.points] == [
        (1, "none"),
        (1, "lazy"),
        (2, "none"),
        (2, "lazy"),
    ]
    labels, point = experiment.points[1]
    assert labels == {"cores": 1, "policy": "lazy", "pools": 8}
    assert (point.workload, point.args) == (str(tmp_path / "kv.c"), ("--pools", "8"))


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[axes]", "[Axes]").replace("cores", "CORES").replace("lazy", "Lazy"),
        CLEAN.replace('["--pools", "{pools}"]', '"--pools {pools}"'),
        CLEAN.replace("[8]", "8").replace("[1, 2]", '["1", "2"]'),
    ],
)
def test_as_users_type_it(load, typed):
    assert load(typed).points == load(CLEAN).points


def test_placeholders(load):
    text = 'workload = "empty"\nn = 3\nargs = ["{cores}x{n}", "{domains}", "{{n}}", "{1: 2}", 7]'
    ((labels, point),) = load(text).points
    assert (labels, point.args) == ({}, ("4x3", "11", "{n}", "{1: 2}", "7"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cores =", "core =", "unknown axis 'core'. Did you mean 'cores'"),
        ("workload =", "program =", "unknown key 'program'.*Choose from: workload"),
        ('workload = "kv.c"', "", "workload: is missing"),
        ('"lazy"', '"lasy"', "unknown policy 'lasy'"),
        ("pools = [8]", "", r"\{pools\} has no value"),
        ("[8]", "[]", "'pools' has no values"),
        ("[8]", "[[8]]", "belongs directly under"),
        ("[8]", "[true]", "must be a number or a string"),
        ("[1, 2]", "[1, 1]", "repeats a value"),
        ('"none"', '"LAZY"', "repeats a value"),
        ("[axes]", "seed = [1, 2]\n[axes]", r"belongs directly under \[axes\]"),
        ("[axes]", "[axes]\nCores = [3]", "are the same key"),
        ("[1, 2]", "[1; 2]", "not valid TOML.*line 5"),
        ("pools", "cycles", "name of a column"),
        ("[8]", f"{list(range(400))}\nseed = {list(range(400))}", "640,000 points.*100,000"),
        ('"kv.c"', "\u201ckv.c\u201d", "line 1.*curly quotes"),
        ('"kv.c"', r'"src\kv.c"', "backslash is an escape"),
        ('"kv.c"', r'"src\test.c"', "with / between its folders"),
        ('"kv.c"', r"'src\kv.c'", "with / between its folders"),
        ('workload = "kv.c"', '"workload = ""kv.c"""', "spreadsheet"),
        ('"lazy"]', '"lazy"],,', "spreadsheet"),
        ("cores =", "cores\u00a0=", "no-break"),
        ("[1, 2]", "1, 2", "goes in brackets"),
        ('"kv.c"', "kv.c", "Text goes in quotes"),
        ("\n", "\r", "CR alone"),
        ('["--pools", "{pools}"]', r"'data\in {pools}'", "Write a path with /"),
        ('["--pools", "{pools}"]', "'\u201ca b\u201d {pools}'", "straight quotes"),
        ("[8]", '[8]\nfiles = ["kv.c"]', r"files belongs above \[axes\]"),
        ("[axes]", 'files = "in{pools}"\n[axes]', "files: there is no folder or file .*in8"),
        ("[axes]", 'target = "a"\n[axes]', "no project"),
        ("workload", "format = 9\nworkload", "has format 9"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals_name_the_file_and_the_cause(load, old, new, message):
    with pytest.raises(InputError, match=f"experiment.toml: .*{message}"):
        load(CLEAN.replace(old, new))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_refused_by_name(load, encoding):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load(CLEAN, encoding)


def test_an_option_that_is_given_fixes_its_axis(load):
    text = CLEAN + "cycles.memory = [100, 200]"
    experiment = load(text, cores="8", seed="3", constants=["cycles.memory=7", "cycles.wake=9"])
    assert [labels for labels, _ in experiment.points] == [
        {"cores": 8, "policy": policy, "pools": 8, "cycles.memory": 7}
        for policy in ("none", "lazy")
    ]
    point = experiment.points[0][1]
    assert (point.seed, dict(point.constants)) == (3, {"cycles.memory": 7, "cycles.wake": 9})


def test_paths_that_are_given_start_at_the_current_folder(load, tmp_path, monkeypatch):
    here = tmp_path / "here"
    here.mkdir()
    monkeypatch.chdir(here)
    for path in (tmp_path / "a", tmp_path / "b", tmp_path / "p.c", here / "b", here / "p.c"):
        path.touch()
    ((labels, point), _) = load('files = ["a", "b"]\n' + CLEAN, policy="p.c", files=["b"]).points
    assert (labels["policy"], point.policy) == ("p.c", str(here / "p.c"))
    assert point.files == (("a", str(tmp_path / "a")), ("b", str(here / "b")))
    assert point.workload == str(tmp_path / "kv.c")


def test_a_target_is_for_the_projects_among_the_workloads(load):
    points = load('target = "a"\naxes.workload = [".", "empty"]').points
    assert [point.target for _, point in points] == ["a", None]


def test_files_and_target_may_be_names_of_the_users_own(load):
    text = 'workload = "kv.c"\nargs = "{files} {target}"\naxes = {files = [1], target = [2]}'
    ((labels, point),) = load(text).points
    assert (labels, point.args, point.files) == ({"files": 1, "target": 2}, ("1", "2"), ())


@pytest.mark.parametrize("name", sources.experiments())
def test_built_in_experiments_load(name):
    assert len(load_experiment(sources.experiments()[name]).points) > 1


@pytest.mark.parametrize(
    ("head", "axis", "options", "seeds"),
    [
        ("seeds = 2", "", {}, [1, 2]),
        ("seeds = 2", "", {"seeds": 3}, [1, 2, 3]),
        ("seeds = 2", "", {"seed": "7"}, [7]),
        ("seed = 9", "", {"seeds": 2}, [1, 2]),
        ("", "seed = [8, 9]", {"seeds": 1}, [1]),
    ],
)
def test_seeds_are_the_last_axis(load, head, axis, options, seeds):
    text = f'workload = "empty"\nargs = "{{seed}}"\n{head}\n[axes]\n{axis}\ncores = [1]'
    experiment = load(text, **options)
    assert experiment.axes == ["cores", "seed"]
    assert [(p.seed, p.args) for _, p in experiment.points] == [(n, (str(n),)) for n in seeds]


def test_combinations_can_be_left_out(load):
    text = (
        CLEAN + '[[exclude]]\nCores = 2\npolicy = ["NONE"]\n[[exclude]]\ncores = 1\npolicy = "lazy"'
    )
    assert [(p.cores, p.policy) for _, p in load(text).points] == [(1, "none"), (2, "lazy")]
    assert [p.policy for _, p in load(text, cores="2").points] == ["lazy"]


MACHINES = 'workload = "empty"\n[axes]\nmachine = ["cortex-a7", "cascadelake"]\n'


@pytest.mark.parametrize(
    ("axis", "points", "reason"),
    [
        ("domains = [4, 14]", 3, "domains=14: domains: must be from 1 to 11"),
        ('variants = ["off", 2]', 3, "variants=2: variants: the monitor is for x86-64"),
        ("cycles.l3 = [40, 50]", 2, "cycles.l3=40 and 1 more: unknown constant"),
    ],
)
def test_what_a_machine_cannot_have_is_skipped(load, axis, points, reason):
    experiment = load(MACHINES + axis)
    (note,) = experiment.skipped
    assert len(experiment.points) == points
    assert note.startswith(f"Skipped machine=cortex-a7 {reason}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MACHINES + "domains = [4, 40]", "must be from 1 to 11"),
        (MACHINES + "cycles.l4 = [4]", "Did you mean"),
        (MACHINES + "l2.ways = [8, 3]", "must be the ways times"),
        (MACHINES + "[[exclude]]\nmachin = 1", "exclude: unknown axis 'machin'"),
        (MACHINES + "[[exclude]]\nmachine = 'a7'", "exclude: unknown value of machine 'a7'"),
        (MACHINES + "[[exclude]]", "exclude: must be tables"),
        (MACHINES + "[[exclude]]\nmachine = ['cortex-a7', 'cascadelake']", "leaves no point"),
        ("exclude = 3\n" + MACHINES, "exclude: must be tables"),
        ("seeds = 0\n" + MACHINES, "seeds: must be a whole number"),
        ("seeds = 2\n" + MACHINES + "seed = [1]", "both seed and seeds"),
    ],
)
def test_a_mistake_is_not_skipped(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)
