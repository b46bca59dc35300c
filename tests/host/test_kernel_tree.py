# SPDX-License-Identifier: MIT
"""A user's kernel tree, with a tiny stand-in for Linux."""

import os
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pinfold.build import kconfig, kernel, kernel_tree, worktree
from pinfold.build.kernel import Kernel
from pinfold.guest.module import build_modules
from pinfold.spec.architecture import ARM, X86
from pinfold.support.errors import InputError
from pinfold.support.sources import source

# Its kernel is one object for each file in kernel/, and its Kconfig knows one `select`.
MAKEFILE = """VERSION = 6
PATCHLEVEL = 12
SUBLEVEL = 7
EXTRAVERSION = -mine
# It reaches arch/, drivers/ and include/ too.
objects := $(patsubst kernel/%.c,$(O)/%.o,$(wildcard kernel/*.c))
allnoconfig:
\ttest ! -e .config -a ! -e include/config
\tcd $(O) && sed '/KEYSTONE=y/a CONFIG_ARM_ERRATA_798181=y' $(KCONFIG_ALLCONFIG) >$(KCONFIG_CONFIG)
$(O)/%.o: kernel/%.c
\tcc -c -o $@ $(CURDIR)/$<
zImage: $(objects)
\tmkdir -p $(O)/arch/arm/boot $(O)/usr
\techo $(notdir $^) >$(O)/arch/arm/boot/zImage
\tcd $(O) && touch vmlinux System.map usr/gen_init_cpio
modules:
\t$(if $(M),cc -fsyntax-only $(M)/device.c)
"""
FILES = {
    "Makefile": MAKEFILE,
    "Kconfig": "",
    ".gitignore": ".*\n*.o\n*.bin\ntags\n/vmlinux\n/include/config/\n",
    "arch/.gitignore": "generated.h\n",
    "include/linux/isolation.h": "",
    "include/linux/sched.h": "struct isolation_task *isolation;\n",
    "kernel/Makefile": "obj-y += isolation.o\n",
    "kernel/fork.c": "int forks;\n",
    "kernel/exit.c": "int exits;\n",
    "drivers/tests/unit.c": "",
    "tools/test.c": "",
}
PRODUCTS = [".config", "vmlinux", "include/config/auto.conf", "kernel/fork.o", "arch/generated.h"]
SOURCES = {name for name in FILES if not name.endswith(".gitignore")}


def write(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)


def git(tree, *arguments, **options):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments]
    return subprocess.run(command, cwd=tree, check=True, capture_output=True, **options).stdout


def commit(tree):
    git(tree, "init")
    git(tree, "add", "-A")
    git(tree, "commit", "-m", "all")
    return git(tree, "rev-parse", "HEAD").decode().strip()


def state(tree):
    return {p: (p.lstat().st_ctime_ns, p.is_file() and p.read_bytes()) for p in tree.rglob("*")}


def mirrored(tree):
    with Kernel(ARM, tree=tree).source_tree() as mirror:
        return {str(p.relative_to(mirror)): p for p in mirror.rglob("*") if not p.is_dir()}


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setenv("PINFOLD_CACHE", str(tmp_path / "cache"))
    write(tmp_path / "my linux", FILES)
    return tmp_path / "my linux"


def test_a_dirty_tree_is_built_and_left_alone(tree, monkeypatch):
    head = commit(tree)
    assert Kernel(ARM, tree=tree).provenance()["dirty"] is False
    write(tree, dict.fromkeys(PRODUCTS, "product") | {"kernel/new.c": "int new;\n"})
    # Git would now like to refresh its index.
    os.utime(tree / "kernel/exit.c", (1, 1))
    monkeypatch.setenv("KCONFIG_CONFIG", str(tree / ".config"))
    before, built = state(tree), Kernel(ARM, tree=tree)

    assert (built.folder / "image").read_text().split() == ["exit.o", "fork.o", "new.o"]
    assert (
        built.provenance().items()
        >= {"version": "6.12.7-mine", "commit": head, "dirty": True}.items()
    )
    assert set(mirrored(tree)) == SOURCES | {"kernel/new.c"}
    assert kernel_tree.uncommitted(tree)
    assert state(tree) == before


def test_the_key_follows_the_content_alone(tree, tmp_path):
    key = Kernel(ARM, tree=tree).key
    copy = shutil.copytree(tree, tmp_path / "copy")
    commit(copy)
    write(copy, {"tools/tags/test.c": "upstream tracks this"})
    git(copy, "add", "-f", "tools")
    write(copy, dict.fromkeys([*PRODUCTS, "run.log", "my-results/results.csv"], "no source"))
    # As in Debian's source.
    write(copy, {".gitignore": FILES[".gitignore"] + "/*\n!/debian/\n"})
    assert Kernel(ARM, tree=copy).key == key

    (copy / "kernel/fork.c").chmod(0o755)
    executable = Kernel(ARM, tree=copy).key
    (copy / "kernel/fork.c").rename(copy / "kernel/spoon.c")
    assert len({key, executable, Kernel(ARM, tree=copy).key}) == 3


