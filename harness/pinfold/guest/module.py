# SPDX-License-Identifier: MIT
"""Kernel modules: the shred driver, and a user's own."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pinfold.build import cache, sandbox, worktree
from pinfold.build.kernel import Kernel
from pinfold.build.sandbox import Built, Sandbox
from pinfold.guest import policy
from pinfold.support.errors import InputError, PinfoldError
from pinfold.support.sources import source

DRIVER = "shreds.ko"
MAX_FILES = 2000
# What a user's module calls its own folder, in __FILE__ and in debug information.
FOLDER_AS_COMPILED = Path("/module")
_USERS_POLICY = Path("policy", f"{policy.USERS}.c")

# What an earlier build by hand left in the user's folder.
_PRODUCTS = ("*.o", "*.ko", "*.mod", "*.mod.c", "modules.order", "Module.symvers")
_READS_A_FILE = re.compile(rb"(?im)^.*(?:include|incbin).*$")


def _headers() -> dict[Path, Path]:
    """Return the policies and the interface, which lie beside a module while it is built."""
    return {
        Path(place) / name: path
        for place, part in (("uapi", "guest-kernel/uapi"), ("policy", "models/policy"))
        for name, path in cache.files_under(source(part)).items()
    }


def _drivers_files() -> dict[Path, Path]:
    return cache.files_under(source("guest-kernel/shreds"))


def module_folder(given: Path) -> Path:
    return given if given.is_dir() else given.parent


def module_sources(given: Path) -> dict[Path, Path]:
    """Return the files in a module's folder, by their paths within it."""
    if given.is_file():
        files = {Path(given.name): given}
    else:
        files = cache.files_under(given, limit=MAX_FILES)
    files = {name: path for name, path in files.items() if not any(map(name.match, _PRODUCTS))}
    if not any(name.suffix in (".c", ".S") for name in files):
        raise InputError(f"module: {given} has no C source. Name a module's folder or its .c file")
    return files


def _collect(work: Path, into: Path) -> None:
    order = (work / "modules.order").read_text().splitlines()
    if not (built := [(work / line).with_suffix(".ko") for line in order]):
        raise InputError("module: its Kbuild or Makefile adds nothing to obj-m")
    for module in built:
        shutil.copy(module, into)
    (into / "order").write_text("".join(f"{module.name}\n" for module in built))


def _modules(folder: Path) -> dict[str, Path]:
    """Return what _collect() put there, by file name, in the order of loading."""
    return {name: folder / name for name in (folder / "order").read_text().splitlines()}


def _build_driver(
    kernel: Kernel, own: Mapping[Path, Path], users_policy: Path | None, blame: type[PinfoldError]
) -> dict[str, Path]:
    files = _headers() | dict(own)
    # With and without a user's policy, one work folder serves. So the first try is quick too.
    names = cache.digest(list(map(str, files)))
    files |= {_USERS_POLICY: users_policy} if users_policy else {}

    def build(folder: Path) -> None:
        with kernel.objects() as objects:
            work = objects.with_name(f"{objects.name}-module-{names}")
            (work / _USERS_POLICY).unlink(missing_ok=True)
            worktree.copy_changed(files, work)
            kernel.make(objects, f"M={work}", "modules", title="Building the driver", blame=blame)
            _collect(work, folder)

    key = cache.digest(kernel.key, names, *files.values())
    return _modules(cache.artefact("module", key, build))


@dataclass(frozen=True)
class UsersModule:
    # Its folder, or its one .c file.
    path: Path
    kernel: Kernel
    # From policy.for_the_driver().
    users_policy: Path | None = None

    @cached_property
    def _files(self) -> dict[Path, Path]:
        return module_sources(self.path)

    @cached_property
    def _is_edited_driver(self) -> bool:
        """Return whether it is a copy of the driver that reads just the files that the driver does.

        Such a copy shares the driver's work folder, where only the edited files are compiled.
        """

        def outline(files: Mapping[Path, Path]) -> dict[Path, object]:
            texts = {name: path.read_bytes() for name, path in files.items()}
            return {
                name: _READS_A_FILE.findall(text) if name.suffix in (".c", ".h") else text
                for name, text in texts.items()
            }

        return outline(self._files) == outline(_drivers_files())

    def _recipe(self, box: Sandbox, into: Path) -> None:
        for name, path in _headers().items():
            if not (place := box.place(name)).exists() and not box.place(name.parent).is_file():
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, place)
        if self.users_policy and box.place(_USERS_POLICY.parent).is_dir():
            shutil.copyfile(self.users_policy, box.place(_USERS_POLICY))
        if not {Path("Kbuild"), Path("Makefile")} & set(self._files):
            goals = [f"{name.stem}.o" for name in self._files if str(name) == f"{name.stem}.c"]
            box.place(Path("Kbuild")).write_text(f"obj-m := {' '.join(goals)}\n")

        names = f"KCFLAGS=-ffile-prefix-map={box.root}= -ffile-prefix-map={box.work}="
        with self.kernel.objects() as objects:
            goals = [f"M={box.work}", f"{names}{FOLDER_AS_COMPILED}", "modules"]
            title = "Building the module"
            self.kernel.make(objects, *goals, title=title, blame=InputError, run=box.step)
        _collect(box.work, into)

    @cached_property
    def _built(self) -> Built:
        names = [str(name) for name in self._files]
        inputs = [self.kernel.key, names, self.users_policy, *_headers().values()]
        return sandbox.cached(
            "module", cache.digest(*inputs), module_folder(self.path), self._recipe
        )

    def modules(self) -> dict[str, Path]:
        if self._is_edited_driver:
            return _build_driver(self.kernel, self._files, self.users_policy, InputError)
        assert self._built.products
        return _modules(self._built.products)

    def sources(self) -> list[Path]:
        """Return its files. Once the kernel is built, add all of the user's that Kbuild reads."""
        try:
            with cache.without_building():
                _ = self.kernel.folder
        except (cache.NotBuiltError, InputError):
            return list(self._files.values())
        return [*self._files.values(), *([] if self._is_edited_driver else self._built.sources)]


def build_inputs_module(kernel: Kernel) -> dict[str, Path]:
    """Return the module that reads large files from the host."""
    return _build_driver(
        kernel, cache.files_under(source("guest-kernel/inputs")), None, kernel.blame
    )


def build_modules(
    kernel: Kernel, users: Path | None = None, users_policy: Path | None = None, driver: bool = True
) -> dict[str, Path]:
    """Return the driver, and then the user's. One of theirs that has its name takes its place."""
    modules = {}
    if driver and kernel.has_hooks:
        modules = _build_driver(kernel, _drivers_files(), users_policy, kernel.blame)
    return modules | (UsersModule(users, kernel, users_policy).modules() if users else {})
