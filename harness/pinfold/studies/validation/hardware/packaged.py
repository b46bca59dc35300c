# SPDX-License-Identifier: MIT
"""The benchmarks that Debian has: lmbench, p7zip and OpenSSL."""

from pathlib import Path

from pinfold.build import cache
from pinfold.build.debian import Packages
from pinfold.spec.architecture import Architecture
from pinfold.studies.validation.hardware.benchmark import NUMBER, Commands, Measure
from pinfold.studies.validation.hardware.programs import own_program

# It divides the clock of every board.
_SLOWDOWN = 50
# By default lmbench first spends seconds on finding out how long to measure, and what its own loop
# costs. ENOUGH is in microseconds.
_BRIEFLY = "ENOUGH=5000 TIMING_O=0 LOOP_O=0"
# None of the boards has instructions for AES, and the AArch64 guests do.
_ONLY_NEON = "OPENSSL_armcap=1"
# lat_select is linked with the RPC library, and that with Kerberos.
_RPC = ("libtirpc3", "libgssapi-krb5-2", "libkrb5-3", "libk5crypto3", "libkrb5support0")
_LMBENCH = ("lmbench", *_RPC, "libcom-err2", "libkeyutils1")
_LMBENCH_PROGRAMS = [
    *(f"lat_{name}" for name in ("syscall", "sig", "pagefault", "mmap", "proc", "ctx", "pipe")),
    *(f"lat_{name}" for name in ("unix", "sem", "select", "mem_rd", "ops")),
    *("bw_pipe", "bw_mem", "hello"),
]


def _files(packages: Packages, *patterns: str) -> dict[str, Path]:
    """Return the files that match, and the libraries, by name."""
    folder, libraries = packages.unpacked(), "**/*-linux-gnu*/lib*.so.*"
    return {p.name: p for each in (*patterns, libraries) for p in sorted(folder.glob(each))}


def _lmbench_files(architecture: Architecture) -> dict[str, Path]:
    lmbench = Packages(_LMBENCH, ("bookworm",), architecture.debian_name, "3.0-a9")
    programs = _files(lmbench, *(f"usr/lib/lmbench/bin/**/{name}" for name in _LMBENCH_PROGRAMS))
    # Some of the programs map a file.
    data = cache.keep("mebibyte", "zeros", lambda into: (into / "data").write_bytes(bytes(1 << 20)))
    return {"data": data / "data", **programs}


def _lmbench(words: str) -> str:
    program, _, arguments = words.partition(" ")
    return f"{_BRIEFLY} /{program} -N 1 {arguments}"


def _kernel_time(words: str, pattern: str = f"{NUMBER} microseconds") -> Measure:
    return Measure(_lmbench(words), "us", pattern, on_all_cores=True)


_LAST_ON_LINE = rf"^[\d.]+ +{NUMBER}$"

LMBENCH_KERNEL = Commands(
    "lmbench",
    {
        **{
            f"lat_syscall {call}": _kernel_time(f"lat_syscall {call} /data")
            for call in ("null", "read", "write", "fstat", "stat")
        },
        **{
            f"lat_sig {kind}": _kernel_time(f"lat_sig {kind}{' /data' * (kind == 'prot')}")
            for kind in ("install", "catch", "prot")
        },
        "lat_pagefault": _kernel_time("lat_pagefault /data"),
        "lat_mmap 1m": _kernel_time("lat_mmap 1m /data", _LAST_ON_LINE),
        "lat_proc fork": _kernel_time("lat_proc fork"),
        "lat_proc exec": _kernel_time("lat_proc exec"),
        "lat_ctx 2 of 128k": _kernel_time("lat_ctx -s 128 2", _LAST_ON_LINE),
        # These and bw_pipe run for a second or more, whatever ENOUGH says.
        **{
            name: _kernel_time(name).slowed(_SLOWDOWN)
            for name in ("lat_pipe", "lat_unix", "lat_sem")
        },
        "lat_select": _kernel_time("lat_select -n 200 tcp"),
        "bw_pipe": Measure(
            _lmbench("bw_pipe"), "MB/s", f"{NUMBER} MB/sec", on_all_cores=True
        ).slowed(_SLOWDOWN),
    },
    _lmbench_files,
)

LMBENCH_PROCESSOR = Commands(
    "lmbench",
    {
        **{
            f"lat_ops {operation}": Measure(_lmbench("lat_ops"), "ns", f"^{operation}: {NUMBER}")
            for operation in ("integer mul", "double add", "double mul", "double div")
        },
        **{
            f"bw_mem {kind} 16m": Measure(_lmbench(f"bw_mem 16m {kind}"), "MB/s", _LAST_ON_LINE)
            for kind in ("rd", "bcopy")
        },
    },
    _lmbench_files,
)

LMBENCH_LATENCY = Commands(
    "lmbench",
    {
        f"lat_mem_rd at {size}": Measure(
            _lmbench("lat_mem_rd 1 128"), "ns", f"^{mebibytes} {NUMBER}"
        ).slowed(_SLOWDOWN)
        for size, mebibytes in (("512 bytes", "0.00049"), ("256K", "0.25000"))
    },
    _lmbench_files,
)


def _p7zip_files(architecture: Architecture) -> dict[str, Path]:
    """Later releases of Debian keep the version 16.02 for a package that holds a newer 7-Zip."""
    p7zip = Packages(("p7zip",), ("bullseye",), architecture.debian_name, "16.02+dfsg")
    files = _files(p7zip, "usr/lib/p7zip/7zr")
    return files | {"one_pass.so": own_program("one_pass", architecture, library=True)}


def _rating(threads: int, column: int) -> Measure:
    """Read a column of the table that 7-Zip prints. Only the smallest dictionary is run."""
    pattern = rf"^22:(?:[ |]+\d+){{{column - 1}}} +{NUMBER}"
    command = f"LD_PRELOAD=/one_pass.so /7zr b -mmt={threads} -md=22"
    return Measure(command, "MIPS", pattern, on_all_cores=threads > 1)


SEVEN_ZIP = Commands(
    "p7zip 16.02",
    {
        f"{work}, {name}": _rating(threads, column)
        for threads, name in ((1, "1 thread"), (4, "4 threads"))
        for work, column in (("compress", 4), ("decompress", 8))
    },
    _p7zip_files,
)


def _openssl(suite: str, release: str, library: str) -> Commands:
    def files(architecture: Architecture) -> dict[str, Path]:
        packages = Packages(("openssl", library), (suite,), architecture.debian_name, release)
        return _files(packages, "usr/bin/openssl")

    measures = {
        f"aes-256-cbc at {size} bytes": Measure(
            f"{_ONLY_NEON} /openssl speed -elapsed -seconds 1 -bytes {size} -evp aes-256-cbc",
            "kB/s",
            f"{NUMBER}k$",
        ).slowed(_SLOWDOWN)
        for size in (16, 16384)
    }
    return Commands(f"OpenSSL {release}", measures, files)


OPENSSL_1 = _openssl("bullseye", "1.1.1", "libssl1.1")
OPENSSL_3 = _openssl("bookworm", "3.0", "libssl3")
