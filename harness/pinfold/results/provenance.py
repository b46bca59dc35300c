# SPDX-License-Identifier: MIT
"""What went into a run, as its record stores it. docs/reference/results.md describes the format."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer


class HostCosts(BaseModel):
    """What the simulator took of the host."""

    wall_seconds: float
    cpu_seconds: float = 0
    peak_bytes: int = 0


class Provenance(BaseModel):
    """A field that does not apply to a run is not stored. Mechanisms may add fields."""

    model_config = ConfigDict(extra="allow")

    # The release.
    pinfold: str | None = None
    # The options, with the number of domains and the mitigations that were used.
    point: dict[str, Any] = {}
    # Whether the user named that number.
    named_domains: bool = False
    qemu: dict[str, str] | None = None
    gem5: dict[str, str] | None = None
    # The host's processor and kernel, and each region's cycles in every run there.
    native: dict[str, str] | None = None
    cycles_of_runs: dict[str, list[int]] | None = None
    # The build of the plugin.
    models: str | None = None
    linux: dict[str, Any] | None = None
    compiler: str | None = None
    firmware: str | None = None
    # The version and hash of each tarball, by its project's name.
    application: dict[str, dict[str, str]] | None = None
    # Likewise, of each of Debian's packages in the guest.
    packages: dict[str, dict[str, str]] | None = None
    # Of each file, by its place in the guest.
    sha256: dict[str, str] = {}
    processor: str | None = None
    profile: dict[str, int] = {}
    # The constants of the profile that have no source.
    estimates: list[str] = []
    host: HostCosts | None = None
    # In a sweep: the point's labels, and its name in the cache.
    axes: dict[str, Any] | None = None
    key: str | None = None

    @model_serializer(mode="wrap")
    def _without_unset(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if name in self.model_fields_set}

    def updated(self, **fields: Any) -> Self:
        return self.model_validate(self.model_dump() | fields)
