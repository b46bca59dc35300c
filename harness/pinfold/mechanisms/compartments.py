# SPDX-License-Identifier: MIT
"""Salus's compartments: parts of a program with private code and data, entered through gates."""

from pinfold.mechanisms.mechanism import Mechanism
from pinfold.spec.point import Point


class Compartments(Mechanism):
    """They are built on views, and so follow that mechanism's options."""

    name = "compartments"
    sign = b"salus_stand_in\0"

    def uses_kernel(self, point: Point) -> bool:
        return point.view_switch != "none"
