# SPDX-License-Identifier: MIT
"""The external tree. Its Makefile needs no Buildroot; the rest needs PINFOLD_BUILDROOT."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from pinfold.build import libsmv
from pinfold.guest.userland import Userland
from pinfold.spec.architecture import ARCHITECTURES, ARM, X86
from pinfold.support import sources
from pinfold.support.sources import source

TREE = source("guest-userland/buildroot")
NEW_WORKLOAD = """
#include <memdom_lib.h>
#include <smv_lib.h>
#include <stdio.h>
int main(void) { return smv_main_init(1) || printf("domain %d\\n", memdom_create()) < 0; }
"""


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Packages:
    """Does what the two packages do, with the harness's compiler."""

    def __init__(self, folder, architecture):
        self.architecture = architecture
        self.staging, self.target = folder / "staging", folder / "target"
        self.libs, self.workloads = (
            shutil.copytree(source("guest-userland"), folder / name) for name in ("libs", "loads")
        )
        shutil.copytree(source("guest-kernel/uapi"), self.libs / "uapi")
        self.make(self.libs, f"DESTDIR={self.staging}", "install-staging")
        self.make(self.libs, f"DESTDIR={self.target}", "install-target")

    def make(self, copy, *words):
        cross = f"CROSS={self.architecture.toolchain}"
        output_of("make", "-C", copy, "-f", "buildroot/Makefile", cross, *words)

    def install(self, texts, *words):
        """These workloads and no others. Returns their executables."""
        for old in self.workloads.glob("workloads/*.c"):
            old.unlink()
        for name, text in texts.items():
            (self.workloads / f"workloads/{name}.c").write_text(text)
        places = f"STAGING={self.staging}", f"DESTDIR={self.target}"
        self.make(self.workloads, *places, *words, "install-workloads")
        return {name: self.target / f"usr/bin/pinfold-{name}" for name in texts}


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return Packages(tmp_path_factory.mktemp("arm"), ARM)


def built_in(*names):
    return {name: sources.workloads()[name].read_text() for name in names}


def loaded(path):
    """Without the build ID, which covers the names of the compiler's temporary files."""
    with path.open("rb") as file:
        return {
            each.name: (each["sh_addr"], each.data())
            for each in ELFFile(file).iter_sections()
            if each["sh_flags"] & SH_FLAGS.SHF_ALLOC and each.name != ".note.gnu.build-id"
        }


def differences_from_the_harness(packages, names):
    userland, views = Userland(packages.architecture), libsmv.folder(packages.architecture)
    pairs = {
        packages.target / "usr/lib/libsmv.so": views / libsmv.PRELOAD,
        packages.staging / "usr/lib/libsmv/automatic.o": views / libsmv.AUTOMATIC,
    }
    for name, program in packages.install(built_in(*names)).items():
        pairs[program] = userland.program_files(name)["program"]
    return [ours.name for ours, theirs in pairs.items() if loaded(ours) != loaded(theirs)]


def test_the_packages_build_what_the_harness_builds(arm):
    assert differences_from_the_harness(arm, ["pools", "handoff", "crossings"]) == []


@pytest.mark.full
@pytest.mark.parametrize("architecture", [ARM, X86], ids=lambda each: each.name)
def test_every_workload_is_built_as_by_the_harness(tmp_path, architecture):
    packages = Packages(tmp_path, architecture)
    assert differences_from_the_harness(packages, sources.workloads()) == []


def test_a_new_workload_needs_no_edit_and_dynamic_ones_take_views(arm, run):
    programs = arm.install({"new": NEW_WORKLOAD, **built_in("stencil")}, "DYNAMIC=y")

    assert ".dynamic" not in loaded(programs["new"])
    assert re.fullmatch(r"domain [1-9]\d*\n", run(programs["new"], cores=1).stdout)
    stencil = run(f"{programs['stencil']} --side 64", cores=2, thread_views="on")
    assert stencil.private == ["heaps", "stacks"]


def test_the_name_of_the_authors_library_links(arm, tmp_path):
    (tmp_path / "new.c").write_text(NEW_WORKLOAD)
    usr, parts = arm.staging / "usr", arm.staging / "usr/lib/libsmv"
    command = ARM.cc, f"-I{usr}/include", f"-L{usr}/lib", tmp_path / "new.c", "-lsmv_lib", "-o"
    views = parts / "libsmv.o", usr / "lib/libsmv_lib.a", f"@{parts}/wrap.args"

    output_of(*command, tmp_path / "dynamic")
    output_of(*command, tmp_path / "static", "-static", *views)
    assert "[libsmv.so]" in output_of(f"{ARM.toolchain}readelf", "-d", tmp_path / "dynamic")
    assert b"__wrap_pthread_create" in (tmp_path / "static").read_bytes()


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
@pytest.mark.parametrize("name", ARCHITECTURES)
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
