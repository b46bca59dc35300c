# SPDX-License-Identifier: MIT
"""Input files and root images, up to the boot. tests/guest/test_programs.py goes on."""

import bz2
import gzip
import io
import json
import lzma
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from pinfold.boot.building import build_programs
from pinfold.boot.user_sources import users_sources
from pinfold.guest import cpio, image, large_files
from pinfold.guest.cpio import FOLDER, Entry
from pinfold.guest.filesystem import IMAGE, unpacked
from pinfold.spec.architecture import ARM
from pinfold.spec.point import Point
from pinfold.support.errors import InputError
from pinfold.support.sources import source


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


def write(*names, text="x"):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def built(**options):
    return build_programs([Point.parse({"workload": "empty", **options})])[0]


def names(files, place):
    return [name for name, _ in unpacked(place, files[place])]


@pytest.mark.parametrize(
    ("typed", "place"),
    [("./a//b", "a/b"), ("a/", "a"), ("../up", "up"), (".", "."), ("/etc/passwd", "etc/passwd")],
)
def test_an_input_is_where_its_path_leads_from_the_root(typed, place):
    write("a/b", "../up")
    point = Point.parse({"workload": "empty", "files": [typed]})
    assert point.files == ((place, os.path.realpath(typed)),)


@pytest.mark.parametrize(
    ("present", "typed", "message"),
    [
        ([], ["absent"], "no folder or file 'absent'"),
        ([], [""], "no folder or file ''"),
        (["a/b"], ["a\\b"], "with / between"),
        (["a/b"], ["a/../a/b"], "Write a/b"),
        (["tmp/a"], ["tmp/a"], "the guest mounts /tmp"),
        ([], ["/dev/null"], "neither a folder nor a regular file"),
        (["init"], ["init"], "/init in the guest is pinfold's own"),
        (["pinfold/arguments"], ["."], "/pinfold in the guest is pinfold's own"),
        (["sys/a"], ["."], "the guest mounts /sys"),
        (["lib"], ["lib"], "both a folder and a file"),
        (["a", "../a"], ["a", "../a"], "would both be /a"),
        (["a", "../a"], [".", "../a"], "would both be /a"),
        (["a", "../a/b"], ["a", "../a/b"], "both a folder and a file"),
    ],
)
def test_refused_inputs(present, typed, message):
    write(*present)
    with pytest.raises(InputError, match=f"files: .*{message}"):
        built(files=typed)


def test_a_folder_brings_all_but_results():
    write("d/.hidden", "d/tests/é x", "d/sweep.json", "other")
    write("d/out/sweep.json", text='{"format": 2, "axes": [], "experiment": null}')
    os.mkdir("d/empty")
    os.symlink("../other", "d/link")
    os.symlink("gone", "d/broken")
    expected = ["d", "d/empty", "d/tests", "d/.hidden", "d/link", "d/sweep.json", "d/tests/é x"]
    assert names(built(files=["d"]), "d/") == expected

    os.symlink("..", "d/tests/loop")
    with pytest.raises(InputError, match="loop is a link to a folder that holds it"):
        built(files=["d"])


def test_an_edit_does_not_reach_what_was_built():
    write("a", "d/b", text="old")
    before = built(files=["a", "d"])
    write("a", "d/b", text="new")
    after = built(files=["a", "d"])
    for files, text in ((before, b"old"), (after, b"new")):
        assert files["a"].read_bytes() == dict(unpacked("d/", files["d/"]))["d/b"].data == text


def test_inputs_that_do_not_fit_the_memory_stay_on_the_host():
    write("big", "small")
    os.truncate("big", 16 << 20)
    assert large_files.TABLE not in built(files=["big", "small"])
    table = built(files=["big", "small"], memory="64M")[large_files.TABLE]
    assert list(json.loads(table.read_text())) == ["/big"]
    with pytest.raises(InputError, match=r"The largest is big. Raise --memory to 6\dM"):
        built(files=["big"], memory="64M", backend="gem5")
    os.truncate("big", 4 << 30)
    with pytest.raises(InputError, match="limit of 3"):
        built(files=["big"], memory="2G")


def test_the_sources_of_a_point():
    write(
        "src/my $ #.h",
        "inc/deep.h",
        "p.h",
        "unused.h",
        "in/a",
        "fragment",
        "mod/m.c",
        "mod/m.o",
        text="",
    )
    write("src/a b.c", text='#include <shred.h>\n#include "my $ #.h"\n#include "../inc/deep.h"\n')
    write("p.c", text='#include "p.h"\n' + source("models/policy/lru.c").read_text())
    shutil.copy(source("models/profiles/cortex-a7.toml"), "m.toml")
    options = {"workload": "src/a b.c", "policy": "p.c", "machine": "m.toml", "files": ["in"]}
    point = Point.parse(
        options | {"kernel_config": "fragment", "module": "mod", "kernel_tree": "."}
    )
    assert {str(path.relative_to(Path.cwd())) for path in users_sources([point])} == {
        *("src/a b.c", "src/my $ #.h", "inc/deep.h", "p.c", "p.h"),
        *("m.toml", "in/a", "fragment", "mod/m.c"),
    }


@pytest.fixture
def dynamic():
    """An executable that needs libmine.so."""
    write("a.c", text="int f(void); int main() { return f(); }")
    write("f.c", text="int f(void) { return 0; }")
    for line in ("-shared f.c -o libmine.so", "a.c -L. -lmine -o a"):
        subprocess.run([ARM.cc, *line.split()], check=True)
    return "a"


