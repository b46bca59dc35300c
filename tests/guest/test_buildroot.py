# SPDX-License-Identifier: MIT
"""The external tree. Without PINFOLD_BUILDROOT, which names a Buildroot, these are skipped."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from pinfold.support.sources import source

TREE = source("guest-userland/buildroot")


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def buildroot():
    if not os.environ.get("PINFOLD_BUILDROOT"):
        pytest.skip("needs a Buildroot: PINFOLD_BUILDROOT is not set")
    return Path(os.environ["PINFOLD_BUILDROOT"]).resolve()


@pytest.fixture(scope="module")
def make(buildroot, tmp_path_factory):
    """One output folder for all, so that Kconfig is compiled once."""
    folder = tmp_path_factory.mktemp("output")
    places = "-C", buildroot, f"O={folder}", f"BR2_EXTERNAL={TREE}"
    return lambda *words: output_of("make", "-s", "--no-print-directory", *places, *words)


@pytest.mark.full
@pytest.mark.parametrize("name", ["arm", "x86"])
def test_a_defconfig_loads_and_is_saved_unchanged(make, tmp_path, name):
    make(f"pinfold_{name}_defconfig")
    make("savedefconfig", f"BR2_DEFCONFIG={tmp_path}/saved")
    given = TREE / f"configs/pinfold_{name}_defconfig"
    assert (tmp_path / "saved").read_text() == given.read_text()

    packages = json.loads(make("show-info"))
    assert packages["pinfold-libs"]["install_staging"]
    assert "pinfold-libs" in packages["pinfold-workloads"]["dependencies"]
    assert packages["rootfs-cpio"]["image_name"] == "rootfs.cpio"


@pytest.mark.full
@pytest.mark.parametrize(("libc", "offered"), [("GLIBC", True), ("MUSL", False), ("UCLIBC", False)])
def test_the_packages_need_glibc(make, tmp_path, libc, offered):
    given, saved = tmp_path / "given", tmp_path / "saved"
    given.write_text((TREE / "configs/pinfold_x86_defconfig").read_text().replace("GLIBC", libc))
    make("defconfig", f"BR2_DEFCONFIG={given}")
    make("savedefconfig", f"BR2_DEFCONFIG={saved}")

    assert f"_{libc}_STABLE=y" in saved.read_text()
    assert ("BR2_PACKAGE_PINFOLD_WORKLOADS=y" in saved.read_text()) == offered


@pytest.mark.full
def test_check_package_finds_nothing(buildroot):
    files = [path for path in TREE.rglob("*") if path.is_file()]
    assert output_of(buildroot / "utils/check-package", "--br2-external", *files) == ""
