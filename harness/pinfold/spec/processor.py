# SPDX-License-Identifier: MIT
"""The processors that a profile can name, as models/processors.toml lists them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pinfold.spec.architecture import ARCHITECTURES, Architecture
from pinfold.spec.reading import read_toml
from pinfold.support.sources import source


@dataclass(frozen=True)
class Processor:
    name: str
    title: str
    architecture: Architecture
    # Makes GCC and Clang use only the instructions that the guest has.
    compiler_flags: str
    # QEMU's -cpu option: a model, and then its properties.
    qemu_cpu: tuple[str, ...]
    # The model to use instead on stock QEMU, if that lacks ours.
    stock_model: str | None = None
    # The extensions that the real part has and QEMU lacks, with a pattern for their mnemonics.
    not_emulated: Mapping[str, str] = field(default_factory=dict, compare=False)


# The name of an extension whose instructions are known by their prefix as well.
AVX_512 = "AVX-512"


def _processor(name: str, keys: dict[str, Any]) -> Processor:
    architecture, (model, *own) = ARCHITECTURES[keys.pop("architecture")], keys.pop("qemu_cpu")
    cpu = (model, *architecture.cpu_properties, *own)
    return Processor(name, architecture=architecture, qemu_cpu=cpu, **keys)


_LISTED = read_toml(source("models/processors.toml"))
PROCESSORS = {name: _processor(name, keys) for name, keys in _LISTED.items()}
