# SPDX-License-Identifier: MIT
"""Finds the functions and statements of a C file. It knows only as much C as Csmith writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(r'/\*.*?\*/|//[^\n]*|#[^\n]*|("(?:\\.|[^"\\])*"|\w+|\S)', re.DOTALL)
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
JUMPS = ("return", "goto", "break", "continue")


@dataclass
class Statement:
    # "block", "if", "for", "label", one of JUMPS, or "simple", which includes declarations.
    kind: str
    # Offsets in the file's text.
    start: int
    end: int
    children: list["Statement"] = field(default_factory=list)
    # A label's name, or a goto's target.
    label: str = ""

    def walk(self, into_loops: bool = True) -> Iterator["Statement"]:
        yield self
        if into_loops or self.kind != "for":
            for child in self.children:
                yield from child.walk(into_loops)


@dataclass
class Function:
    name: str
    return_type: str
    body: Statement


class _Parser:
    def __init__(self, text: str):
        self.tokens = [match for match in _TOKEN.finditer(text) if match[1]]
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead][0]

    def skip(self) -> None:
        """Pass one token, or a whole group in brackets."""
        depth = 0
        while True:
            depth += (self.peek() in _OPENERS) - (self.peek() in _CLOSERS)
            self.at += 1
            if depth == 0:
                return

    def statement(self) -> Statement:
        word, start = self.peek(), self.tokens[self.at].start()
        kind, children, label = word, [], ""
        if word == "{":
            kind = "block"
            self.at += 1
            while self.peek() != "}":
                children.append(self.statement())
            self.at += 1
        elif word in ("if", "for"):
            self.at += 1
            self.skip()
            children.append(self.statement())
            if word == "if" and self.peek() == "else":
                self.at += 1
                children.append(self.statement())
        elif self.peek(1) == ":":
            kind, label = "label", word
            self.at += 2
        else:
            kind = word if word in JUMPS else "simple"
            label = self.peek(1) if word == "goto" else ""
            while self.peek() != ";":
                self.skip()
            self.at += 1
        return Statement(kind, start, self.tokens[self.at - 1].end(), children, label)


def functions(text: str) -> list[Function]:
    parser, found, words = _Parser(text), [], []
    while parser.at < len(parser.tokens):
        if parser.peek() == "{" and words[-1:] == ["("]:
            *return_type, name, _ = (word for word in words if word not in ("static", "inline"))
            found.append(Function(name, " ".join(return_type), parser.statement()))
            words = []
        else:
            words = [] if parser.peek() == ";" else [*words, parser.peek()]
            parser.skip()
    return found
