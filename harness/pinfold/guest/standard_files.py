# SPDX-License-Identifier: MIT
"""The files and folders that programs take for granted on any Linux system."""

import stat

from pinfold.guest.cpio import FOLDER, Entry
from pinfold.guest.filesystem import FileSystem


def _text(*lines: str) -> Entry:
    return Entry.file("".join(f"{line}\n" for line in lines).encode(), 0o644)


# A folder comes before what it holds.
_STANDARD = {
    "etc/passwd": _text(
        "root:x:0:0:root:/tmp:/bin/sh", "nobody:x:65534:65534:nobody:/nonexistent:/bin/false"
    ),
    "etc/group": _text("root:x:0:", "tty:x:5:", "nogroup:x:65534:"),
    # guest-userland/init/system.c gives the machine this name.
    "etc/hosts": _text("127.0.0.1 localhost", "::1 localhost ip6-localhost", "127.0.1.1 pinfold"),
    "etc/protocols": _text("ip 0 IP", "icmp 1 ICMP", "tcp 6 TCP", "udp 17 UDP", "ipv6 41 IPv6"),
    # There is no name server to wait for.
    "etc/nsswitch.conf": _text("passwd: files", "group: files", "hosts: files"),
    "etc/mtab": Entry.link("/proc/self/mounts"),
    "run": FOLDER,
    "var": FOLDER,
    "var/run": Entry.link("/run"),
    "var/tmp": Entry(stat.S_IFDIR | 0o1777),
}


def add_standard_files(system: FileSystem) -> None:
    """Add each one, unless the root image or the user has put something in its way."""
    for path, entry in _STANDARD.items():
        parent, _, name = path.rpartition("/")
        folder = system.resolve(parent)
        has_folder = not folder or system.entries.get(folder, Entry(0)).is_folder
        if has_folder and f"{folder}/{name}".lstrip("/") not in system.entries:
            system.put(path, entry)
