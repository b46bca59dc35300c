# SPDX-License-Identifier: MIT
from pinfold.guest.cpio import FOLDER, Entry
from pinfold.guest.filesystem import FileSystem
from pinfold.guest.standard_files import add_standard_files


def test_what_an_image_or_the_user_has_put_there_stays():
    theirs = {
        "usr": FOLDER,
        "usr/etc": FOLDER,
        "etc": Entry.link("usr/etc"),
        "usr/etc/passwd": Entry.file(b"theirs"),
        "usr/etc/hosts": Entry.link("/tmp/made-later"),
        "run": Entry.file(b"a script"),
        "var": Entry.link("nowhere"),
    }
    system = FileSystem(dict(theirs))
    add_standard_files(system)
    assert {name: system.entries[name] for name in theirs} == theirs
    assert b"nogroup" in system.find("/etc/group").data
    assert all(name.startswith("usr/etc/") for name in system.entries.keys() - theirs.keys())
