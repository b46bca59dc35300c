# SPDX-License-Identifier: MIT
"""A user's policy is checked before anything boots."""

import pytest

import pinfold
from pinfold.boot.building import build_programs
from pinfold.spec.experiment import load_experiment
from pinfold.spec.point import Point
from pinfold.support.errors import InputError

TEMPLATE = """#include "policy.h"
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
{top}
static struct pf_choice place(const struct pf_request *r) {{ {body} }}
const struct pf_policy PF_POLICY = {{.place = place}};
"""


@pytest.fixture
def policy(tmp_path):
    def write(body="return pf_take(r, r->pool % r->domain_count);", top="", text=TEMPLATE):
        path = tmp_path / "my policy.c"
        path.write_bytes(text.format(top=top, body=body).encode())
        return path

    return write


@pytest.fixture
def misses(tmp_path):
    (tmp_path / "t.csv").write_text("core,pool\n0,0\n0,2\n0,1\n0,0\n0,1\n")
    return lambda file: pinfold.replay(tmp_path / "t.csv", [file], domains=2).misses.iloc[0]


def check(file, machine):
    build_programs([Point.parse({"workload": "empty", "policy": str(file), "machine": machine})])


def test_an_edit_takes_effect_even_in_a_header(policy, misses, tmp_path):
    file = policy("return pf_take(r, r->pool % WAYS);", '#include "ways.h"')
    for ways, expected in ((2, 4), (1, 5)):
        (tmp_path / "ways.h").write_text(f"#define WAYS {ways}\n")
        assert misses(file) == expected


def test_a_file_from_windows_works(policy, misses):
    assert misses(policy(text="\ufeff" + TEMPLATE.replace("\n", "\r\n"))) == 4


def test_a_file_on_an_axis_is_relative_to_the_experiment(policy, tmp_path):
    file = policy()
    (tmp_path / "e.toml").write_text("workload = 'empty'\naxes.policy = ['lru', 'my policy.c']")
    points = load_experiment(tmp_path / "e.toml").points
    assert [(labels["policy"], point.users_policy) for labels, point in points] == [
        ("lru", None),
        ("my policy.c", file.resolve()),
    ]


@pytest.mark.parametrize("machine", ["cortex-a7", "cascadelake"])
@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"body": "return pf_take(r, 0)"}, r"my policy.c:6:\d+: error: expected ';'"),
        ({"body": "return pf_take(r, rand());"}, "implicit declaration of function 'rand'"),
        ({"top": "int rand(void);", "body": "return pf_take(r, rand());"}, "needs rand"),
        ({"top": "#include <stdio.h>"}, "stdio.h: No such file"),
        ({"top": "int counter;"}, "declare counter as static"),
        ({"body": "return pf_take(r, r->pool * 0.3);"}, "floating point|SSE"),
        ({"body": "volatile char a[9000]; return pf_take(r, a[r->pool]);"}, "frame size"),
        ({"text": "static int nothing;"}, "defines no policy"),
    ],
)
def test_what_a_kernel_cannot_run_is_refused(policy, parts, message, machine):
    with pytest.raises(InputError, match=message):
        check(policy(**parts), machine)


def test_64_bit_division_is_refused_only_on_arm(policy):
    file = policy("return pf_take(r, pf_tick(r) % r->domain_count);")
    check(file, "cascadelake")
    with pytest.raises(InputError, match="no 64-bit division"):
        check(file, "cortex-a7")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return pf_answer(0);", "line 3: the policy answered 0 for pool 2 .* pf_take"),
        ("return pf_take(r, r->history->notes[8 + r->pool]);", "my policy.c crashed"),
    ],
)
def test_a_wrong_policy_is_named_in_a_replay(policy, misses, body, message):
    with pytest.raises(InputError, match=message):
        misses(policy(body))
