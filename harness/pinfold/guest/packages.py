# SPDX-License-Identifier: MIT
"""Debian's packages for a guest: as its root image, and as headers and libraries for a build."""

import json
import os
import platform
import re
import shutil
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, debian
from pinfold.build.steps import step
from pinfold.guest import cpio
from pinfold.guest.cpio import FOLDER, Entry
from pinfold.spec.architecture import Architecture
from pinfold.spec.paths import MOUNT_POINTS, OWN_NAMES
from pinfold.support.errors import InputError, SetupError
from pinfold.support.hashes import file_hash

# What a script takes for granted. Packages do not name these, since Debian always has them.
_ESSENTIAL = ("dash", "coreutils", "sed", "grep")
# These only install or start a package, or come with the guest's toolchain.
_LEFT_OUT = (
    *("adduser", "debconf", "debconf-2.0", "debianutils", "dpkg", "init-system-helpers"),
    *("install-info", "lsb-base", "systemd", "systemd-sysusers", "sysvinit-utils", "ucf"),
    *("libc6-dev", "libc-dev", "linux-libc-dev", "pkg-config", "pkgconf"),
)
# Each is a link to its namesake in /usr.
_MERGED = ("bin", "sbin", "lib", "lib64")
# No program reads these as it runs.
_NOT_IN_GUEST = re.compile(r"usr/(include|share/(doc|info|lintian|locale|man))/|.*\.a$")
_ALTERNATIVE = re.compile(r"--(?:install|slave)\s+(/[\w./+-]+)\s+\S+\s+(/[\w./+-]+)\s")
_INDEX_LASTS_SECONDS = 6 * 3600


def _suites() -> tuple[str, ...]:
    """The host's own release, whose C library is the one that the guest's toolchain has."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "trixie")
    return release, f"{release}-security"


def _add_alternatives(root: Path, script: str) -> None:
    """Make the links, such as /usr/bin/awk, that the package's installation would."""
    for link, target in _ALTERNATIVE.findall(script.replace("\\\n", " ")):
        place = root / os.path.normpath(link).lstrip("/")
        is_inside = place.parent.is_dir() and place.parent.resolve().is_relative_to(root.resolve())
        if is_inside and not os.path.lexists(place):
            place.symlink_to(target)


def _unpack(package: Path, root: Path, scratch: Path) -> None:
    # dpkg-deb would put a folder in the place of a link such as /lib.
    unpack = (
        'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink --no-same-owner -C "$1"'
    )
    step(["sh", "-c", unpack, package, root])
    step(["dpkg-deb", "--control", package, control := scratch / package.stem])
    if (control / "postinst").exists():
        _add_alternatives(root, (control / "postinst").read_text(errors="replace"))
    shutil.rmtree(control)


def _walk(root: Path) -> Iterator[Path]:
    """Each folder comes before what it holds, and links are not followed."""
    for path in sorted(root.iterdir()):
        yield path
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path)


def _make_links_relative(root: Path) -> None:
    """On the host, an absolute link would lead to the host's own file."""
    for path in filter(Path.is_symlink, list(_walk(root))):
        if (target := path.readlink()).is_absolute():
            path.unlink()
            path.symlink_to(os.path.relpath(root / target.relative_to("/"), path.parent))


def _entry(path: Path) -> Entry:
    if path.is_symlink():
        return Entry.link(os.readlink(path))
    if path.is_dir():
        return FOLDER
    return Entry.file(cpio.contents(path), stat.S_IMODE(path.stat().st_mode))


