# SPDX-License-Identifier: MIT
"""The pairs that are timed on the host and in the models, each with and without isolation.

guest-userland/validation/pairs defines the kinds of work and of isolation.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pair:
    name: str
    isolation: str
    work: str
    size: int
    # A batch of this many turns takes up to about a millisecond, so that many run undisturbed.
    turns: int
    pages: int = 1
    threads: int = 1
    batches: int = 5

    def arguments(self) -> list[str]:
        options = {name: value for name, value in vars(self).items() if name != "name"}
        return [f"--{name}={value}" for name, value in options.items()]


def _paged(call: str, pages: int, threads: int = 1) -> Pair:
    name = f"{call}, {pages} {'page' if pages == 1 else 'pages'}"
    name += ", beside a thread" if threads == 2 else ""
    return Pair(name, call, "pages", 40, max(8, 128 // threads - pages), pages, threads)


_PAGES_IN_64M = 16384

# No constant is fitted to these. They were chosen before the models were tuned.
TESTS = [
    Pair("gate, short chain", "gate", "chain", 4, 8000),
    Pair("gate, middling chain", "gate", "chain", 40, 4000),
    Pair("gate, long chain", "gate", "chain", 400, 800),
    Pair("gate, one chain through all turns", "gate", "carried", 10, 8000),
    Pair("gate, independent misses", "gate", "misses", 1, 8000, _PAGES_IN_64M),
    # This overhead is small beside the drift of a shared L3, so its two sides alternate quickly.
    Pair("gate, dependent misses", "gate", "chase", 1, 1000, _PAGES_IN_64M, batches=64),
    Pair("gate, zlib's crc32 of 64 bytes", "gate", "crc32", 64, 4000),
    Pair("gate, zlib's inflate of 64 bytes", "gate", "inflate", 64, 2000),
    Pair("gate, OpenSSL's AES-CTR of 256 bytes", "gate", "aes", 256, 4000),
    Pair("gate, glibc's snprintf", "gate", "snprintf", 16, 4000),
    *(_paged(call, pages) for call in ("pkey_mprotect", "mprotect") for pages in (1, 16, 512)),
    *(_paged(call, pages, 2) for call in ("pkey_mprotect", "mprotect") for pages in (1, 512)),
    Pair("a denied read", "denial", "carried", 40, 200),
]

# These were first run in the models when the tuning was over.
FRESH = [
    Pair("gate, glibc's memcpy and strlen of 1 KiB", "gate", "memcpy", 1024, 4000),
    Pair("gate, glibc's qsort of 4 numbers", "gate", "qsort", 4, 4000),
    Pair("gate, libm's log and exp", "gate", "exp", 2, 4000),
    Pair("gate, a hash table of 128 KiB", "gate", "table", 4, 4000, 32),
    _paged("mprotect", 128),
    _paged("pkey_mprotect", 8, 2),
]
