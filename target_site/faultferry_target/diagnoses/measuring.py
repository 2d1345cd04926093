"""What is stored of a recording's signals with its diagnosis: indicators, and coarse spectra."""

import math
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from faultferry.models.manifest import Manifest
from faultferry.recordings.channels import find_channels
from faultferry.recordings.indicators import Indicators, Values, measure, segment_size
from faultferry.recordings.recording import Recording, Samples
from faultferry.recordings.spans import rpm_of
from faultferry.service.target_schemas import ChannelIndicators

STORED_AS = "<f4"  # the indicators of each channel in turn, with NaN for None
HARMONICS, USUAL_ENVELOPE_HERTZ = 3, 500

# Stored spectra are read by these, so they can never change.
DECIBEL_STEP = 0.5
LEAST_LINES, BAND_SHARE, ENVELOPE_BANDS = 2, 0.03, 200  # no band is a single line, and none has a phase


class Channel(NamedTuple):
    name: str
    unit: str | None
    values: Samples


class Levels(BaseModel):
    """The power density in each band, as steps below the highest."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    highest: float  # in dB
    steps: bytes

    @classmethod
    def of(cls, density: Values) -> "Levels":
        decibels = as_decibels(density)
        highest = round(float(decibels.max(initial=-400)), 1)
        steps = np.minimum((highest - decibels) / DECIBEL_STEP + 0.5, 255)
        return cls(highest=highest, steps=steps.astype(np.uint8).tobytes())

    @property
    def decibels(self) -> Values:
        return self.highest - DECIBEL_STEP * np.frombuffer(self.steps, np.uint8).astype(np.float64)


class Spectra(BaseModel):
    rate: float
    size: int  # samples in each transform
    envelope_band: tuple[float, float]
    envelope_lines: int
    rpm: float | None
    orders: dict[str, float]
    channels: list[tuple[str, str | None, Levels, Levels]] = []  # name, unit, spectrum and envelope spectrum

    def edges(self) -> tuple[Values, Values]:
        """Of the bands in Hz, for the spectrum and for the envelope spectrum."""
        resolution, width = self.rate / self.size, max(LEAST_LINES, math.ceil(self.envelope_lines / ENVELOPE_BANDS))
        return resolution * _widening_edges(self.size // 2), resolution * np.arange(1.5, self.envelope_lines, width)


class Measurements(NamedTuple):
    """As they are stored."""

    columns: dict[str, Any]  # of the diagnosis
    spectra: str


def measure_recording(recording: Recording, manifest: Manifest) -> Measurements:
    rate, rpm, size = recording.rate, mean_rpm(recording), segment_size(len(recording), recording.rate)
    highest = (HARMONICS + 0.3) * max(recording.orders.values(), default=0) * (rpm or 0) / 60 or USUAL_ENVELOPE_HERTZ
    spectra = Spectra(
        rate=rate,
        size=size,
        envelope_band=(min(rate / 16, 2000), rate / 2),  # impacts ring above the shaft's own harmonics
        envelope_lines=round(min(max(highest * size / rate, 50), size / 8)),
        rpm=rpm,
        orders=recording.orders,
    )
    channels, found, (edges, envelope_edges) = [], [], spectra.edges()
    for name, unit, values in signals_in(recording, manifest):
        indicators, power = measure(values, rate, spectra.envelope_band, unit, rpm)
        channels.append((name, unit))
        found.append(indicators)
        if indicators.peak:
            spectrum = Levels.of(density_in(edges, power.lines, power.resolution))
            envelope = Levels.of(density_in(envelope_edges, power.envelope, power.resolution))
            spectra.channels.append((name, unit, spectrum, envelope))
    columns = {
        "channels": channels,
        "channels_hash": zlib.crc32(repr(channels).encode()) >> 1,  # to fit a signed integer
        "indicators": np.array(found, STORED_AS).tobytes(),
    }
    return Measurements(columns, spectra.model_dump_json())


def signals_in(recording: Recording, manifest: Manifest) -> Iterator[Channel]:
    """Those that the model reads come first, and have its names, as they do in the evidence."""
    read = dict(zip(find_channels(recording, manifest.channels), manifest.channels, strict=True))
    others = {n: name for n, name in enumerate(recording.channels) if n not in read and name not in manifest.channels}
    for column, name in (read | others).items():
        if (own := recording.channels[column]) != recording.speed:
            yield Channel(name, recording.units.get(own) or manifest.units.get(name), recording.samples[:, column])


def mean_rpm(recording: Recording) -> float | None:
    return float(np.mean(rpm_of(recording), dtype=np.float64)) or None


def density_in(edges: Values, lines: Values, resolution: float) -> Values:
    """The mean square for each Hz in these bands, which need not start on a line. NaN where the lines end."""
    if len(edges) < 2:
        return np.empty(0)
    places = edges / resolution + 0.5
    whole = np.minimum(places.astype(int), len(lines) - 1)
    # Summed downwards, since the low lines are the strong ones, and would leave no digits for the others.
    above = np.cumsum(lines[whole[-1] :: -1])[whole[-1] - whole] - (places - whole) * lines[whole]
    return np.where(places[1:] <= len(lines), (above[:-1] - above[1:]) / (edges[1:] - edges[:-1]), np.nan)


def as_decibels(density: Values) -> Values:
    return 10 * np.log10(np.maximum(density, 1e-40))


def stored_indicators(content: bytes, channels: int) -> NDArray[np.float32]:
    """Shaped (diagnoses, channels, indicators)."""
    return np.frombuffer(content, STORED_AS).reshape(-1, channels, len(Indicators._fields))


def describe_indicators(channels: Sequence[Sequence[Any]] | None, content: bytes | None) -> list[ChannelIndicators]:
    if not (channels and content):
        return []
    rows = stored_indicators(content, len(channels))[0]
    return [
        ChannelIndicators(channel=name, unit=unit, **dict(zip(Indicators._fields, as_numbers(row), strict=True)))
        for (name, unit), row in zip(channels, rows, strict=True)
    ]


def as_numbers(values: NDArray[Any]) -> list[Any]:
    """With None for NaN, and without the digits that single precision makes up."""
    return [float(f"{value:.6g}") if math.isfinite(value) else None for value in values.tolist()]


@lru_cache(64)
def _widening_edges(lines: int) -> Values:
    edges = [1.5]
    while (edge := edges[-1] + max(LEAST_LINES, round(BAND_SHARE * edges[-1]))) < lines:
        edges.append(edge)
    return np.array([*edges[:-1], max(lines - 0.5, 1.5)])