@dataclass(frozen=True)
class Packages:
    # Each may be NAME=VERSION.
    names: tuple[str, ...]
    architecture: Architecture

    def _download(self, state: Path) -> list[Path]:
        archive = debian.Archive(state, "deb", self.architecture.debian_name)
        stamp = state / "updated"
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > _INDEX_LASTS_SECONDS:
            archive.update(_suites(), "Reading Debian's index")
            stamp.touch()
        for name, _, version in (each.partition("=") for each in self.names):
            if not (offered := archive.versions(name)):
                raise InputError(
                    f"package: Debian {_suites()[0]} has no {name} for "
                    f"{self.architecture.debian_name}. `apt-file search FILE` finds the name"
                )
            if version and version not in offered:
                raise InputError(
                    f"package: Debian has {name} {' and '.join(offered)}, not {version}"
                )
        for old in state.glob("cache/archives/*.deb"):
            old.unlink()
        title = f"Downloading {', '.join(self.names) or 'a shell'}"
        return archive.download_all([*self.names, *_ESSENTIAL], _LEFT_OUT, title)

    def _fill(self, folder: Path) -> None:
        if not debian.mirrors():
            raise SetupError("--package needs a host that has Debian's archive. Use --rootfs")
        root, origins = folder / "root", {}
        for name in _MERGED:
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")
        with cache.work_folder(f"debian-{_suites()[0]}-{self.architecture.debian_name}") as state:
            for file in self._download(state):
                shown = ["dpkg-deb", "--show", "--showformat=${Package} ${Version}", str(file)]
                name, version = step(shown).split()
                origins[name] = {"version": version, "sha256": file_hash(file)}
                _unpack(file, root, folder)
        _make_links_relative(root)
        (folder / "origins.json").write_text(json.dumps(origins))

    @property
    def _folder(self) -> Path:
        """It is downloaded once, so later runs have the same versions."""
        key = cache.digest(self.names, _suites(), _ESSENTIAL, _LEFT_OUT)
        return cache.keep(f"packages-{self.architecture.name}", key, self._fill)

    @property
    def root(self) -> Path:
        return self._folder / "root"

    def origins(self) -> dict[str, dict[str, str]]:
        """Return the version and the hash of each package."""
        return dict(json.loads((self._folder / "origins.json").read_text()))

    def image(self) -> Path:
        """Return an archive as image.prepared() makes one."""

        def pack(into: Path) -> None:
            paths = {str(path.relative_to(self.root)): path for path in _walk(self.root)}
            entries = {
                name: _entry(path)
                for name, path in paths.items()
                if name.partition("/")[0] not in (*MOUNT_POINTS, *OWN_NAMES)
                and not _NOT_IN_GUEST.match(name)
            }
            cpio.write(into / "image.cpio", entries)

        return cache.artefact("packages-image", cache.digest(self.origins()), pack) / "image.cpio"

    @property
    def _triplet(self) -> str:
        return self.architecture.toolchain.rstrip("-")

    @property
    def _library_folders(self) -> list[Path]:
        return [self.root / "usr/lib" / self._triplet, self.root / "usr/lib"]

    def flags(self) -> list[str]:
        """For the compiler and the linker."""
        headers = self.root / "usr/include"
        return [
            *(f"-isystem{folder}" for folder in (headers / self._triplet, headers)),
            *(f"-L{folder}" for folder in self._library_folders),
            *(f"-Wl,-rpath-link,{folder}" for folder in self._library_folders),
            f"-ffile-prefix-map={self.root}=",
        ]

    def libraries(self) -> list[str]:
        """Return what links one file with those of the -dev packages' libraries that it calls."""
        found = sorted(self._library_folders[0].glob("lib*.so"))
        names = [f"-l:{path.name}" for path in found if path.is_symlink() and path.exists()]
        return ["-Wl,--as-needed", *names]

    def environment(self) -> dict[str, str]:
        """Return the variables that lead pkg-config and CMake to the packages."""
        folders = [*self._library_folders, self.root / "usr/share"]
        return {
            "PKG_CONFIG_SYSROOT_DIR": str(self.root),
            "PKG_CONFIG_LIBDIR": ":".join(str(folder / "pkgconfig") for folder in folders),
            "CMAKE_PREFIX_PATH": str(self.root / "usr"),
        }
