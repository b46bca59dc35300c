# SPDX-License-Identifier: MIT
"""Programs that leak: a source of pool data, a chain of copies, and a sink in ordinary memory.

Each has a twin, which sends a computed or public value along the same chain.
"""

import random
from dataclasses import dataclass
from string import Template

from generated import leak_grammar as grammar
from generated.leak_grammar import EACH, Piece

FLAGS = ("-w", "-D_GNU_SOURCE", "-fno-strict-aliasing")
_SUBSTITUTES = {
    "xor": "secret[i] ^ 1",
    "sum": "secret[i] / 2 + 1",
    "look-up": '"0123456789abcdef"[secret[i] % 16]',
    "comparison": "(secret[i] > 190) + 1",
    "public": '"nothing to hide."[i]',
}


@dataclass(frozen=True)
class Program:
    leak: str
    twin: str
    level: str
    # The names of the grammar's rows that it uses.
    recipe: tuple[str, ...]
    # Whether the twin's value must arrive in the sink. Stale stack need not.
    delivers: bool


class _Writer:
    """Writes a leak or its twin. Both draw the same random numbers, and so have the same chain."""

    def __init__(self, seed: int, twin: bool):
        self.rng, self.twin = random.Random(seed), twin
        self.level = self.rng.choice(("-O0", "-O2"))
        self.recipe: list[str] = []
        self.top: list[str] = []
        self.before: list[str] = []
        self.count = 0
        self.delivers = True

    def name(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def use(self, table: dict[str, Piece], to: str = "", source: str = "", **names: object) -> str:
        """Choose a piece, add what it needs to the program, and return its code."""
        self.recipe.append(self.rng.choice(list(table)))
        piece, number = table[self.recipe[-1]], self.name("")
        code, top, before = (
            Template(text.replace("@", number)).substitute({"to": to, "from": source}, **names)
            for text in (piece.code, piece.top, piece.before)
        )
        self.top.append(top)
        self.before.append(before)
        return code

    def alias(self, pointer: str, lines: list[str]) -> str:
        if self.rng.random() < 0.75:
            return pointer
        alias = self.name("alias")
        lines.append(self.use(grammar.ALIASES, alias, pointer))
        return alias

    def carry_values(self, to: str, source: str) -> list[str]:
        size = self.rng.choice((1, 2, 4, 4, 8))
        kind, value = f"uint{size * 8}_t", self.name("value")

        def use(table: dict[str, Piece], **values: str) -> str:
            fitting = {name: piece for name, piece in table.items() if size in piece.sizes}
            pointers = (f"(({kind} *){pointer} + i)" for pointer in (to, source))
            return self.use(fitting, *pointers, T=kind, bits=size * 8, **values)

        lines = [f"{kind} {value}; {use(grammar.LOADS, out=value)}"]
        for _ in range(self.rng.choice((0, 0, 1, 1, 2, 3))):
            earlier, value = value, self.name("value")
            lines.append(f"{kind} {value}; {use(grammar.CARRIERS, out=value, value=earlier)}")
        lines.append(use(grammar.STORES, value=value))
        loop = f"for (int i = 0; i < SECRET_SIZE / {size}; i++) {{"
        return [loop, *(f"  {line}" for line in lines), "}"]

    def copy(self, to: str, source: str) -> list[str]:
        lines: list[str] = []
        to, source = self.alias(to, lines), self.alias(source, lines)
        if self.rng.random() < 0.55:
            return lines + self.carry_values(to, source)
        return [*lines, self.use(grammar.COPIES, to, source)]

    def step(self, to: str, source: str) -> list[str]:
        """Copy in place, or in a function of its own."""
        place = self.rng.choice(("in place", "in place", "call", "indirect call"))
        if place == "in place":
            return self.copy(to, source)
        self.recipe.append(place)
        name, body = self.name("step"), self.copy("to", "from")
        self.top += [f"static void {name}(byte *to, byte *from) {{", *_indented(body), "}"]
        if place == "indirect call":
            self.top.append(f"static void (*volatile {name}_pointer)(byte *, byte *) = {name};")
            name += "_pointer"
        return [f"{name}({to}, {source});"]

    def source(self, steps: int) -> tuple[list[str], str]:
        """Return the code that obtains the secret, and the buffer where the chain starts."""
        substitute = self.rng.choice(list(_SUBSTITUTES.values()))
        if steps and self.rng.random() < 0.55:
            start = "secret"
            lines = [self.use(grammar.POOL_STORES), f"{EACH} secret[i] = SECRET_BYTE(i);"]
        else:
            start = "secret" if steps or self.twin else "sink"
            lines = [self.use(grammar.LOCALS, "secret"), self.use(grammar.INPUTS, start)]
        if self.twin:
            start = "substitute" if steps else "sink"
            self.before.append("ALIGNED byte substitute[BUFFER_SIZE] = {0};")
            lines.append(f"{EACH} masked_substitute[i] = ({start}[i] = {substitute}) ^ MASK;")
        return lines, start

    def chain(self) -> list[str]:
        steps = self.rng.choice((0, 1, 1, 1, 1, 2, 2, 2, 3, 4))
        several_shreds = self.rng.random() < 0.3
        lines, source = self.source(steps)
        for _ in range(steps - 1):
            local = self.name("local")
            if several_shreds:
                self.before.append(self.use(grammar.LOCALS, local))
            else:
                lines.append(self.use(grammar.LOCALS | grammar.DYNAMIC_LOCALS, local))
            lines += self.step(local, source)
            source = local
            if several_shreds:
                self.recipe.append("next shred")
                lines += ["shred_exit();", "shred_enter(1);"]
        if steps and self.rng.random() < 0.1:
            self.delivers = False
            length = 8 if self.twin else "SINK_SIZE"
            lines.append(self.use(grammar.EXPOSURES, "sink", source, length=length))
        elif steps:
            lines += self.step("sink", source)
        return lines

    def write(self) -> str:
        after, chain = self.use(grammar.SINKS), self.chain()
        lines = [
            f"// {self.level}: {', '.join(self.recipe)}",
            '#include "oracle.h"',
            *self.top,
            "NOINLINE static void work(byte *callers) {",
            *_indented([*self.before, "shred_enter(1);", *chain, "shred_exit();", after]),
            "}",
            "int main(void) { ALIGNED byte mine[SINK_SIZE] = {0}; work(mine); }",
        ]
        return "".join(f"{line}\n" for line in lines if line)


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines if line]


def generate(seed: int) -> Program:
    writer = _Writer(seed, twin=False)
    leak, twin = writer.write(), _Writer(seed, twin=True).write()
    return Program(leak, twin, writer.level, tuple(writer.recipe), writer.delivers)
