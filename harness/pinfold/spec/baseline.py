# SPDX-License-Identifier: MIT
"""The mechanism, if any, for which a point is the baseline.

Thread views swap a program's allocator and stacks, and variants link it dynamically. A point that
sets one of those options to off is there to be compared with it, so its program is built in the
same way. A point that mentions neither gets the plain program.
"""

from collections.abc import Mapping

NONE, VIEWS, VARIANTS = CHOICES = ("none", "views", "variants")
_OPTIONS = {VIEWS: "thread_views", VARIANTS: "variants"}


def implied_by(given: Mapping[str, object]) -> str:
    """Returns the default of baseline_for, from the options as the user gave them."""
    off = [name for name, key in _OPTIONS.items() if str(given.get(key)).strip().lower() == "off"]
    return off[0] if len(off) == 1 else NONE
