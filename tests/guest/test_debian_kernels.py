# SPDX-License-Identifier: MIT
"""Kernels that have none of pinfold's patches: Debian's 6.1, and the newest in its archive."""

import re
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pinfold.build import cache, debian
from pinfold.studies.conformance import cases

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


@pytest.mark.parametrize(
    ("machine", "architecture", "flavour"),
    [
        ("cascadelake", "amd64", "amd64"),
        ("cortex-a7", "armhf", "armmp"),
        ("cortex-a53-poe", "arm64", "arm64"),
    ],
)
def test_an_image_passes_the_races_and_names_what_it_lacks(cli, machine, architecture, flavour):
    folder = unpacked("bookworm", architecture, f"linux-image-{flavour}", r"linux-image-6\.1\..*")
    options = ["--kernel-image", next(folder.glob("boot/vmlinuz-*")), "--machine", machine]

    done = cli("test", *options, "--cores", 2, "--case", f"1,sas,{RACES}")
    assert done.returncode == 0, done.stdout
    assert "unsupported: shreds need pinfold's patches" in done.stdout
    refused = cli("run", "pools", *options, "--json")
    assert (refused.returncode, refused.record["verdict"]) == (3, "unsupported")


def test_an_image_with_lpae_is_refused_by_name(cli):
    folder = unpacked("bookworm", "armhf", "linux-image-armmp-lpae", r"linux-image-6\.1\..*")
    done = cli("run", "empty", "--kernel-image", next(folder.glob("boot/vmlinuz-*")), "--json")
    assert (done.record["verdict"], "uses LPAE" in done.record["reason"]) == ("error", True)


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
