# SPDX-License-Identifier: MIT
"""Names for addresses in the guest's kernel, its modules and its program."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from pinfold.build.elf import source_lines
from pinfold.build.kernel import Kernel
from pinfold.spec.architecture import ARM


@dataclass(frozen=True)
class _Function:
    extent: range
    name: str
    # The file that may have its debug information.
    file: Path
    # For one of a module's, the name of its section and where that lies.
    section: tuple[str, int] | None = None


@dataclass(frozen=True)
class Symbols:
    kernel: Kernel
    # By file name.
    modules: Mapping[str, Path]
    # Where the kernel put each section of code, by a module's file name and the section's.
    sections: Mapping[tuple[str, str], int]
    # An executable with fixed addresses, if no other can have been running.
    program: Path | None = None

    def _module_functions(self) -> Iterator[_Function]:
        # A module's start-up code is freed, and a later one may lie where it was.
        for (module, section), base in sorted(
            self.sections.items(), key=lambda s: "init" in s[0][1]
        ):
            with self.modules[module].open("rb") as file:
                elf = ELFFile(file)
                index, table = elf.get_section_index(section), elf.get_section_by_name(".symtab")
                assert isinstance(table, SymbolTableSection)
                for symbol in table.iter_symbols():
                    if symbol["st_shndx"] == index and symbol["st_info"]["type"] == "STT_FUNC":
                        start = base + symbol["st_value"]
                        name = f"{symbol.name}+{{:#x}} [{Path(module).stem}]"
                        extent = range(start, start + symbol["st_size"])
                        yield _Function(extent, name, self.modules[module], (section, base))

    def _program_functions(self) -> Iterator[_Function]:
        if not self.program:
            return
        with self.program.open("rb") as file:
            table = ELFFile(file).get_section_by_name(".symtab")
            for symbol in table.iter_symbols() if isinstance(table, SymbolTableSection) else ():
                if symbol["st_info"]["type"] == "STT_FUNC":
                    # On ARM, the lowest bit says that it is Thumb code.
                    start = symbol["st_value"] & ~(self.kernel.architecture is ARM)
                    extent = range(start, start + symbol["st_size"])
                    name = symbol.name.replace("{", "{{").replace("}", "}}")
                    yield _Function(extent, f"{name}+{{:#x}} [program]", self.program)

    def _kernel_functions(self) -> Iterator[_Function]:
        system_map, vmlinux = self.kernel.system_map, self.kernel.folder / "vmlinux"
        rows = [line.split() for line in system_map.read_text().splitlines()]
        for (start, kind, name), (end, *_) in itertools.pairwise(rows):
            if kind in "tTW":
                yield _Function(range(int(start, 16), int(end, 16)), f"{name}+{{:#x}}", vmlinux)

    @cached_property
    def _functions(self) -> list[_Function]:
        return [*self._module_functions(), *self._kernel_functions(), *self._program_functions()]

    def _function_at(self, address: int) -> _Function | None:
        return next((each for each in self._functions if address in each.extent), None)

    def name(self, address: int) -> str:
        """Return it as the kernel writes it: function+0x1c [module]."""
        function = self._function_at(address)
        return function.name.format(address - function.extent.start) if function else hex(address)

    def source_line(self, address: int) -> str | None:
        """Return file.c:12, if there is debug information for the address."""
        function = self._function_at(address)
        if not function or not _has_lines(function.file):
            return None
        section, base = function.section or (None, 0)
        options = ["-j", section] if section else []
        return source_lines(self.kernel.architecture, function.file, [address - base], *options)[0][
            1
        ]


@cache
def _has_lines(path: Path) -> bool:
    # A kernel that came as an image has no vmlinux.
    if not path.exists():
        return False
    with path.open("rb") as file:
        return ELFFile(file).get_section_by_name(".debug_line") is not None
