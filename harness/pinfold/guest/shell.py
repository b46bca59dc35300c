# SPDX-License-Identifier: MIT
"""A shell for a guest that has no root image, if its program wants one."""

import re
from collections.abc import Mapping
from pathlib import Path

from pinfold.build.static_tools import busybox
from pinfold.guest import cpio
from pinfold.guest.filesystem import is_archive
from pinfold.spec.architecture import Architecture

# Debian's static BusyBox is a shell under this name, and then has all its commands built in.
PLACE = "bin/sh"
_SCRIPT = re.compile(rb"#![ \t]*/bin/sh\s")
# The symbols of a dynamic program, and those of a static one.
_STARTS_A_SHELL = re.compile(rb"(\0|__libc_|_IO_new_)(system|popen)\0")


def files_for(
    own: Mapping[str, Path], inputs: Mapping[str, Path], architecture: Architecture
) -> dict[str, Path]:
    programs = (
        cpio.contents(own[place]) for place in ("program", "pinfold/client") if place in own
    )
    wanted = any(_SCRIPT.match(data) or _STARTS_A_SHELL.search(data) for data in programs)
    has_own = any(p == PLACE or (is_archive(p) and p in ("bin/", "./")) for p in inputs)
    return {PLACE: busybox(architecture)} if wanted and not has_own else {}
