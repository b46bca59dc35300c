# SPDX-License-Identifier: MIT
"""A profile names its processor, and what follows from that without running a guest."""

import re
import subprocess
from pathlib import Path

import pytest

from pinfold.backends.illegal_instruction import describe
from pinfold.backends.qemu.cpu import cpu_option
from pinfold.boot.building import kernels_of
from pinfold.results.channel import IllegalInstruction
from pinfold.spec.point import Point
from pinfold.spec.processor import PROCESSORS
from pinfold.spec.profile import load_profile, parse_profile
from pinfold.support import sources
from pinfold.support.errors import InputError

SAMPLES = Path(__file__).parents[1] / "fixtures/samples"
OWN = Path("own.toml")


def point(**options):
    return Point.parse({"workload": "empty", **options})


@pytest.mark.parametrize("name", PROCESSORS)
def test_a_profile_that_names_no_processor_gets_the_one_it_is_like(name):
    changed = load_profile(sources.machines()[name]).changed([("core.clock_mhz", 3000)])
    text, removed = re.subn(r"(?m)^processor = .*$", "", changed.to_toml())
    assert (removed, parse_profile(text, OWN).processor.name) == (1, name)


def test_stored_profiles_get_a_processor():
    found = [load_profile(SAMPLES / name) for name in ("profile-1.toml", "profile-1-x86.toml")]
    assert [each.processor.name for each in found] == ["cortex-a7", "cascadelake"]


def test_a_named_processor_stands_and_must_fit_the_architecture():
    text = sources.machines()["zen3"].read_text()
    assert parse_profile(text.replace('"zen3"', '"cascadelake"'), OWN).processor.title != "Zen 3"
    with pytest.raises(InputError, match=r"own\.toml: .*'cortex-a7'.*cascadelake, zen3"):
        parse_profile(text.replace('"zen3"', '"cortex-a7"'), OWN)


def test_variants_and_their_baseline_see_no_rdrand():
    options = [{}, {"variants": 2}, {"variants": "off"}]
    hidden = ["-rdrand" in cpu_option(point(machine="zen3", **each)) for each in options]
    assert hidden == [False, True, True]


@pytest.mark.parametrize(
    ("machine", "option"),
    [("zen3", "CONFIG_MITIGATION_SRSO"), ("cortex-a15", "CONFIG_HARDEN_BRANCH_HISTORY")],
)
def test_mitigations_choose_another_kernel(machine, option):
    points = [point(machine=machine), point(machine=machine, mitigations=" Distribution")]
    assert [kernel.settings.get(option) for kernel in kernels_of(points)] == [None, "y"]
    with pytest.raises(InputError, match=r"mitigations: .*'on'.*off, distribution"):
        point(machine=machine, mitigations="on")


def test_a_profile_gives_the_default_of_mitigations(tmp_path):
    own, text = tmp_path / "own.toml", load_profile(sources.machines()["zen3"]).to_toml()
    own.write_text(text.replace('mitigations = "off"', 'mitigations = "distribution"'))
    settings = [{}, {"mitigations": "distribution"}, {"mitigations": "off"}]
    implied, named, off = points = [point(machine=str(own), **each) for each in settings]

    assert [kernel.mitigated for kernel in kernels_of(points)] == [True, True, False]
    assert implied.identity() == named.identity() != off.identity()
    with pytest.raises(InputError, match=r"own\.toml: mitigations: .*off, distribution"):
        parse_profile(text.replace('"off"', '"on"'), OWN)


@pytest.mark.parametrize(
    ("processor", "code", "said"),
    [
        ("cascadelake", "62f17548fed0", "`vpaddd %zmm0,%zmm1,%zmm2` .* needs AVX-512, which a"),
        ("cascadelake", "c5f892c8", "`kmovw %eax,%k1` .* needs AVX-512"),
        ("cascadelake", "c7f800000000", "`xbegin .*` .* needs TSX"),
        ("zen3", "62f17548fed0", "does not run on this guest's Zen 3. Build with -march=znver3"),
        ("zen3", "0f01fc", "`clzero` .* needs CLZERO"),
        ("zen3", "0f0b", "`ud2` .* is a deliberate trap"),
        ("zen3", "06", "the bytes 06 .* are no instruction"),
        ("zen3", "62", "are no instruction"),
        ("cortex-a7", "9f0c9de1", r"`lda r0, \[sp\]` .* does not run on this guest's Cortex-A7"),
        ("cortex-a7", "ffffffff", "are no instruction"),
    ],
)
def test_an_illegal_instruction_is_explained(processor, code, said):
    found = IllegalInstruction(1, False, bytes.fromhex(code), 0x1234, "")
    description = describe(found, PROCESSORS[processor], {})
    assert re.search(said, description), description
    assert "at 0x1234, which is in no file" in description


@pytest.mark.parametrize("processor", PROCESSORS.values(), ids=PROCESSORS)
def test_the_advised_flags_compile(processor):
    command = [processor.architecture.cc, *processor.compiler_flags.split(), "-dM", "-E", "-"]
    macros = subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout
    assert "__AVX512" not in macros
    assert "__AVX2__" in macros or "__ARM_NEON" in macros
