# SPDX-License-Identifier: MIT
"""The checker raises no false alarm over programs that others wrote to stress Linux."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from pinfold.build import cache, debian
from pinfold.build.elf import Elf
from pinfold.build.static_tools import busybox
from pinfold.guest import cpio
from pinfold.spec.architecture import ARCHITECTURES
from pinfold.spec.point import profile_of

pytestmark = pytest.mark.full

SCRIPT = Path(__file__).parents[1] / "fixtures/programs/stress.sh"
MACHINES = [each.reference_machine for each in ARCHITECTURES.values()]
STRESSORS = {
    "memory": "bigheap,brk,fault,madvise,malloc,memfd,mincore,mlock,pageswap,shm,shm-sysv,stack,"
    "userfaultfd,vm,vm-rw,vm-splice",
    "mapping": "mmap,mmapaddr,mmapfixed,mmapfork,mmaphuge,mmapmany,mmaptorture,mprotect,mremap,"
    "msync,munmap,pagemove,pkey,remap,tlb-shootdown,vma",
    "process": "clone,daemon,exit-group,fork,io-uring,pthread,sigsegv,vfork,vm-segv,zombie",
}


def with_libraries(archive, package, found):
    found.add(package)
    for needed in archive.dependencies(package):
        # Mesa is loaded only by the stressor of the GPU.
        if "lib" in needed and "mesa" not in needed and needed not in found:
            with_libraries(archive, needed, found)
    return found


def stress_ng_image(machine):
    architecture = profile_of(machine).architecture
    debian_name = architecture.debian_name

    def make(into):
        with tempfile.TemporaryDirectory() as state:
            archive, root = debian.Archive(Path(state), "deb", debian_name), Path(state, "root")
            archive.update(("trixie",), "Finding stress-ng")
            for package in with_libraries(archive, "stress-ng", set()):
                file = archive.download(package, archive.versions(package)[0], package)
                subprocess.run(["dpkg-deb", "--extract", file, root], check=True)
                file.unlink()

            files = {"bin/stress-ng": (root / "usr/bin/stress-ng").read_bytes()}
            needed = Elf.parse(files["bin/stress-ng"]).needed
            while needed:
                if (place := f"lib/{(name := needed.pop())}") not in files:
                    files[place] = next(root.rglob(name)).read_bytes()
                    needed += Elf.parse(files[place]).needed
        files["bin/busybox"] = busybox(architecture).read_bytes()
        entries = dict.fromkeys(["bin", "lib", "usr", "usr/sbin"], cpio.FOLDER)
        entries |= {place: cpio.Entry.file(data, 0o755) for place, data in files.items()}
        links = {"bin/sh": cpio.Entry.link("busybox"), "lib64": cpio.Entry.link("lib")}
        cpio.write(into / "root.cpio", entries | links)

    return cache.artefact("stress-ng", debian_name, make) / "root.cpio"


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(("kind", "mglru"), [("memory", "y"), ("mapping", "n"), ("process", "n")])
def test_it_is_silent_over_stress_ng(cli, machine, kind, mglru):
    # A stressor runs for at least a second, which a slow clock makes affordable.
    options = ["--set", "core.clock_mhz=150", "--cores", 2, "--timeout", 1500, "--checker", "hunt"]
    options += ["--machine", machine, "--kernel-config", "memory", "--json"]
    options += ["--memory", "384M", "--rootfs", stress_ng_image(machine)]
    record = cli("run", SCRIPT, *options, "--", mglru, STRESSORS[kind]).record
    print(record["stdout"])

    assert (record["verdict"], record["leaks"]) == ("pass", []), record["reason"]
    worked = re.findall(r"metrc: \[\d+\] (\S+) +[1-9]\d* ", record["stdout"])
    assert len(worked) > 0.7 * len(STRESSORS[kind].split(","))
    counts = {name: int(n) for name, n in re.findall(r"(?m)^(\w+) (\d+)$", record["stdout"])}
    if kind == "memory":
        assert counts["pswpout"] > 0
        assert machine == "cortex-a7" or counts["thp_fault_alloc"] > 0
