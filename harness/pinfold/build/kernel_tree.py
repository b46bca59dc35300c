# SPDX-License-Identifier: MIT
"""A user's Linux tree. It is only ever read: builds use a mirror of its sources."""

import hashlib
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, git
from pinfold.spec.architecture import Architecture
from pinfold.support.cache_root import cache_root
from pinfold.support.errors import InputError
from pinfold.support.hashes import SETTLED_SECONDS

# By path in the tree: "f" or "x" and a plain or executable file's hash, or "l" and a link's text.
Contents = dict[str, str]

_MAKEFILES = ("Makefile", "Kbuild", "Kconfig")
_RELEASE = ("VERSION", "PATCHLEVEL", "SUBLEVEL", "EXTRAVERSION")
# To look for more would stand in the way of work on the hooks.
_HOOKS_HEADER = "include/linux/isolation.h"
_HOOKED_FILES = ("include/linux/sched.h", "kernel/Makefile")
_FOR_PROGRAMS = re.compile(r"^tools/|/uapi/|/syscall[^/]*\.tbl$")
# The oldest long-term release that has every function that the checker looks for.
_OLDEST = (5, 10)
_SETTLED_NS = SETTLED_SECONDS * 10**9


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def release(tree: Path) -> str:
    """Return its version. Raises InputError unless it is a Linux that can be built and run."""
    start = "Start one with: pinfold export-tree DIR"
    makefile = _text(tree / "Makefile")
    parts = [re.search(rf"(?m)^{name} *= *(\S*)", makefile) for name in _RELEASE]
    if not all(parts) or not (tree / "Kconfig").is_file():
        if (tree / "source/Kconfig").is_file():
            start = f"It is a build folder, so name its sources: {(tree / 'source').resolve()}"
        raise InputError(f"kernel-tree: {tree} is not the top of a Linux source tree. {start}")
    found = "{}.{}.{}{}".format(*(p[1] for p in parts if p))
    if tuple(map(int, re.findall(r"\d+", found)[:2])) < _OLDEST:
        oldest = ".".join(map(str, _OLDEST))
        raise InputError(f"kernel-tree: {tree} is Linux {found}. It must be {oldest} or later")
    return found


def has_hooks(tree: Path) -> bool:
    """Return whether it has pinfold's patches. Raises InputError if it has only some of them."""
    if not (tree / _HOOKS_HEADER).is_file():
        return False
    for name in _HOOKED_FILES:
        if "isolation" not in _text(tree / name):
            raise InputError(
                f"kernel-tree: {tree} has only some of pinfold's hooks, and none in {name}. Apply "
                "all that `pinfold export-patches DIR` writes, with `git am DIR/*.patch`"
            )
    return True


def _top_level(tree: Path) -> list[str]:
    """What kbuild can reach. Notes, logs and results beside it are no part of the kernel."""
    rules = "".join(_text(tree / name) for name in _MAKEFILES)
    words = {*re.findall(r"([\w.+-]+)/", rules), "tools"}
    return [
        path.name
        for path in tree.iterdir()
        if (
            path.name in words
            if path.is_dir()
            else path.name.startswith((*_MAKEFILES, "localversion"))
        )
        and not path.name.startswith(".")
        and not path.name.endswith(("~", ".orig", ".rej"))
    ]


def _names(tree: Path) -> list[str]:
    """All that upstream's rules do not ignore, and what the user tracks in spite of them."""
    top = _top_level(tree)
    # These come before the tree's own rules, since Debian's ignore all at the top.
    found = set(git.unignored(tree, ["/*", *(f"!/{name}" for name in top)]))
    # Upstream tracks some ignored files among its tools, which a plain copy would lack.
    built = set(top) - {"tools"}
    forced = [
        name
        for name in set(git.tracked(tree)) - found
        if name.partition("/")[0] in built
        and "/." not in name
        # A link may have taken its folder's place.
        and found.isdisjoint(map(str, Path(name).parents))
    ]
    return sorted([*found, *forced])


