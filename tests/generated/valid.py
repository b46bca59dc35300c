# SPDX-License-Identifier: MIT
"""Valid programs: one of Csmith's, with shreds around random runs of its statements.

They have no pool data, so each must print what the program without shreds prints.
"""

import random
import re
import subprocess
import tempfile
from dataclasses import dataclass

from generated.statements import JUMPS, Function, Statement, functions

FLAGS = ("-w", "-I/usr/include/csmith")
# Csmith's programs skip much of their code, so each one says whether its shreds ran.
_PROLOGUE = """\
#include <shred.h>
#include <stdio.h>
static unsigned entries;
__attribute__((destructor)) static void show_entries(void) { printf("entries = %u\\n", entries); }
"""


@dataclass(frozen=True)
class Program:
    original: str
    with_shreds: str
    level: str


def _csmith(seed: int, rng: random.Random) -> str:
    limits = {
        "funcs": rng.randint(2, 5),
        "block-depth": rng.randint(2, 4),
        "block-size": rng.randint(3, 4),
        "expr-complexity": rng.randint(3, 7),
        "array-dim": 2,
        "array-len-per-dim": 4,
        "struct-fields": 5,
    }
    command = ["csmith", "--seed", str(seed), "--concise", "--no-argc"]
    for name, limit in limits.items():
        command += [f"--max-{name}", str(limit)]
    # Csmith leaves a file in its working directory.
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.check_output(command, cwd=folder, text=True, timeout=120)


class _Placer:
    """Chooses the shreds, and keeps them from nesting through calls."""

    def __init__(self, text: str, rng: random.Random):
        self.text, self.rng = text, rng
        self.functions = {each.name: each for each in functions(text)}
        self.pools = range(1, rng.choice((1, 1, 2, 3)) + 1)
        self.have_shreds: set[str] = set()
        self.called_in_shreds: set[str] = set()
        # Each replaces text[start:end]. Those with the same span apply in the list's order.
        self.edits: list[tuple[int, int, str]] = []

    def reached_from(self, start: int, end: int) -> set[str]:
        reached, spans = set(), [(start, end)]
        while spans:
            for name in set(re.findall(r"\bfunc_\d+", self.text[slice(*spans.pop())])) - reached:
                reached.add(name)
                spans.append((self.functions[name].body.start, self.functions[name].body.end))
        return reached

    def visit(self, function: Function, statement: Statement) -> None:
        rest = statement.children
        while rest:
            run = rest[: self.rng.randint(1, self.rng.choice((2, 4, len(rest))))]
            wanted = statement.kind == "block" and self.rng.random() < 0.3
            if wanted and self.enclose(function, run):
                rest = rest[len(run) :]
            else:
                self.visit(function, rest[0])
                rest = rest[1:]

    def enclose(self, function: Function, run: list[Statement]) -> bool:
        """Make the run a shred, unless it would nest or a goto enters it."""
        start, end = run[0].start, run[-1].end
        inside = [each for statement in run for each in statement.walk()]
        labels = {each.label for each in inside if each.kind == "label"}
        entered = any(
            each.kind == "goto" and each.label in labels and not start <= each.start < end
            for each in function.body.walk()
        )
        callees = self.reached_from(start, end)
        if entered or callees & self.have_shreds:
            return False

        self.have_shreds.add(function.name)
        self.called_in_shreds |= callees
        pool = self.rng.choice(self.pools)
        entry = self.rng.choice(("shred_enter({});", "if (shred_enter({})) __builtin_trap();"))
        self.edits.append((start, start, f"entries++; {entry.format(pool)} "))
        outside_loops = {each.start for top in run for each in top.walk(into_loops=False)}
        for jump in (each for each in inside if each.kind in JUMPS):
            if jump.kind == "goto":
                leaves = jump.label not in labels
            else:
                leaves = jump.kind == "return" or jump.start in outside_loops
            if leaves:
                self.edits.append((jump.start, jump.end, self.exit_before(function, jump)))
        self.edits.append((end, end, " shred_exit();"))
        return True

    def exit_before(self, function: Function, jump: Statement) -> str:
        text = self.text[jump.start : jump.end]
        if jump.kind == "return" and self.rng.random() < 0.5:
            value = text.removeprefix("return")
            return f"{{ {function.return_type} result ={value} shred_exit(); return result; }}"
        return f"{{ shred_exit(); {text} }}"

    def place(self) -> str:
        order = [each for each in self.functions.values() if each.name != "main"]
        self.rng.shuffle(order)
        # If main() comes first, one shred may hold the whole program.
        order.insert(0 if self.rng.random() < 0.2 else len(order), self.functions["main"])
        while not self.edits:
            for function in order:
                if function.name not in self.called_in_shreds:
                    self.visit(function, function.body)
        pieces, done = [], 0
        for start, end, replacement in sorted(self.edits, key=lambda edit: edit[:2]):
            pieces += [self.text[done:start], replacement]
            done = end
        return "".join([_PROLOGUE, *pieces, self.text[done:]])


def generate(seed: int) -> Program:
    rng = random.Random(seed)
    original = _csmith(seed, rng)
    return Program(original, _Placer(original, rng).place(), rng.choice(("-O0", "-O2")))
