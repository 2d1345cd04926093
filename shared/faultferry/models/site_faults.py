"""A fault that an operator has named, and that the source model never had. Needs no torch."""

from array import array
from functools import cached_property
from itertools import chain
from typing import Self

from pydantic import Field, model_validator

from faultferry.models.manifest import Manifest
from faultferry.models.results import Result
from faultferry.recordings.names import LONGEST_NAME, key

Views = tuple[tuple[float, ...], ...]  # by channel and bin, as the default network's fixed front end gives them


class SiteFault(Result):
    """What `Model.learn_fault` returns. It holds two mean spectra of one asset, and no weight of any model."""

    name: str = Field(min_length=1, max_length=LONGEST_NAME)
    channels: tuple[str, ...]
    units: dict[str, str]
    rate: float
    window: int
    faulty: Views = Field(repr=False, description="The mean of the examples.")
    healthy: Views = Field(repr=False, description="The healthy state that they departed from.")
    part: str | None = Field(description="The part at which they showed impacts.")

    @model_validator(mode="after")
    def _has_a_view_of_each_channel(self) -> Self:
        rows = self.faulty + self.healthy
        if not len(self.faulty) == len(self.healthy) == len(self.channels) or len(set(map(len, rows))) != 1:
            raise ValueError("its spectra do not fit its channels")
        return self

    @cached_property
    def packed(self) -> "array[float]":
        """`faulty` and then `healthy`, packed once, since every diagnosis of a fault reads them."""
        return array("f", chain(*self.faulty, *self.healthy))

    def suits(self, manifest: Manifest) -> bool:
        """Whether that model reads the same input by the default method, and has no class of this name."""
        return (
            manifest.architecture == "spectral-cnn"
            and (self.channels, self.units) == (manifest.channels, manifest.units)
            and (self.rate, self.window) == (manifest.rate, manifest.window)
            and key(self.name) not in map(key, manifest.classes)
        )
