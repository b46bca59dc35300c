# SPDX-License-Identifier: MIT
"""An unpacked upstream tree, kept in step with our patches and the files that we lay over it."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pinfold.build import cache
from pinfold.build.download import Tarball
from pinfold.build.steps import step
from pinfold.support.errors import SetupError


def unpack(tarball: Tarball, work: Path, title: str) -> Path:
    tree, partial = work / "source", work / "source.partial"
    if not tree.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        command = ["tar", "--strip-components=1", "--no-same-owner", "-xf", str(tarball.path)]
        step(command, cwd=partial, env={"XZ_OPT": "-T0"}, title=title)
        partial.rename(tree)
    return tree


def _changed(files: Mapping[Path, Path], folder: Path) -> dict[Path, Path]:
    """Return the files that differ from their copies, by the copies' paths."""
    return {
        target: source
        for name, source in files.items()
        if not (target := folder / name).exists() or target.read_bytes() != source.read_bytes()
    }


def copy_changed(files: Mapping[Path, Path], folder: Path) -> None:
    """Leaves equal files alone, so that make rebuilds only what an edit touched."""
    for target, source in _changed(files, folder).items():
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.partial")
        shutil.copyfile(source, partial)
        partial.replace(target)


def series(folder: Path) -> list[Path]:
    return [folder / name for name in (folder / "series").read_text().split()]


def patched_files(patches: list[Path]) -> set[Path]:
    texts = (patch.read_text() for patch in patches)
    return {Path(name) for text in texts for name in re.findall(r"(?m)^--- a/(\S+)", text)}


def _apply(patches: list[Path], folder: Path) -> None:
    # A hunk must match at least one line on each side. With fuzz, patch(1) would drop all of a
    # short context, and put a hook wherever its line number points.
    command = ["git", "apply", "-C1", "--whitespace=nowarn"]
    for patch in patches:
        step([*command, patch], cwd=folder, env={"GIT_DIR": "/dev/null"})


def fits(patches: list[Path], tarball: Tarball) -> bool:
    """Return whether the patches apply. Only the files that they edit are unpacked."""
    members = [f"*/{name}" for name in patched_files(patches)]
    options = ["--strip-components=1", "--wildcards", "--no-wildcards-match-slash"]
    with tempfile.TemporaryDirectory() as folder:
        try:
            command = ["tar", *options, "-xf", str(tarball.path), *members]
            step(command, cwd=Path(folder), env={"XZ_OPT": "-T0"})
            _apply(patches, Path(folder))
        except SetupError:
            return False
    return True


@contextmanager
def _staged(tree: Path, patches: list[Path]) -> Iterator[dict[Path, Path]]:
    """Yield what these patches make of each file that any patch has ever edited in `tree`."""
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder)
        copy_changed(cache.files_under(tree.with_name("pristine")), stage)
        _apply(patches, stage)
        yield cache.files_under(stage)


def _unsaved(tree: Path, patches: list[Path]) -> dict[Path, Path]:
    """Return the files that are to be patched, and whose originals are not yet set aside."""
    pristine = tree.with_name("pristine")
    return {name: tree / name for name in patched_files(patches) if not (pristine / name).exists()}


def lay_over(tree: Path, patches: list[Path], overlay: Mapping[Path, Path]) -> None:
    """Make `tree` upstream's with exactly these patches, whichever it had before."""
    copy_changed(_unsaved(tree, patches), tree.with_name("pristine"))
    with _staged(tree, patches) as patched:
        copy_changed({**patched, **overlay}, tree)


@contextmanager
def patched_tree(
    name: str, title: str, tarball: Tarball, patches: list[Path], overlay: Mapping[Path, Path]
) -> Iterator[Path]:
    """Hold the tree in the work folder `name` for reading. Several builds can read it at once."""

    def is_current(work: Path) -> bool:
        tree = work / "source"
        if not tree.exists() or _unsaved(tree, patches):
            return False
        with _staged(tree, patches) as patched:
            return not _changed({**patched, **overlay}, tree)

    def update(work: Path) -> None:
        lay_over(unpack(tarball, work, f"Unpacking {title}"), patches, overlay)

    with cache.shared_folder(name, is_current, update) as work:
        yield work / "source"