def _walk(tree: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Links that leave the tree are followed, and nested checkouts entered."""
    top = _top_level(tree)
    pending: list[tuple[str, tuple[Path, ...]]] = [(name.rstrip("/"), ()) for name in _names(tree)]
    seen = set()
    while pending:
        name, entered = pending.pop()
        path = f"{tree}/{name}"
        if name in seen:
            continue
        seen.add(name)
        try:
            found = os.lstat(path)
            if stat.S_ISLNK(found.st_mode):
                target = os.path.normpath(os.path.join(os.path.dirname(name), os.readlink(path)))
                if entered or target.partition("/")[0] not in top:
                    found = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
            yield name, found
        elif stat.S_ISDIR(found.st_mode):
            folder = Path(path).resolve()
            if not any(each.is_relative_to(folder) for each in (Path(path).parent, *entered)):
                inside = git.unignored(folder, [], like=tree)
                pending += [(f"{name}/{n}".rstrip("/"), (*entered, folder)) for n in inside]


def _load(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _save(path: Path, values: dict[str, str]) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(values))
    partial.replace(path)


def _identity(mode: int, data: bytes) -> str:
    return ("x" if mode & stat.S_IXUSR else "f") + hashlib.sha256(data).hexdigest()[:32]


def contents(tree: Path) -> Contents:
    """Reads only the files whose stat data differ from last time."""
    with cache.work_folder(f"linux-tree-seen-{cache.digest(str(tree))}") as work:
        before, settled = _load(work / "seen.json"), time.time_ns() - _SETTLED_NS
        found, seen = {}, {}
        for name, state in _walk(tree):
            stamp = f"{state.st_ino} {state.st_size} {state.st_mtime_ns} {state.st_ctime_ns}"
            known, _, identity = before.get(name, "").partition(":")
            if stat.S_ISLNK(state.st_mode):
                identity = f"l{os.readlink(tree / name)}"
            elif known != stamp:
                identity = _identity(state.st_mode, (tree / name).read_bytes())
            found[name] = identity
            if state.st_ctime_ns < settled:
                seen[name] = f"{stamp}:{identity}"
        if seen != before:
            _save(work / "seen.json", seen)
    return found


def _hash(files: Contents) -> str:
    text = "".join(f"{name}\0{files[name]}\0" for name in sorted(files))
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def uncommitted(tree: Path) -> bytes:
    """A patch against HEAD, with untracked sources. Empty if the tree is clean, or no checkout."""
    if not git.head(tree):
        return b""
    tracked = set(git.tracked(tree))
    new = [name for name in _names(tree) if name not in tracked and not name.endswith("/")]
    return git.changes(tree) + git.as_new_files(tree, new)


def mirror_folder(architecture: Architecture) -> Path:
    """Each architecture has a mirror of its own, so that neither waits for the other's build."""
    return cache_root() / f"work/linux-tree-{architecture.name}/source"


@dataclass(frozen=True)
class Snapshot:
    """A tree as it was at one moment."""

    tree: Path
    release: str
    sha256: str
    # Of the selftests, the other tools, and the headers that the kernel gives to programs.
    tools_sha256: str
    # None unless it is a git checkout.
    commit: str | None
    dirty: bool

    @classmethod
    def of(cls, tree: Path) -> "Snapshot":
        version, files, commit = release(tree), contents(tree), git.head(tree)
        tools = {name: each for name, each in files.items() if _FOR_PROGRAMS.search(name)}
        dirty = bool(commit and (git.is_modified(tree) or files.keys() - git.tracked(tree)))
        return cls(tree, version, _hash(files), _hash(tools), commit, dirty)

    def provenance(self) -> dict[str, str | bool]:
        checkout: dict[str, str | bool] = (
            {"commit": self.commit, "dirty": self.dirty} if self.commit else {}
        )
        return {"version": self.release, "sha256": self.sha256, **checkout}

    @contextmanager
    def mirror(self, architecture: Architecture) -> Iterator[Path]:
        """Hold a copy for reading. All trees share it, so a new one builds only what differs."""
        folder = mirror_folder(architecture)
        record = folder.with_name("holds.json")

        def is_current(_: Path) -> bool:
            return folder.exists() and _hash(_load(record)) == self.sha256

        def update(_: Path) -> None:
            held = _load(record) if folder.exists() else {}
            if not held:
                shutil.rmtree(folder, ignore_errors=True)
            self._update(folder, held, record)

        with cache.shared_folder(folder.parent.name, is_current, update):
            yield folder

    def _update(self, folder: Path, held: Contents, record: Path) -> None:
        moved = InputError(f"kernel-tree: {self.tree} changed while it was in use. Run this again")
        if _hash(wanted := contents(self.tree)) != self.sha256:
            raise moved
        stale = sorted(n for n in {*held, *wanted} if held.get(n) != wanted.get(n))
        # If this is cut short, the next update knows which files not to trust.
        _save(record, held | dict.fromkeys(stale, "?"))
        for name in filter(held.__contains__, stale):
            _remove(folder, name)
        for name in filter(wanted.__contains__, stale):
            target, identity = folder / name, wanted[name]
            target.parent.mkdir(parents=True, exist_ok=True)
            if identity.startswith("l"):
                target.symlink_to(identity[1:])
                continue
            data, mode = (self.tree / name).read_bytes(), 0o755 if identity[0] == "x" else 0o644
            if _identity(mode, data) != identity:
                raise moved
            target.write_bytes(data)
            target.chmod(mode)
        _save(record, wanted)


def _remove(folder: Path, name: str) -> None:
    """With the folders that it leaves empty, since a file may take the name of one."""
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
        (folder / name).unlink()
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
