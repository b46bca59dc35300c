# SPDX-License-Identifier: MIT
"""All that the harness knows about a guest architecture."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    name: str
    toolchain: str
    elf_machine: str
    free_domains: int
    kernel_image: str
    qemu_target: str
    qemu_board: tuple[str, ...]
    kernel_arguments: tuple[str, ...]

    @property
    def cc(self) -> str:
        return f"{self.toolchain}gcc"


ARM = Architecture(
    name="arm",
    toolchain="arm-linux-gnueabihf-",
    elf_machine="EM_ARM",
    free_domains=11,
    kernel_image="arch/arm/boot/zImage",
    qemu_target="arm",
    # GICv2 stops at 8 cores. QEMU's CPU gives the instruction set, and the profile the timing.
    qemu_board=("-machine", "virt,highmem=off,gic-version=3,its=off", "-cpu", "cortex-a7"),
    kernel_arguments=("console=ttyAMA0",),
)

ARCHITECTURES = {ARM.name: ARM}
