"""All that a model file says about its tensors."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from faultferry.models.results import HeldOut, Report, Result
from faultferry.options import MAX_WINDOW, MIN_WINDOW, MethodName, PrivacyUnit
from faultferry.recordings.layout import Layout
from faultferry.recordings.recording import MAX_CHANNELS
from faultferry.recordings.rotation import MAX_PARTS

FORMAT = 2
MAX_CLASSES = 64

Architecture = Literal["spectral-cnn", "waveform-cnn", "small-cnn", "basic-transformer", "enhanced-transformer"]

# As published. A Transformer's weights grow with its window, and its time with the square of it.
LONGEST_WINDOWS: dict[Architecture, int] = {"small-cnn": 128, "basic-transformer": 128, "enhanced-transformer": 128}


class Guarantee(Result):
    """Differential privacy of the whole file, against a change to the samples of any one unit."""

    unit: PrivacyUnit = "window"
    epsilon: float = Field(gt=0)
    delta: float = Field(gt=0, lt=1)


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
    parts: tuple[str, ...] = Field((), max_length=MAX_PARTS, description="Whose orders the model reads.")
    held_out: HeldOut
    privacy: Guarantee | None = None
    parent: str | None = Field(None, description="The digest of the source model, if this one is adapted from it.")
    non_private: bool = Field(False, description="The source's own recordings were used at the target site.")
    report: Report | None = None

    @model_validator(mode="after")
    def _healthy_is_a_class(self) -> Self:
        if self.healthy not in (None, *self.classes):
            raise ValueError("the healthy class is not among the classes")
        return self

    @model_validator(mode="after")
    def _window_suits_the_network(self) -> Self:
        if self.window > LONGEST_WINDOWS.get(self.architecture, MAX_WINDOW):
            raise ValueError("the window is too long for the architecture")
        return self

    @property
    def healthy_number(self) -> int:
        """Its place among the classes, or -1 if none is healthy."""
        return -1 if self.healthy is None else self.classes.index(self.healthy)

    @property
    def layout(self) -> Layout:
        return Layout(self.channels, self.rate, self.window, self.units, self.parts)
