# SPDX-License-Identifier: MIT
"""Kernels that have none of pinfold's patches: Debian's 6.1, and the newest in its archive."""

import re
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

import pytest

from pinfold.build import cache, debian
from pinfold.spec.point import Point
from pinfold.studies.conformance import cases
from pinfold.studies.validation import published, runs
from pinfold.studies.validation.hardware.boards import all_boards

pytestmark = pytest.mark.full

RACES = ",".join(map(str, cases.RACES.cases))


def unpacked(suite, architecture, virtual, pattern):
    """The folder of the package that `virtual` depends on."""

    def make(into):
        with tempfile.TemporaryDirectory() as state:
            archive = debian.Archive(Path(state), "deb", architecture)
            archive.update((suite,), f"Finding {virtual}")
            package = next(n for n in archive.dependencies(virtual) if re.fullmatch(pattern, n))
            file = archive.download(package, archive.versions(package)[0], package)
            files = subprocess.Popen(["dpkg-deb", "--fsys-tarfile", file], stdout=subprocess.PIPE)
            with files:
                command = ["tar", "-x", "--exclude=*.ko*"]
                subprocess.run(command, stdin=files.stdout, cwd=into, check=True)

    return cache.artefact("debian-linux", cache.digest(suite, architecture, virtual), make)


def image(architecture, flavour):
    folder = unpacked("bookworm", architecture, f"linux-image-{flavour}", r"linux-image-6\.1\..*")
    return next(folder.glob("boot/vmlinuz-*"))


@pytest.mark.parametrize(
    ("machine", "architecture", "flavour"),
    [
        ("cascadelake", "amd64", "amd64"),
        ("cortex-a7", "armhf", "armmp"),
        ("cortex-a53-poe", "arm64", "arm64"),
    ],
)
def test_an_image_passes_the_races_and_names_what_it_lacks(cli, machine, architecture, flavour):
    options = ["--kernel-image", image(architecture, flavour), "--machine", machine]

    done = cli("test", *options, "--cores", 2, "--case", f"1,sas,{RACES}")
    assert done.returncode == 0, done.stdout
    assert "unsupported: shreds need pinfold's patches" in done.stdout
    refused = cli("run", "pools", *options, "--json")
    assert (refused.returncode, refused.record["verdict"]) == (3, "unsupported")


def test_an_image_with_lpae_is_refused_by_name(cli):
    done = cli("run", "empty", "--kernel-image", image("armhf", "armmp-lpae"), "--json")
    assert (done.record["verdict"], "uses LPAE" in done.record["reason"]) == ("error", True)


@pytest.mark.parametrize(
    ("board", "architecture", "flavour"),
    [("TI AM572x EVM", "armhf", "armmp"), ("TI AM62x SK (arm64)", "arm64", "arm64")],
)
def test_a_distributions_kernel_comes_nearer_to_a_board(board, architecture, flavour):
    series = published.Series(next(b for b in all_boards() if b.name == board), "lmbench-kernel")

    def mean_error(kernel, **options):
        points = [Point.parse(point.model_dump() | options) for point in series.points()]
        errors = [row.error for row in series.compare(runs.run_all(points, kernel))]
        mean = fmean(map(abs, errors))
        print(f"\n| {board} | {kernel} | {mean:.0%} | {fmean(errors):+.0%} |")
        return mean

    vmlinuz = str(image(architecture, flavour))
    debians = mean_error("Debian's", kernel_image=vmlinuz, mitigations="distribution")
    assert debians < 0.75 * mean_error("pinfold's")


@pytest.mark.parametrize(
    ("suite", "machine"),
    [("bookworm", "cortex-a7"), ("sid", "cascadelake"), ("trixie", "cortex-a53-poe")],
)
def test_a_tree_runs_its_own_tests(cli, tmp_path, suite, machine):
    folder = unpacked(suite, "amd64", "linux-source", r"linux-source-\d.*")
    tarball = next(folder.glob("usr/src/linux-source-*.tar.xz"))
    subprocess.run(["tar", "-xf", tarball], cwd=tmp_path, check=True)
    options = ["--kernel-tree", next(tmp_path.glob("linux-source-*")), "--machine", machine]
    tests = ["--case", RACES, "--selftest", "size", "--kunit", "list-kunit-test"]

    done = cli("test", *options, "--cores", 2, *tests, "--junit", "r.xml")
    names = [each.get("name") for each in ElementTree.parse(tmp_path / "r.xml").iter("testcase")]
    assert done.returncode == 0, done.stdout
    assert "size:get_size: a selftest" in names
    assert "list-kunit-test.list_test_list_add: KUnit" in names
