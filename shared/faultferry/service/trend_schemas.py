"""The bodies of the target site's responses about trends and spectra."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

MOST_POINTS = 400
INDICATORS = {
    "rms": "RMS",
    "peak": "Peak",
    "crest_factor": "Crest factor",
    "kurtosis": "Kurtosis",
    "velocity_rms": "Velocity RMS",
    "mean": "Mean",
}


def unit_of(indicator: str, channels_unit: str | None) -> str | None:
    return {"crest_factor": None, "kurtosis": None, "velocity_rms": "mm/s"}.get(indicator, channels_unit)


class TrendPoint(BaseModel):
    """One diagnosis, or the worst of all those in a stretch of time."""

    recorded_at: datetime
    diagnosis: int = Field(description="Its id.")
    state: str
    severity: float | None = Field(description="The highest. Null if an earlier release stored them without one.")
    lowest_severity: float | None
    diagnoses: int = Field(description="How many it stands for.")
    not_healthy: int = Field(description="How many of them were faulty or unfamiliar.")


class Series(BaseModel):
    """One indicator of one channel, with its lowest and highest value for each point, or null."""

    channel: str
    indicator: str = Field(description=f"One of {', '.join(INDICATORS)}.")
    unit: str | None
    low: list[float | None]
    high: list[float | None]


class Mark(BaseModel):
    kind: Literal["alarm", "model", "replacement"]
    at: datetime
    until: datetime | None = Field(None, description="When an alarm that has cleared last showed.")
    number: int | None = Field(None, description="The alarm's id, or the number of the model that became active.")
    description: str


class Trend(BaseModel):
    asset: str
    limit: float = Field(1, description="Of a healthy machine's severity.")
    diagnoses: int = Field(description="In the period, with the machine running.")
    stopped: int = Field(description="In the period, with the machine stopped. They have no points.")
    first: datetime | None = Field(None, description="When the first of those with the machine running was recorded.")
    last: datetime | None = None
    points: list[TrendPoint] = Field(description=f"In the order recorded, and at most {MOST_POINTS}.")
    series: list[Series]
    marks: list[Mark]


class Spectrum(BaseModel):
    """Power density in coarse bands, in dB relative to one unit squared for each Hz."""

    hertz: list[float] = Field(description="The middle of each band.")
    decibels: list[float]
    baseline: list[float | None] | None = Field(description="In the same bands, as far as the baseline's rate goes.")


class ChannelSpectra(BaseModel):
    channel: str
    unit: str | None
    spectrum: Spectrum
    envelope: Spectrum = Field(description="Of the envelope of `envelope_band`. Impacts show here, at their order.")


class SpectrumComparison(BaseModel):
    diagnosis: int
    speed: float | None = Field(description="In rpm.")
    orders: dict[str, float] = Field(description="The frequency in Hz of each part's impacts, at that speed.")
    envelope_band: tuple[float, float] = Field(description="In Hz.")
    baseline: Literal["healthy", "unlabelled", "none"] = Field(description="What it is compared with.")
    baseline_recordings: list[int] = Field(description="Their ids.")
    baseline_speed: float | None
    description: str = Field(description="The baseline, in words.")
    channels: list[ChannelSpectra] = Field(description="One that never changes has none.")
