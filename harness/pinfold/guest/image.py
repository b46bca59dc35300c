# SPDX-License-Identifier: MIT
"""The user's root image, checked and unpacked to one plain archive."""

import bz2
import gzip
import lzma
import zlib
from collections import Counter
from pathlib import Path
from typing import IO

from pinfold.build import cache, elf
from pinfold.guest import cpio
from pinfold.guest.filesystem import FileSystem
from pinfold.guest.inputs import changed_meanwhile
from pinfold.spec.architecture import Architecture
from pinfold.spec.paths import MOUNT_POINTS, OWN_NAMES
from pinfold.support.errors import InputError

SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
MAX_ENTRIES = 100_000
MAX_BYTES = 512 << 20

# Raise it when the same image gives another archive.
_REVISION = 2
_HEAD_BYTES = 4096
_COMPRESSED = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
# What else a root image may be, by the place and the bytes of its magic number.
_OTHER_KINDS = {
    (0, b"070707"): "a cpio archive in the old portable format",
    (0, b"\xc7\x71"): "a cpio archive in the old binary format",
    (0, b"\x28\xb5\x2f\xfd"): "compressed with zstd",
    (0, b"\x02\x21\x4c\x18"): "compressed with lz4",
    (0, b"\x04\x22\x4d\x18"): "compressed with lz4",
    (0, b"\x89LZO"): "compressed with lzop",
    (0, b"\x27\x05\x19\x56"): "wrapped for U-Boot",
    (0, b"hsqs"): "a SquashFS image",
    (257, b"ustar"): "a tar archive",
    (1080, b"\x53\xef"): "an ext2, ext3 or ext4 image",
}
_WANTED = (
    "Give a cpio archive in the newc format, plain or compressed with gzip, xz or bzip2, such as "
    "Buildroot's rootfs.cpio"
)


def _opened(image: Path) -> IO[bytes]:
    with image.open("rb") as file:
        head = file.read(8)
    opener = next((each for magic, each in _COMPRESSED.items() if head.startswith(magic)), open)
    return opener(image, "rb")  # type: ignore[operator,no-any-return]


def _check_kind(image: Path) -> None:
    if image.is_dir():
        raise InputError(f"is a folder. {_WANTED}")
    with _opened(image) as file:
        head = file.read(_HEAD_BYTES)
    if not head.startswith(cpio.MAGICS):
        kinds = [kind for (at, magic), kind in _OTHER_KINDS.items() if head.startswith(magic, at)]
        raise InputError(f"is {kinds[0] if kinds else 'not a cpio archive'}. {_WANTED}")


def _unpack(image: Path) -> FileSystem:
    with _opened(image) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_BYTES >> 20} MiB")

    system = FileSystem()
    for count, (name, entry) in enumerate(cpio.read(memoryview(data)), 1):
        if count > MAX_ENTRIES:
            raise InputError(f"holds more than the limit of {MAX_ENTRIES:,} files")
        # The kernel makes the devices.
        usable = entry.is_file or entry.is_folder or entry.target
        if usable and name.partition("/")[0] not in (*MOUNT_POINTS, *OWN_NAMES):
            system.put(name, entry)
    return system


def _check_machine(system: FileSystem, architecture: Architecture) -> None:
    """By the majority, since firmware for other processors may be among its files."""
    machines = Counter(filter(None, (elf.machine(each.data) for each in system.entries.values())))
    if machines and machines[architecture.elf_machine] < max(machines.values()):
        raise InputError(
            f"its programs are for {elf.machine_name(machines.most_common(1)[0][0])}, and the "
            f"guest is {architecture.name}. Choose another --machine or another image"
        )


def prepared(image: Path, architecture: Architecture) -> Path:
    """Without its init, its devices, and what the guest's mounts would hide."""

    def build(into: Path) -> None:
        system = _unpack(image)
        _check_machine(system, architecture)
        if cache.digest(image) != key:
            raise changed_meanwhile(image)
        cpio.write(into / "image.cpio", system.entries)

    try:
        _check_kind(image)
        if image.stat().st_size > MAX_BYTES:
            raise InputError(f"is larger than the limit of {MAX_BYTES >> 20} MiB")
        key = cache.digest(image)
        return (
            cache.artefact(f"image-{architecture.name}", f"{_REVISION}-{key}", build) / "image.cpio"
        )
    except EOFError:
        problem = "is truncated. Copy or build it again"
    except (ValueError, zlib.error, lzma.LZMAError, OSError) as error:
        # gzip and bz2 tell of bad data by an OSError that has no number.
        if getattr(error, "errno", None):
            raise
        problem = f"is damaged: {error}"
    except InputError as error:
        problem = str(error)
    raise InputError(f"rootfs: {image}: {problem}")
