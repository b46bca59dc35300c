# SPDX-License-Identifier: MIT
"""Memory views: which threads get one, what they share, and how a core switches between them."""

from typing import Annotated

from pydantic import AfterValidator

from pinfold.spec import sharing
from pinfold.spec.options.declaration import ON_OR_OFF, Affects, Option, Options


class ViewOptions(Options):
    thread_views: Annotated[
        str,
        Option(
            "HOW",
            "Give each thread of an unchanged program a view. To say off asks for the baseline.",
            Affects.FILES,
            choices=ON_OR_OFF,
            default="neither",
            page="mechanisms/views.md#programs-that-know-nothing-of-views",
        ),
    ] = "off"
    share: Annotated[
        str,
        AfterValidator(sharing.normalise),
        Option(
            "LIST",
            "What views share: some of main, heaps, stacks and malloc; or none.",
            Affects.FILES,
            page="mechanisms/views.md",
        ),
    ] = "main"
    view_switch: Annotated[
        str,
        Option(
            "HOW",
            "Keep or flush the TLB at a switch of views; or isolate nothing, as a baseline.",
            Affects.RUN,
            choices=("tagged", "flush", "none"),
            page="mechanisms/views.md#the-baseline",
        ),
    ] = "tagged"
