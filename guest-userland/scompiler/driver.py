# SPDX-License-Identifier: MIT
"""The S-compiler's driver: Clang's command line, with the passes and the guest libraries added.

A build starts it for every file, so it imports little, and nothing of pinfold. A copy stands
beside the compiler's other parts, with a first line that names Python.
"""

import os
import sys

PLUGIN, OUTSIDE, FLAGS = "shreds.so", "liboutside.a", "flags"
BASELINE = "-fshred-baseline"
_STAGES = "globaldce,shred-check,default<O2>,shred-harden,globaldce"
_STOPS_BEFORE_LINK = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"}
_BITCODE = b"BC\xc0\xde"
_CALLS = ("R_X86_64_PLT32", "R_ARM_CALL", "R_ARM_JUMP24")


def _compile_flags(folder: str) -> list[str]:
    # The last two keep each variable's scope and each instruction's line, even at -O0.
    kept = ["-Xclang", "-fsanitize-address-use-after-scope", "-Rpass=^$"]
    return ["-flto", f"-fpass-plugin={folder}/{PLUGIN}", "-D__SHRED_CC__", *kept]


def _optional(*flags: str) -> list[str]:
    return ["--start-no-unused-arguments", *flags, "--end-no-unused-arguments"]


def _foreign_calls(clang: str, machine_code: str) -> list[str]:
    """Those that the code generator has made of its own accord, after the passes."""
    import subprocess

    objdump, nm = (clang.replace("clang", tool) for tool in ("llvm-objdump", "llvm-nm"))
    listing = subprocess.check_output([objdump, "--reloc", machine_code], text=True)
    tables = [table for table in listing.split("\n\n") if "FOR [shred_text]:" in table]
    rows = [line.split() for table in tables for line in table.splitlines()]
    called = {row[2].removesuffix("-0x4") for row in rows if len(row) == 3 and row[1] in _CALLS}
    symbols = subprocess.check_output([nm, "-uj", machine_code], text=True).split()
    return sorted(called.intersection(symbols))


def _is_in_lto(word: str) -> bool:
    if not os.path.isfile(word):
        return False
    with open(word, "rb") as file:
        return word.endswith((".c", ".i")) or file.read(len(_BITCODE)) == _BITCODE


def _link(command: list[str], folder: str, libshred: str, views: list[str]) -> int:
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        machine_code, libraries = f"{scratch}/lto.o", [f"{folder}/{OUTSIDE}", libshred]
        linker = [
            f"--load-pass-plugin={folder}/{PLUGIN}",
            f"--lto-newpm-passes={_STAGES}",
            # A function that was compiled at -O0 says so itself.
            "--lto-O2",
            f"--lto-obj-path={machine_code}",
            # The runtime names these only once it is linked in, which is too late for LLD.
            *("--undefined=__ehdr_start", "--undefined=_end"),
            # The driver keeps a library's sites and seals for as long as the process lives.
            *(["-znodelete"] if "-shared" in command else []),
            *libraries,
        ]
        passed_on = _optional(*(word for each in linker for word in ("-Xlinker", each)))
        done = subprocess.run([*command, *passed_on], stderr=subprocess.PIPE, check=False)
        said = done.stderr
        # libsmv takes over malloc() and threads, so a program gets it only by calling it. It tells
        # the program's variables from libc's by GNU ld's layout, in which they come first.
        if any(b"undefined symbol: " + name in said for name in (b"smv", b"memdom_")):
            rest = [word for word in command[1:] if not _is_in_lto(word)]
            by_gnu_ld = ["-fno-lto", "-fuse-ld=bfd", "-static", "-Qunused-arguments"]
            again = [command[0], machine_code, *rest, *by_gnu_ld, *views, *libraries]
            done = subprocess.run(again, stderr=subprocess.PIPE, check=False)
            said = said.partition(b"ld.lld: error")[0] + done.stderr
        sys.stderr.buffer.write(said)
        if done.returncode or not os.path.exists(machine_code):
            return done.returncode
        with open(machine_code, "rb") as file:
            has_shreds = b"shred_text" in file.read()
        foreign = _foreign_calls(command[0], machine_code) if has_shreds else []
    for name in foreign:
        print(
            f"shred-cc: error: a shred needs {name}() for an operation that the CPU lacks, such as"
            " one on floating point, and that is not built to run in shreds",
            file=sys.stderr,
        )
    if foreign:
        os.remove(_output(command))
    return bool(foreign)


def _output(command: list[str]) -> str:
    named = [word[2:] or command[n + 1] for n, word in enumerate(command) if word.startswith("-o")]
    return named[-1] if named else "a.out"


def drive(folder: str, arguments: list[str]) -> int:
    with open(f"{folder}/{FLAGS}") as file:
        clang, includes, [libshred], views = (line.split("\0") for line in file.read().split("\n"))
    os.environ.update(SHRED_CC_BASELINE="yes" if BASELINE in arguments else "")
    arguments = [word for word in arguments if word != BASELINE]
    command = [*clang, *arguments, *_optional(*includes, *_compile_flags(folder))]

    errors = [word == "-Werror" for word in arguments if word in ("-Werror", "-Wno-error")]
    warnings = "none" if "-w" in arguments else "error" if errors and errors[-1] else ""
    os.environ.update(SHRED_CC_FOLDER=folder, SHRED_CC_WARNINGS=warnings)
    has_input = any(word == "-" or not word.startswith("-") for word in arguments)
    if not has_input or _STOPS_BEFORE_LINK.intersection(arguments):
        os.execvp(command[0], command)
    return _link([*command, *_optional(f"-L{folder}")], folder, libshred, views)


if __name__ == "__main__":
    sys.exit(drive(os.path.dirname(os.path.realpath(__file__)), sys.argv[1:]))
