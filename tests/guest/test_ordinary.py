# SPDX-License-Identifier: MIT
"""Programs that know nothing of pinfold run in the default guest."""

import shutil
import subprocess
from pathlib import Path

import pytest

from pinfold.build import debian, elf
from pinfold.spec.architecture import ARCHITECTURES, ARM, ARM64, X86

PROGRAMS = Path(__file__).parents[1] / "fixtures/programs"
each_architecture = pytest.mark.parametrize(
    "guest", ARCHITECTURES.values(), ids=list(ARCHITECTURES)
)

# memcached and what it loads, but for glibc, from the oldest release that pinfold runs on.
MEMCACHED = {
    "memcached": ["memcached"],
    "libevent-2.1-7": ["libevent-2.1.so.7"],
    "libsasl2-2": ["libsasl2.so.2"],
    "libssl3": ["libssl.so.3", "libcrypto.so.3"],
}


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordinary")
    for guest in ARCHITECTURES.values():
        command = [guest.cc, "-funwind-tables", "-o", folder / guest.name, PROGRAMS / "ordinary.c"]
        subprocess.run(command, check=True)
    return folder


@each_architecture
def test_what_programs_take_for_granted(run, ordinary, guest):
    record = run(ordinary / guest.name, machine=guest.reference_machine, cores=1)
    assert (record.stderr, record.warnings) == ("by name, by number\n", [])


def test_random_bytes_follow_the_seed_and_nothing_else(run, ordinary):
    def words(guest, **options):
        options = {"machine": guest.reference_machine, "cores": 1, **options}
        return run(ordinary / guest.name, **options).stdout.split()

    assert words(ARM) == words(X86) == words(ARM64)
    assert len({*words(X86), *words(X86, seed=2)}) == 4


def elf_file(path):
    return path.is_file() and elf.machine(path.read_bytes())


@pytest.mark.full
@each_architecture
def test_debians_memcached_serves_a_client(cli, tmp_path, guest):
    if not debian.mirrors():
        pytest.skip("needs Debian's archive")
    archive = debian.Archive(tmp_path / "apt", "deb", guest.debian_name)
    archive.update(("bookworm",), "Finding memcached")
    for package, names in MEMCACHED.items():
        file = archive.download(package, archive.versions(package)[0], f"Downloading {package}")
        subprocess.run(["dpkg-deb", "--extract", file, tmp_path / "packages"], check=True)
        file.unlink()
        for name in names:
            found = next(path for path in (tmp_path / "packages").rglob(name) if elf_file(path))
            shutil.copy(found, tmp_path)

    files = [f"--file={name}" for names in MEMCACHED.values() for name in names]
    options = ["--machine", guest.reference_machine, "--cores", 2, "--json", *files]
    record = cli("run", PROGRAMS / "memcached_client.c", *options).record
    assert (record["verdict"], record["stderr"], record["warnings"]) == ("pass", "", [])
    assert record["stdout"] == "STORED\r\nVALUE greeting 0 5\r\nhello\r\nEND\r\n"