def test_an_executables_own_library(dynamic):
    with pytest.raises(InputError, match=r"needs libmine.so, which the guest lacks.*--file"):
        built(workload=dynamic)
    assert "pinfold/lib/libmine.so" in built(workload=dynamic, files=["libmine.so"])
    write("lib/libc.so.6")
    with pytest.raises(InputError, match=r"pinfold puts its own /lib/libc.so.6"):
        built(workload=dynamic, files=["libmine.so", "lib"])


@pytest.fixture
def root():
    """Writes an image with a static /bin/tool, and more entries."""

    def make(more=(), change=bytes):
        tool = Entry.file(built()["program"].read_bytes())
        entries = {".": FOLDER, "bin": FOLDER, "./bin/tool": tool, "init": Entry.file(b"theirs")}
        cpio.write(Path("root"), entries | dict(more))
        Path("root").write_bytes(change(Path("root").read_bytes()))
        return "root"

    return make


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lambda b: lzma.compress(b, preset=0)]
)
def test_a_compressed_image_is_the_same_image(root, compress):
    plain = built(rootfs=root())
    assert names(plain, IMAGE) == ["bin", "bin/tool"]
    assert built(rootfs=root(change=compress))[IMAGE].read_bytes() == plain[IMAGE].read_bytes()
    with pytest.raises(InputError, match="root: is truncated"):
        built(rootfs=root(change=lambda data: compress(data)[:-100]))
    with pytest.raises(InputError, match="root: is damaged"):
        built(
            rootfs=root(
                change=lambda data: compress(data)[:3000] + compress(data)[2990:] + bytes(9)
            )
        )


def test_archives_in_a_row_are_one_image(root):
    cpio.write(Path("second"), {"etc/more": Entry.file(b"")})
    joined = root(change=lambda data: data + Path("second").read_bytes())
    assert names(built(rootfs=joined), IMAGE) == ["bin", "bin/tool", "etc", "etc/more"]


def test_an_image_suits_the_simple_unpacker_on_gem5(root):
    """It needs each folder first, no name through a link, and a NUL after a link's target."""
    more = {"lib": Entry(0o120777, b"usr/lib"), "lib/a": Entry.file(b""), "fifo": Entry(0o10644)}
    files = built(rootfs=root(more))
    assert names(files, IMAGE) == ["bin", "bin/tool", "lib", "usr", "usr/lib", "usr/lib/a"]
    assert b"usr/lib\0" in files[IMAGE].read_bytes().partition(b"0000A1FF")[2][:104]


def tar(_):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        archive.add("root")
    return data.getvalue()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (bytes, {"machine": "zen3"}, "programs are for ARM, and the guest is x86"),
        (tar, {}, "is a tar archive. Give a cpio archive"),
        (lambda _: bytes(1080) + b"\x53\xef" + bytes(4096), {}, "is an ext2, ext3 or ext4 image"),
        (lambda _: b"", {}, "is not a cpio archive"),
        (lambda data: data[:100_000], {}, "is truncated"),
        (lambda data: data[: data.rindex(b"070701")], {}, "is truncated"),
        (lambda data: data[:1000] + data[1004:], {}, "is damaged"),
        (bytes, {"workload": "/bin/sh"}, "the root image has no program /bin/sh"),
        (bytes, {"workload": "/usr/bin/tool"}, "no program /usr/bin/tool. It has /bin/tool"),
        (bytes, {"workload": "rootfs:bin"}, "no program /bin"),
        (bytes, {"workload": "/bin/tool", "thread_views": "on"}, "is static"),
    ],
)
def test_refused_images(root, change, options, message):
    with pytest.raises(InputError, match=message):
        built(rootfs=root(change=change), **options)


def test_an_image_that_is_too_large(root, monkeypatch):
    large = root({"big": Entry.file(bytes(16 << 20))}, lambda data: gzip.compress(data, 1))
    with pytest.raises(InputError, match=r"The largest is the root image. Raise --memory"):
        built(rootfs=large, memory="64M", backend="gem5")
    monkeypatch.setattr(image, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MiB"):
        built(rootfs=root({"big": Entry.file(bytes(2 << 20))}, gzip.compress))


def test_the_toolchain_lends_an_image_no_library(root, dynamic):
    with pytest.raises(InputError, match=r"needs the loader /lib/ld-linux-armhf.so.3"):
        built(workload=dynamic, rootfs=root())
    loader = {"lib/ld-linux-armhf.so.3": Entry.file(b"")}
    with pytest.raises(InputError, match=r"needs libc.so.6, which the root image lacks"):
        built(workload=dynamic, rootfs=root(loader), files=["libmine.so"])


def test_an_input_is_not_led_under_a_mount_by_the_images_link(root):
    write("var/log/a")
    with pytest.raises(InputError, match="/tmp/a would be hidden"):
        built(rootfs=root({"var/log": Entry.link("../tmp")}), files=["var/log/a"])


@pytest.mark.parametrize(
    ("line", "with_image", "message"),
    [
        ("#!/bin/bash\n", False, "Bring one with --package or --rootfs"),
        ("#!/bin/bash\n", True, "for /bin/bash, which the root image lacks"),
        ("#!/bin/tool\r\n", True, "Windows line ends"),
    ],
)
def test_a_script_needs_its_interpreter(root, line, with_image, message):
    write("s.sh", text=line)
    with pytest.raises(InputError, match=message):
        built(workload="s.sh", rootfs=root() if with_image else None)
