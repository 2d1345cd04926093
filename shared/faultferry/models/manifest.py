"""All that a model file says about its tensors."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from faultferry.models.results import HeldOut, Report
from faultferry.options import MAX_WINDOW, MIN_WINDOW, MethodName
from faultferry.recordings.layout import Layout
from faultferry.recordings.recording import MAX_CHANNELS

FORMAT = 1
MAX_CLASSES = 256

Architecture = Literal["spectral-cnn", "waveform-cnn"]


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format: int = FORMAT
    name: str | None = Field(None, description="Given by the source site, like the version.")
    version: int | None = None
    architecture: Architecture
    method: MethodName
    classes: tuple[str, ...] = Field(min_length=2, max_length=MAX_CLASSES)
    healthy: str | None
    channels: tuple[str, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    units: dict[str, str] = Field({}, description="By channel, where the recordings stated them.")
    rate: float = Field(gt=0)
    window: int = Field(ge=MIN_WINDOW, le=MAX_WINDOW)
    held_out: HeldOut
    parent: str | None = Field(None, description="The digest of the source model, if this one is adapted from it.")
    report: Report | None = None

    @model_validator(mode="after")
    def _healthy_is_a_class(self) -> Self:
        if self.healthy not in (None, *self.classes):
            raise ValueError("the healthy class is not among the classes")
        return self

    @property
    def layout(self) -> Layout:
        return Layout(self.channels, self.rate, self.window, self.units)
