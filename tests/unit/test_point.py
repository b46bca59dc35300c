# SPDX-License-Identifier: MIT
import json
from pathlib import Path

import pytest

from pinfold.build import kconfig
from pinfold.spec.architecture import ARM
from pinfold.spec.point import OPTIONS, Point
from pinfold.spec.profile import load_profile
from pinfold.support import sources
from pinfold.support.errors import InputError

A7 = sources.machines()["cortex-a7"].read_text()


def test_defaults():
    point = Point.parse({"workload": "empty"})
    assert (point.machine, point.backend, point.policy) == ("cortex-a7", "qemu", "lazy")
    assert (point.cores, point.domain_count, point.memory, point.seed) == (4, 11, "256M", 1)


@pytest.mark.parametrize(
    ("option", "typed", "value"),
    [
        ("machine", "Cortex-A53", "cortex-a53"),
        ("policy", " LRU", "lru"),
        ("cores", "16", 16),
        ("memory", "1g", "1024M"),
        ("memory", "0.5 GiB", "512M"),
        ("memory", "128MB", "128M"),
        ("memory", 128, "128M"),
    ],
)
def test_spellings(option, typed, value):
    assert getattr(Point.parse({"workload": "empty", option: typed}), option) == value


@pytest.mark.parametrize(
    ("option", "typed", "message"),
    [
        ("cores", 0, "from 1 to 16"),
        ("cores", 17, "from 1 to 16"),
        ("cores", True, "from 1 to 16"),
        ("cores", "2.5", "from 1 to 16"),
        ("domains", 12, "from 1 to 11 on cortex-a7"),
        ("domains", 0, "from 1 to 11"),
        ("domains", "many", "integer"),
        ("policy", "lazzy", "Did you mean 'lazy'.*lazy, libmpk, lru, none"),
        ("policy", "opt", "only pinfold replay"),
        ("policy", "libmpk:50", "opens a pool to every thread"),
        ("flush", "tlb", "policy, auto, page, asid, all"),
        ("open", "exit", "policy, entry, fault"),
        ("machine", "pi", "cortex-a72-poe, zen3; or name a file"),
        ("backend", "bochs", "qemu, stock-qemu"),
        ("workload", "nothing.c", "nothing.c is not one"),
        ("memory", "8M", "64M to 2G"),
        ("memory", "lots", "64M to 2G"),
        ("timeout", 0, "greater than 0"),
        ("timeout", "nan", "timeout"),
        ("seed", -1, "from 0 to"),
        ("args", ["a\0b"], "NUL"),
        ("args", ["x" * 200_000], "limit"),
    ],
)
def test_refusals(option, typed, message):
    with pytest.raises(InputError, match=message):
        Point.parse({"workload": "empty", option: typed})


def test_a_point_of_the_first_release_is_restored():
    samples = Path(__file__).resolve().parents[1] / "fixtures/samples"
    record = json.loads(min(samples.glob("results-2/points/*/record.json")).read_text())
    samples /= "results-2/sweep-sources"
    point = Point.restore(record["provenance"]["point"], lambda path: samples / path.name)
    assert point.workload == str(samples / "exit.c")


def test_a_point_moves_with_its_files(tmp_path):
    for name in ("a/root", "a/in", "b/root", "b/in"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    options = {"workload": "/bin/sh", "rootfs": "root", "files": ["in"], "args": ["/a"]}
    a, b = (Point.parse(options, tmp_path / folder) for folder in "ab")
    assert a.image_program == "/bin/sh"
    assert a.moved(lambda path: tmp_path / "b" / path.name) == b != a


def test_built_in_profiles_have_the_published_geometry():
    a7, a53 = (
        load_profile(sources.machines()[name]).values() for name in ("cortex-a7", "cortex-a53")
    )
    names = ["core.clock_mhz", "main_tlb.entries", "main_tlb.ways", "l1i.line_bytes", "l2.ways"]
    assert [a7[name] for name in names] == [900, 256, 2, 32, 8]
    assert [a53[name] for name in names] == [1200, 512, 4, 64, 16]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (', source = "Raspberry Pi 2 Model B"', "", "clock-mhz: needs exactly one of source"),
        ("misprediction =", "mispredict =", "Did you mean 'cycles.misprediction'"),
        ("wake =", "# wake =", "lacks cycles.wake"),
        ("entries = { value = 256, source", "entries = { value = 250, source", "main_tlb.entries"),
        ("ways = { value = 8", "ways = { value = 0", "l2.ways: must be from 1 to 32"),
        ('"arm"', '"mips"', "unknown architecture"),
        ("format = 2", "format = 3", "has format 3"),
    ],
)
def test_bad_profiles(tmp_path, old, new, message):
    assert old in A7
    (tmp_path / "mine.toml").write_text(A7.replace(old, new))
    with pytest.raises(InputError, match=message):
        Point.parse({"workload": "empty", "machine": "mine.toml"}, tmp_path)


@pytest.mark.parametrize("name", ["ARM_LPAE", "ARM_PAN", "CPU_SW_DOMAIN_PAN"])
def test_a_kernel_without_usable_domains_is_refused(tmp_path, name):
    (tmp_path / "fragment").write_text(f"CONFIG_{name}=y\r\n")
    with pytest.raises(InputError, match=f"CONFIG_{name} cannot work"):
        kconfig.wanted(ARM, tmp_path / "fragment")


def test_options_that_kconfig_drops_are_found(tmp_path):
    (tmp_path / "merged").write_text("CONFIG_A=y\n# CONFIG_B is not set\nCONFIG_C=y\n")
    wanted = {"CONFIG_A": "y", "CONFIG_B": "y", "CONFIG_C": "n", "CONFIG_D": "n"}
    assert kconfig.dropped(wanted, tmp_path / "merged") == ["CONFIG_B=y", "CONFIG_C=n"]


@pytest.mark.parametrize(
    ("option", "value", "idle", "applying"),
    [
        ("flush", "all", {"policy": "none"}, {}),
        ("domains", 2, {"policy": "none"}, {}),
        ("cpu_model", "out-of-order", {}, {"backend": "gem5"}),
        ("quantum", 50, {"backend": "stock-qemu"}, {}),
        ("read_ahead", 1, {"machine": "cascadelake"}, {"machine": "cascadelake", "variants": 2}),
    ],
)
def test_only_an_option_that_applies_changes_the_identity(option, value, idle, applying):
    def changes(others):
        plain = {"workload": "empty", **others}
        return Point.parse(plain).identity() != Point.parse({**plain, option: value}).identity()

    assert (changes(idle), changes(applying)) == (False, True)


def test_every_field_but_the_command_is_a_declared_option():
    assert Point.model_fields.keys() - OPTIONS.keys() == {"workload", "args", "client_args"}