def test_only_changed_files_are_read(tree, monkeypatch):
    monkeypatch.setattr(kernel_tree, "_SETTLED_NS", 0)
    file, read, read_bytes = tree / "kernel/fork.c", [], Path.read_bytes
    first, stamps = kernel_tree.contents(tree), file.stat()
    while file.stat().st_ctime_ns == stamps.st_ctime_ns:
        file.write_text("int spork;\n")
        os.utime(file, ns=(stamps.st_atime_ns, stamps.st_mtime_ns))
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))

    assert dict(kernel_tree.contents(tree).items() - first.items()).keys() == {"kernel/fork.c"}
    assert [path for path in read if path.is_relative_to(tree)] == [file]


def test_an_edit_rebuilds_only_what_it_touches(tree):
    def objects():
        with Kernel(ARM, tree=tree).objects() as folder:
            return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.o")}

    before = objects()
    write(tree, {"kernel/fork.c": "int forks = 1;\n"})
    # As after unpacking an older version.
    os.utime(tree / "kernel/fork.c", (1, 1))
    assert dict(objects().items() - before.items()).keys() == {"fork.o"}


def test_deleted_files_leave_the_mirror(tree):
    commit(tree)
    assert set(mirrored(tree)) == SOURCES
    shutil.rmtree(tree / "drivers/tests")
    write(tree, {"drivers/tests": "now a file"})
    (tree / "kernel/exit.c").unlink()
    assert set(mirrored(tree)) ^ SOURCES == {
        "drivers/tests/unit.c",
        "drivers/tests",
        "kernel/exit.c",
    }


def test_links_nested_checkouts_and_forced_files(tree, tmp_path):
    write(tmp_path / "outside", {"far.c": "far", "far.o": ""})
    write(tree, {"drivers/nested/own.c": "own", "drivers/firmware.bin": "forced"})
    git(tree, "init")
    git(tree, "add", "-f", "drivers/firmware.bin")
    git(tree / "drivers/nested", "init")
    links = {"near.c": "../kernel/fork.c", "far": "../../outside", "loop": tree, "gone": "/no/such"}
    for name, target in links.items():
        (tree / "drivers" / name).symlink_to(target)

    found = mirrored(tree)
    assert {name: found[name].read_text() for name in found.keys() - SOURCES} == {
        "drivers/near.c": FILES["kernel/fork.c"],
        "drivers/far/far.c": "far",
        "drivers/nested/own.c": "own",
        "drivers/firmware.bin": "forced",
    }
    assert [name for name, path in found.items() if path.is_symlink()] == ["drivers/near.c"]


def test_an_edit_after_the_key_was_taken_is_never_cached_under_it(tree):
    early = Kernel(ARM, tree=tree)
    assert early.key
    write(tree, {"kernel/new.c": ""})
    with pytest.raises(InputError, match="changed while it was in use"):
        _ = early.folder


def test_an_update_that_was_cut_short_is_repaired(tree, monkeypatch):
    mirrored(tree)
    write(tree, {"kernel/exit.c": "other", "kernel/extra.c": "", "kernel/fork.c": "other"})
    write_bytes = Path.write_bytes

    def interrupted(path, data):
        write_bytes(path, data)
        if path.name == "fork.c":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", interrupted)
        with pytest.raises(KeyboardInterrupt):
            mirrored(tree)
    write(tree, FILES)
    (tree / "kernel/extra.c").unlink()
    assert {n: p.read_text() for n, p in mirrored(tree).items()} == {n: FILES[n] for n in SOURCES}


def test_a_built_kernel_travels_without_its_tree(tree):
    built = Kernel(ARM, tree=tree)
    provenance, sent = built.provenance(), pickle.dumps(built)
    shutil.rmtree(tree)
    assert len(sent) < 10_000
    assert "commit" not in provenance
    assert pickle.loads(sent).provenance() == provenance


def test_compile_errors_are_bad_input_in_the_users_own_files(tree):
    with pytest.raises(InputError, match=r"device\.c.*error: "):
        build_modules(Kernel(ARM, tree=tree))
    write(tree, {"kernel/fork.c": "int forks = ;\n"})
    with pytest.raises(InputError, match=re.escape(f"{tree}/kernel/fork.c:1:13: error: expected")):
        _ = Kernel(ARM, tree=tree).folder


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"Makefile": "all:\n"}, "not the top of a Linux source tree.*export-tree"),
        ({"Makefile": "include x\n", "source/Kconfig": ""}, "a build folder, so name its sources"),
        ({"Makefile": MAKEFILE.replace("= 6", "= 4")}, r"is Linux 4\.12\.7-mine. It must be 5\.10"),
        ({"include/linux/sched.h": ""}, r"only some of pinfold's hooks.*sched\.h.*git am"),
    ],
)
def test_other_trees_are_refused_by_name(tree, files, message):
    write(tree, files)
    with pytest.raises(InputError, match=message):
        _ = Kernel(ARM, tree=tree).settings


