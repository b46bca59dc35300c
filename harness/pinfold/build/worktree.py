# SPDX-License-Identifier: MIT
"""An unpacked upstream tree, kept in step with our patches and the files that we lay over it."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pinfold.build.cache import files_under
from pinfold.build.steps import step
from pinfold.build.upstream import Tarball


def unpack(tarball: Tarball, work: Path, title: str) -> Path:
    tree, partial = work / "source", work / "source.partial"
    if not tree.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        command = ["tar", "--strip-components=1", "--no-same-owner", "-xf", str(tarball.path)]
        step(command, cwd=partial, env={"XZ_OPT": "-T0"}, title=title)
        partial.rename(tree)
    return tree


def copy_changed(files: Mapping[Path, Path], folder: Path) -> None:
    """Leaves equal files alone, so that make rebuilds only what an edit touched."""
    for name, source in files.items():
        target = folder / name
        if not target.exists() or target.read_bytes() != source.read_bytes():
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_name(f".{target.name}.partial")
            shutil.copyfile(source, partial)
            partial.replace(target)


def series(folder: Path) -> list[Path]:
    return [folder / name for name in (folder / "series").read_text().split()]


def lay_over(tree: Path, patches: list[Path], overlay: Mapping[Path, Path]) -> None:
    """Make `tree` upstream's with exactly these patches, whichever it had before."""
    pristine = tree.with_name("pristine")
    pristine.mkdir(exist_ok=True)
    patched = {
        Path(name) for p in patches for name in re.findall(r"(?m)^--- a/(\S+)", p.read_text())
    }
    copy_changed({n: tree / n for n in patched if not (pristine / n).exists()}, pristine)

    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder)
        copy_changed(files_under(pristine), stage)
        for patch in patches:
            step(["patch", "-p1", "--forward", "--no-backup-if-mismatch", "-i", patch], cwd=stage)
        copy_changed({**files_under(stage), **overlay}, tree)
