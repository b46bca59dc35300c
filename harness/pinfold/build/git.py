# SPDX-License-Identifier: MIT
"""Questions for git about a user's folder. None of them writes there, not even to the index."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from pinfold.support import console
from pinfold.support.errors import InputError, SetupError


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    # A hook, or `git bisect run`, may have pointed these at another repository.
    steering = r"GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR)"
    env = {name: value for name, value in os.environ.items() if not re.fullmatch(steering, name)}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=env, input=given, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise SetupError("git is not installed. Run: pinfold doctor") from None
    if done.returncode:
        raise InputError(f"{folder}: git says: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _names(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


@contextmanager
def _empty_repository(folder: Path) -> Iterator[list[str]]:
    """Options with which git takes `folder` for a checkout in which nothing is tracked."""
    with tempfile.TemporaryDirectory(prefix="pinfold-") as private:
        _git(Path(private), "init", "--bare", "--template=")
        yield [f"--git-dir={private}", f"--work-tree={folder}"]


def unignored(folder: Path, rules: Sequence[str], like: Path | None = None) -> list[str]:
    """By `rules`, the folder's own .gitignore files and then that of `like`.

    It need not be a checkout. One that is nested in it is named with a final slash.
    """
    options = [f"--exclude={rule}" for rule in rules] + ["--exclude-per-directory=.gitignore"]
    if like and (like / ".gitignore").is_file():
        lines = (like / ".gitignore").read_text(errors="replace").splitlines()
        options[:0] = [f"--exclude={line}" for line in lines if line[:1] not in ("", "#", "/")]
    with _empty_repository(folder) as private:
        return _names(_git(folder, *private, "ls-files", "-z", "--others", *options))


@cache
def _warn_once(text: str) -> None:
    console.err.print(f"{text}\nIt is taken for a plain folder, and no commit is recorded.")


def tracked(folder: Path) -> list[str]:
    try:
        return _names(_git(folder, "ls-files", "-z"))
    except InputError as refusal:
        if (folder / ".git").exists():
            _warn_once(str(refusal))
        return []


def head(folder: Path) -> str | None:
    """None unless the commit has the folder's Makefile: it may just lie in another's checkout."""
    try:
        return _git(folder, "rev-parse", "HEAD", "HEAD:./Makefile").split()[0].decode()
    except InputError:
        return None


def is_modified(folder: Path) -> bool:
    return bool(_git(folder, "status", "--porcelain", "--untracked-files=no", "."))


def changes(folder: Path) -> bytes:
    """To tracked files, as a patch. `git diff` would refresh the index."""
    return _git(folder, "diff-index", "--patch", "--binary", "--relative", "HEAD")


def as_new_files(folder: Path, names: Sequence[str]) -> bytes:
    """A patch that creates them."""
    with _empty_repository(folder) as private:
        listed = b"".join(os.fsencode(name) + b"\0" for name in names)
        _git(folder, *private, "update-index", "--add", "-z", "--stdin", given=listed)
        nothing = _git(folder, *private, "mktree").decode().strip()
        return _git(folder, *private, "diff-index", "--cached", "--patch", "--binary", nothing)