def test_an_unpatched_tree_is_excused_only_the_options_that_it_does_not_know(tree, tmp_path):
    (tree / "include/linux/isolation.h").unlink()
    dropping = MAKEFILE.replace("sed '", "sed -e /_SMV=/d -e /_TYPO=/d -e '")
    write(tree, {"Makefile": dropping.replace("= 12", "= 1")})
    plain = Kernel(ARM, tree=tree)
    assert (plain.has_hooks, plain.provenance()["version"]) == (False, "6.1.7-mine")
    assert build_modules(plain) == {}

    (tmp_path / "fragment").write_text("CONFIG_TYPO=y\n")
    with pytest.raises(InputError, match="did not grant CONFIG_TYPO=y"):
        _ = Kernel(ARM, tmp_path / "fragment", tree=tree).folder
    write(tree, {"Kconfig": "config SMV\n"})
    with pytest.raises(InputError, match="did not grant CONFIG_SMV=y"):
        _ = Kernel(ARM, tree=tree).folder


def test_uncommitted_work_is_a_patch_that_restores_the_tree(tree, tmp_path):
    assert kernel_tree.uncommitted(tree) == b""
    commit(tree)
    assert kernel_tree.uncommitted(tree) == b""
    write(tree, {"kernel/staged.c": "staged\n", "kernel/fork.o": "product"})
    git(tree, "add", "kernel/staged.c")
    write(tree, {"kernel/fork.c": "edited\n", "kernel/né w.c": "new", "arch/blob": "\0\1"})
    (tree / "kernel/exit.c").unlink()

    git(tmp_path, "clone", tree, "clone")
    git(tmp_path / "clone", "apply", input=kernel_tree.uncommitted(tree))
    assert kernel_tree.contents(tmp_path / "clone") == kernel_tree.contents(tree)
    assert not (tmp_path / "clone/kernel/fork.o").exists()


def test_a_tree_that_lies_in_anothers_checkout_has_no_commit(tree, tmp_path):
    write(tmp_path, {".gitignore": "/my linux\n"})
    commit(tmp_path)
    assert "commit" not in Kernel(ARM, tree=tree).provenance()
    assert set(mirrored(tree)) == SOURCES


def test_an_option_that_selects_a_forbidden_one_is_caught(tree, tmp_path):
    write(tmp_path, {"fragment": "CONFIG_ARCH_KEYSTONE=y\n"})
    with pytest.raises(InputError, match=r"ERRATA_798181 cannot work.*another option selects"):
        _ = Kernel(ARM, tmp_path / "fragment", tree=tree).folder


def test_a_whole_saved_config_is_told_from_a_fragment(tmp_path):
    saved = tmp_path / ".config"
    header = "#\r\n# Linux/arm 6.12.7 Kernel Configuration\r\n#\r\n"
    saved.write_text(f"{header}CONFIG_ARM_PAN=y\nCONFIG_ARM_LPAE=y\n")
    with pytest.raises(InputError, match=r"LPAE, CONFIG_ARM_PAN cannot work.*\n.*whole saved"):
        kconfig.wanted(ARM, saved)
    with pytest.raises(InputError, match="is for arm, and this machine is x86"):
        kconfig.wanted(X86, saved)
    lost = [f"CONFIG_{number}=y" for number in range(500)]
    assert re.search(r"7=y and 492 more.*\n.*whole saved", kconfig.explain(ARM, lost, saved))

    saved.write_text(f"{header}CONFIG_NET=y\n")
    assert kconfig.wanted(ARM, saved)["CONFIG_NET"] == "y"


@pytest.mark.parametrize("tool", ["git am", "patch"])
def test_the_exported_patches_give_the_built_in_kernel(cli, tmp_path, tool):
    mine = tmp_path / "mine"
    with Kernel(ARM).source_tree() as built_in:
        series = "".join(p.read_text() for p in worktree.series(source("guest-kernel/patches")))
        edited = [Path(name) for name in re.findall(r"(?m)^--- a/(\S+)", series)]
        worktree.copy_changed({n: built_in.with_name("pristine") / n for n in edited}, mine)
        expected = {name: (built_in / name).read_bytes() for name in [*edited, *kernel.overlay()]}
    patches = [tmp_path / name for name in cli("export-patches", "out").stdout.splitlines()]

    if tool == "patch":
        for patch in patches:
            subprocess.run(["patch", "-p1", "--fuzz=0", "-i", patch], cwd=mine, check=True)
    else:
        commit(mine)
        git(mine, "am", *patches)
        subjects = git(mine, "log", "--format=%s").splitlines()
        assert b"isolation: keep private registers from perf and /proc" in subjects
        assert len(subjects) == 1 + len(patches)
    assert {name: (mine / name).read_bytes() for name in expected} == expected


@pytest.mark.parametrize("command", ["export-patches", "export-tree"])
def test_an_export_overwrites_nothing(cli, tmp_path, command):
    write(tmp_path, {"out/series": "mine"})
    done = cli(command, "out")
    assert (done.returncode, done.stderr) == (
        2,
        "error: out is in the way. Name a new or empty folder\n",
    )
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]
