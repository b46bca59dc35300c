# SPDX-License-Identifier: MIT
"""Debian's programs that are timed on the host and in the models, and their inputs."""

import bz2
import gzip
import itertools
import lzma
import random
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_VOCABULARY = 5000
# These are the letters of English, from the commonest to the rarest.
_LETTERS = "etaoinshrdlcumwfgypbvkjxqz"


def _text(kib: int) -> bytes:
    """Return lines of a number and some words. As in prose, a few words make up most of it."""
    # Of the generator's methods, only random() and choices() give the same in every Python.
    draw = random.Random(1)
    often = [1 / (rank + 3) for rank in range(len(_LETTERS))]
    lengths = draw.choices(range(2, 10), k=_VOCABULARY)
    words = ["".join(draw.choices(_LETTERS, often, k=length)) for length in lengths]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))

    text = bytearray()
    while len(text) < kib << 10:
        line = draw.choices(words, cum_weights=zipf, k=3 + int(draw.random() * 10))
        text += f"{int(draw.random() * 1e6)} {' '.join(line)}\n".encode()
    return bytes(text)


def _edited(kib: int) -> bytes:
    """Return the text with about a third of its lines moved a short way."""
    draw = random.Random(2)
    lines = list(enumerate(_text(kib).splitlines(keepends=True)))
    lines.sort(key=lambda line: line[0] + (draw.random() < 0.3) * draw.random() * 200)
    return b"".join(line for _, line in lines)


def _assembly(kib: int) -> bytes:
    """Return x86 source with a label and a few instructions for each line of the text."""
    lines = [line.decode().split() for line in _text(kib).splitlines()]
    return "".join(
        f"l{i}: mov ${number}, %eax\n lea {word}_(%rip), %rdi\n add {len(rest) * 8}(%rdi), %rax\n"
        f" jne l{int(number) % len(lines)}\n"
        for i, (number, word, *rest) in enumerate(lines)
    ).encode()


def _pi(digits: int) -> bytes:
    return f"scale = {digits}; 4 * a(1)\n".encode()


# Each kind of input file, by the name that stands for it in a command, as a function of the size.
_INPUTS: dict[str, Callable[[int], bytes]] = {
    "text": _text,
    "edited": _edited,
    "assembly": _assembly,
    "pi": _pi,
    "gzipped": lambda kib: gzip.compress(_text(kib), mtime=0),
    "bzipped": lambda kib: bz2.compress(_text(kib), compresslevel=1),
    "xzipped": lambda kib: lzma.compress(_text(kib), preset=1),
}


@dataclass(frozen=True)
class Program:
    name: str
    # In a word, @size is the run's size, and @text or its like is an input of that size.
    command: str
    # The size of the long run, which takes 50 to 200 million instructions.
    size: int
    exit_status: int = 0

    @property
    def tool(self) -> str:
        return self.command.split()[0]

    @property
    def executable(self) -> str | None:
        """The distribution's own file, or None if it is not installed."""
        return shutil.which(self.tool, path="/usr/bin:/bin")

    def prepare(self, size: int, folder: Path) -> tuple[list[str], list[Path]]:
        """Write the inputs into a folder. Return the arguments to use there, and those files."""
        command, files = self.command.replace("@size", str(size)), []
        for kind, make in _INPUTS.items():
            if f"@{kind}" in command:
                files.append(folder / f"{kind}-{size}")
                if not files[-1].exists():
                    files[-1].write_bytes(make(size))
                command = command.replace(f"@{kind}", files[-1].name)
        return shlex.split(command)[1:], files


_COUNT_WORDS = "{ for (i = 2; i <= NF; i++) seen[$i]++; sum += $1 } END { print sum }"
_INDEX_WORDS = r"$at{$_} .= qq($. ) for /\b([a-m]\w+)/g; END { print for sort keys %at }"
_QUERIES = (
    "create table t(k integer primary key, v text); create index by_v on t(v); "
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < @size) "
    "insert into t select i, hex(i * 7919 % 10007) from n; "
    "select count(*), sum(a.k) from t a join t b on a.v = b.v"
)
_SHELL_LOOP = "for ((i = 0; i < @size; i++)); do s=x$((i * i % 97)); t[i % 64]=${s/1/one}; done"
_POSIX_LOOP = "i=0; while [ $i -lt @size ]; do i=$((i + 1)); case $i in *7) s=${i%7};; esac; done"
_KEY = "000102030405060708090a0b0c0d0e0f"

# No constant is fitted to these. They were chosen before the models were tuned.
TESTS = [
    Program("gzip", "gzip -c @text", 512),
    Program("bzip2", "bzip2 -c @text", 256),
    Program("xz", "xz -1 -T1 -c @text", 256),
    Program("lz4", "lz4 -9 -c @text", 768),
    Program("sort", "sort --parallel=1 -k2 @text", 1536),
    Program("grep", r"grep -cE '\<(e|t)[a-z]*s [a-z]+ .*(ea|ao)\>' @text @text @text", 2048),
    Program("sed", r"sed -E 's/([a-z]+) (e[a-z]*)/\2 \1/g' @text", 256),
    Program("diff", "diff --minimal @text @edited", 256, exit_status=1),
    Program("sha256sum", "sha256sum @text", 2048),
    Program("md5sum", "md5sum @text @text @text @text", 2048),
    Program("openssl", f"openssl enc -aes-128-cbc -a -K {_KEY} -iv {_KEY} -in @text", 4096),
    Program("mawk", f"mawk '{_COUNT_WORDS}' @text", 1024),
    Program("perl", f"perl -ne '{_INDEX_WORDS}' @text", 384),
    Program("bash", f"bash -c '{_SHELL_LOOP}'", 2500),
    Program("bc", "bc -lq @pi", 320),
    Program("sqlite3", f"sqlite3 -init /dev/null :memory: '{_QUERIES}'", 8000),
]

# These were first run in the models when the tuning was over.
FRESH = [
    Program("gzip -d", "gzip -dc @gzipped", 3072),
    Program("bzip2 -d", "bzip2 -dc @bzipped", 768),
    Program("xz -d", "xz -dc -T1 @xzipped", 1536),
    Program("b2sum", "b2sum @text @text @text", 2048),
    Program("fmt", "fmt -w 60 @text", 1024),
    Program("od", "od -t x2 @text", 256),
    Program("m4", "m4 -P @text", 768),
    Program("dash", f"dash -c '{_POSIX_LOOP}'", 8000),
    Program("as", "as -o /dev/null @assembly", 192),
]
