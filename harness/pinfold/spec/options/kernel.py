# SPDX-License-Identifier: MIT
"""The kernel that a point boots."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from pinfold.spec.options.declaration import Affects, Option, Options
from pinfold.spec.profile import MITIGATIONS
from pinfold.support import sources


class KernelOptions(Options):
    kernel_tree: Annotated[
        str | None,
        Option(
            "DIR",
            "Your own Linux tree, which is only read.",
            Affects.KERNEL,
            is_path=True,
            page="guide/kernel-work.md#your-own-tree",
        ),
    ] = None
    kernel_image: Annotated[
        str | None,
        Option(
            "FILE",
            "A Linux that is built already: a bzImage or zImage.",
            Affects.KERNEL,
            is_path=True,
            page="guide/kernel-work.md#a-built-image",
        ),
    ] = None
    # An experiment's axis has no other way to say "none" than the empty text.
    kernel_config: Annotated[
        str | None,
        BeforeValidator(lambda given: None if given == "" else given),
        Option(
            "FILE",
            "A Kconfig fragment to add, or a built-in one such as debug.",
            Affects.KERNEL,
            noun="fragment",
            is_path=True,
            built_in=sources.kernel_fragments,
            page="guide/kernel-work.md#configuration",
        ),
    ] = None
    mitigations: Annotated[
        str | None,
        Option(
            "WHICH",
            "Those of CPU flaws: none, or the ones that Debian's kernel would use.",
            Affects.KERNEL,
            choices=MITIGATIONS,
            default="the profile's",
            page="reference/mitigations.md",
        ),
    ] = None
    module: Annotated[
        str | None,
        Option(
            "DIR",
            "A kernel module's folder or .c file, to build and load.",
            Affects.RUN,
            is_path=True,
            page="guide/testing.md#your-own-module",
        ),
    ] = None

    @model_validator(mode="after")
    def _an_image_is_not_built(self) -> Self:
        for name in ("kernel_tree", "kernel_config", "module") if self.kernel_image else ():
            if getattr(self, name):
                raise ValueError(
                    f"{name}: needs a kernel that is built here, and kernel_image names one that "
                    "is built already. Give its sources as kernel_tree instead"
                )
        return self
