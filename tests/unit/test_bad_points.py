# SPDX-License-Identifier: MIT
"""No value of any option or of any profile's constant gives a traceback."""

from contextlib import suppress
from pathlib import Path

import pytest

from pinfold.spec.point import Point
from pinfold.spec.profile import MAX_VALUE, load_profile
from pinfold.support import sources
from pinfold.support.errors import InputError

ODD_VALUES = [
    *(None, True, 0, -1, 2**64, 10**5000, 1.5, float("nan"), b"x", Path("x")),
    *("", " ", "\0", "\udc80", "9" * 5000, "a" * 5000, "~nobody/x", "/", "\u0663", "/dev/zero"),
    *([], [[]], [1], [None], [[1, 2]], [["a"]], [["a", "b", "c"]], [{}], {"a": 1}, ["\0"], ["="]),
]


def test_each_value_is_taken_or_is_refused_in_our_own_words():
    messages = []
    for option in Point.model_fields:
        for value in ODD_VALUES:
            try:
                Point.parse({"workload": "empty", option: value}).identity()
            except InputError as error:
                messages.append(str(error))
    assert len(messages) > 20 * len(Point.model_fields)
    assert not [each for each in messages if "set_int_max" in each or "to unpack" in each]


def test_a_list_of_the_wrong_kind_is_named():
    with pytest.raises(InputError, match=r"files: must hold texts such as 'data/input.txt', not 5"):
        Point.parse({"workload": "empty", "files": [5]})


def test_only_costs_and_sizes_may_be_huge():
    profile, taken = load_profile(sources.machines()["zen3"]), []
    for name in profile.constants:
        with suppress(InputError):
            profile.changed([(name, 0)])
        with suppress(InputError):
            profile.changed([(name, MAX_VALUE)])
            taken.append(name)
    others = [name for name in taken if not name.startswith("cycles.") and "bytes" not in name]
    # The models only divide by these, or ask whether they are 0.
    assert set(others) == {
        "core.maintenance_flushes_micro_tlbs",
        "core.window",
        "core.prefetch_depth",
    }
