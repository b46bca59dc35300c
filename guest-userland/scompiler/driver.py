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
# WRPKRU and XRSTOR.
_RIGHTS_WRITE = rb"\x0f(?:\x01\xef|\xae[\x28-\x2f\x68-\x6f\xa8-\xaf])"
# How many other orders of the sections to try, if a distance in the code spells one of those.
_LAYOUTS, _SHUFFLED = 4, (".text", ".rodata", ".data", ".bss")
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


def _stray_rights_writes(clang: str, program: str) -> list[str]:
    """Return where bytes spell a rights write that the kernel could not disarm.

    It can disarm one that is an instruction, and one whose last two bytes are.
    """
    import re
    import struct
    import subprocess

    with open(program, "rb") as file:
        data = file.read()
    if data[:5] != b"\x7fELF\x02" or data[18:20] != b"\x3e\0":
        return []
    table, size, count = struct.unpack_from("<Q14xHH", data, 32)
    segments = [struct.unpack_from("<IIQQ8xQ", data, table + size * n) for n in range(count)]
    stray = []
    for kind, flags, offset, address, length in segments:
        is_code = kind == 1 and flags & 1
        for found in re.finditer(_RIGHTS_WRITE, data[offset : offset + length] * is_code):
            at = address + found.start()
            # A disassembly that starts amiss is back in step after a few instructions.
            span = [f"--start-address={max(address, at - 256)}", f"--stop-address={at + 3}"]
            command = [clang.replace("clang", "llvm-objdump"), "-d", *span, program]
            listing = subprocess.check_output(command, text=True).rstrip()
            if not re.search(rf"(\t(wrpkru|xrstor).*|\n *{at + 1:x}: 01 ef .*)$", listing):
                functions = re.findall(r"<(.*)>:\n", listing)
                stray.append(f"{at:#x}, in {functions[-1]}" if functions else f"{at:#x}")
    return stray


def _is_in_lto(word: str) -> bool:
    if not os.path.isfile(word):
        return False
    with open(word, "rb") as file:
        return word.endswith((".c", ".i")) or file.read(len(_BITCODE)) == _BITCODE


def _link(command: list[str], folder: str, libshred: str, views: list[str], layout: int = 0) -> int:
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
            *(f"--shuffle-sections={name}*={layout}" for name in _SHUFFLED if layout),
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
        sys.stderr.buffer.write(said if done.returncode or not layout else b"")
        if done.returncode or not os.path.exists(machine_code):
            return done.returncode
        with open(machine_code, "rb") as file:
            has_shreds = b"shred_text" in file.read()
        foreign = _foreign_calls(command[0], machine_code) if has_shreds else []
    can_be_read = has_shreds and os.path.isfile(_output(command))
    stray = _stray_rights_writes(command[0], _output(command)) if can_be_read else []
    if stray and not foreign and layout < _LAYOUTS:
        return _link(command, folder, libshred, views, layout + 1)

    errors = [
        f"a shred needs {name}() for an operation that the CPU lacks, such as one on floating"
        " point, and that is not built to run in shreds"
        for name in foreign
    ] + [
        f"the bytes at {place} spell WRPKRU or XRSTOR, and a jump there would open every pool."
        " Keep the constant that has them in a volatile variable"
        for place in stray
    ]
    for error in errors:
        print(f"shred-cc: error: {error}", file=sys.stderr)
    if errors:
        os.remove(_output(command))
    return bool(errors)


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
