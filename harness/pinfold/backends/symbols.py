# SPDX-License-Identifier: MIT
"""Names for addresses in the guest's kernel and its modules."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


@dataclass(frozen=True)
class Symbols:
    system_map: Path
    # By file name.
    modules: Mapping[str, Path]
    # Where the kernel put each section of code, by a module's file name and the section's.
    sections: Mapping[tuple[str, str], int]

    def _module_functions(self) -> Iterator[tuple[range, str]]:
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
                        yield range(start, start + symbol["st_size"]), name

    def _kernel_functions(self) -> Iterator[tuple[range, str]]:
        rows = [line.split() for line in self.system_map.read_text().splitlines()]
        for (start, kind, name), (end, *_) in itertools.pairwise(rows):
            if kind in "tTW":
                yield range(int(start, 16), int(end, 16)), f"{name}+{{:#x}}"

    @cached_property
    def _functions(self) -> list[tuple[range, str]]:
        return [*self._module_functions(), *self._kernel_functions()]

    def name(self, address: int) -> str:
        """As the kernel writes it: function+0x1c [module]."""
        for extent, name in self._functions:
            if address in extent:
                return name.format(address - extent.start)
        return f"{address:#x}"
