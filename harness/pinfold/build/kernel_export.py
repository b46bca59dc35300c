# SPDX-License-Identifier: MIT
"""The kernel's changes, in forms from which a user can start a tree of their own."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pinfold.build import kernel, upstream, worktree
from pinfold.support.errors import InputError
from pinfold.support.sources import source

# `git am` needs an author, and knows a mailbox by this first line.
_ENVELOPE = f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nFrom: pinfold <pinfold@localhost>\n"
_NEW_FILES = """Subject: [PATCH] isolation, smv: add the new files

The interface for an isolation driver, and secure memory views. Nothing
builds them until the patches that follow hook them in.

"""


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """What is put into the scratch folder's "source" moves into `folder` once it is whole."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in the way. Name a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="partial-", dir=folder) as scratch:
        yield Path(scratch).resolve()
        for path in Path(scratch, "source").iterdir():
            path.rename(folder / path.name)


def _creation(name: Path, file: Path) -> str:
    lines = file.read_text().removesuffix("\n").split("\n")
    header = f"diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n"
    return f"{header}@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def export_patches(folder: Path) -> list[Path]:
    added = "".join(_creation(*each) for each in sorted(kernel.overlay().items()))
    texts = {"isolation-smv-add-the-new-files.patch": _NEW_FILES + added}
    for patch in worktree.series(source("guest-kernel/patches")):
        texts[re.sub(r"^\d+-", "", patch.name)] = patch.read_text()

    names = [f"{number:04}-{name}" for number, name in enumerate(texts, 1)]
    with _filling(folder) as scratch:
        (scratch / "source").mkdir()
        for number, (name, text) in enumerate(zip(names, texts.values(), strict=True), 1):
            numbered = text.replace("[PATCH]", f"[PATCH {number:02}/{len(names)}]", 1)
            mail = numbered.replace("\ndiff --git ", "\n---\ndiff --git ", 1)
            (scratch / "source" / name).write_text(_ENVELOPE + mail)
        (scratch / "source/series").write_text("".join(f"{name}\n" for name in names))
    return [folder / name for name in names]


def export_tree(folder: Path) -> None:
    with _filling(folder) as scratch:
        tree = worktree.unpack(upstream.fetch(upstream.LINUX), scratch, "Unpacking Linux")
        worktree.lay_over(tree, worktree.series(source("guest-kernel/patches")), kernel.overlay())
        # With Debian's last rules, `git add` would add nothing.
        rules = tree / ".gitignore"
        rules.write_text(rules.read_text().partition("\n#\n# Debian packaging")[0])
