# SPDX-License-Identifier: MIT
"""A Linux that the user brings as a bootable image, such as a distribution's."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pinfold.build import cache, kconfig
from pinfold.build.kernel import Kernel
from pinfold.build.qemu import build_qemu
from pinfold.guest import cpio
from pinfold.guest.inputs import changed_meanwhile
from pinfold.guest.userland import Userland
from pinfold.results.channel import parse_channel
from pinfold.spec.architecture import ARCHITECTURES
from pinfold.support import console, processes
from pinfold.support.errors import InputError
from pinfold.support.hashes import file_hash
from pinfold.support.sources import source

_BOOT_SECONDS = 300
_NEEDED = (
    "An image needs these built in: BLK_DEV_INITRD, DEVTMPFS, KALLSYMS, and a serial console "
    "with two ports (8250 and X86_MPPARSE on x86, AMBA_PL011 and ARCH_VIRT on ARM)"
)


@dataclass(frozen=True, kw_only=True)
class KernelImage(Kernel):
    """Its source_tree() is pinfold's own, which supplies the selftests."""

    file: Path

    @cached_property
    def has_hooks(self) -> bool:
        """The driver could not be built against it, even if it had them."""
        return False

    @property
    def arguments(self) -> list[str]:
        return [] if self.mitigated else ["mitigations=off"]

    @cached_property
    def settings(self) -> kconfig.Settings:
        """Quick. Raises InputError if the file is no image for this architecture."""
        if not self.file.is_file():
            raise InputError(f"kernel-image: {self.file} is not a file. A tree is --kernel-tree")
        with self.file.open("rb") as file:
            header = file.read(4096)
        found = [
            name
            for name, each in ARCHITECTURES.items()
            if header.startswith(each.image_magic[1], each.image_magic[0])
        ]
        if self.architecture.name not in found:
            problem = f"is for {found[0]}" if found else "is no bootable image"
            wanted = self.architecture.kernel_image
            raise InputError(f"kernel-image: {self.file} {problem}. This machine boots {wanted}")
        return {}

    @cached_property
    def _sha256(self) -> str:
        return file_hash(self.file)

    @cached_property
    def key(self) -> str:
        return cache.digest(self._sha256)

    @cached_property
    def folder(self) -> Path:
        """Holds the image, its release, and a System.map of its code."""
        parts = [
            source("guest-userland/symbols/symbols.c"),
            source("guest-userland/init/channel.c"),
        ]

        def build(folder: Path) -> None:
            if file_hash(Path(shutil.copyfile(self.file, folder / "image"))) != self._sha256:
                raise changed_meanwhile(self.file)
            said = self._boot(folder / "image", Userland(self.architecture).own_program(parts))
            (folder / "release").write_bytes(said[0])
            (folder / "System.map").write_bytes(said[1])

        return cache.artefact("linux-image", cache.digest(self.key, *parts), build)

    def provenance(self) -> dict[str, str | bool]:
        release = (self.folder / "release").read_text()
        return {"version": release, "sha256": self._sha256, "build": self.folder.name}

    def _boot(self, image: Path, init: Path) -> tuple[bytes, bytes]:
        """Return the release and the symbols. Distributions ship no true System.map beside it."""
        architecture = self.architecture
        arguments = [*architecture.kernel_arguments, "tsc_early_khz=1000000 panic=-1 nokaslr"]
        command = [
            *(build_qemu(architecture).binary(architecture), *architecture.qemu_board),
            *(("-bios", architecture.firmware) if architecture.firmware else ()),
            *("-nodefaults", "-no-reboot", "-display", "none", "-m", "512M"),
            *("-cpu", architecture.plain_cpu, "-kernel", image, "-initrd", "initramfs"),
            *("-append", " ".join(arguments), "-serial", "file:log", "-serial", "file:channel"),
        ]
        said: list[str] = []
        with (
            tempfile.TemporaryDirectory(prefix="pinfold-") as name,
            console.progress("Reading the image's symbols"),
        ):
            scratch = Path(name)
            files = {"init": cpio.Entry.file(init.read_bytes(), 0o755)}
            cpio.write(scratch / "initramfs", dict.fromkeys(("dev", "proc"), cpio.FOLDER) | files)
            for output in ("log", "channel"):
                (scratch / output).touch()
            processes.run(list(map(str, command)), said.append, cwd=scratch, timeout=_BOOT_SECONDS)
            transcript = parse_channel((scratch / "channel").read_bytes())
            log = (scratch / "log").read_text(errors="replace")
        if not transcript.is_complete:
            causes = [transcript.init_error, *re.findall(r"Kernel panic.*\S", log), *said]
            cause = next(filter(None, causes), "it did not start a program").strip()
            raise InputError(f"kernel-image: {self.file} cannot be used ({cause}). {_NEEDED}")
        return transcript.stderr, transcript.stdout
