"""The usual condition indicators of one channel, and the spectra that they are read beside."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.recording import Samples
from faultferry.recordings.units import conversion

Values = NDArray[np.float64]

BLOCK = 2**16  # samples at a time, since a long recording may not fit in memory twice
SEGMENT_SECONDS, SEGMENT_SAMPLES = 2, (2**15, 2**21)
VELOCITY_HERTZ, SLOW_VELOCITY_HERTZ, SLOW_RPM = (10, 1000), (2, 1000), 600  # ISO 20816
LEAST_CYCLES = 2  # of the band's lowest frequency. With fewer, the taper would spread an offset into the band.


class Indicators(NamedTuple):
    """All but the mean are taken about the mean, so that gravity or a sensor's offset does not count."""

    rms: float
    peak: float
    crest_factor: float | None  # None for a channel that never changes
    kurtosis: float | None  # 3 for Gaussian noise
    velocity_rms: float | None  # in mm/s
    mean: float


class Power(NamedTuple):
    """The mean square in each line of a spectrum and of an envelope spectrum, from 0 Hz up."""

    resolution: float  # Hz between lines
    lines: Values
    envelope: Values


def measure(
    values: Samples, rate: float, envelope_band: tuple[float, float], unit: str | None = None, rpm: float | None = None
) -> tuple[Indicators, Power]:
    """Both at once, since they share a transform. The envelope is that of `envelope_band`, in Hz."""
    mean = float(values.mean(dtype=np.float64))
    low, high = float(values.min()), float(values.max())
    peak = max(high - mean, mean - low) if high > low else 0
    power = _power(values, rate, envelope_band, mean, peak or 1)
    velocity = _velocity_rms(power, rate, len(values) / rate, unit, rpm)
    if not peak:
        return Indicators(0, 0, None, None, velocity, mean), power
    second = fourth = 0.0
    for start in range(0, len(values), BLOCK):
        squares = np.square(_scaled(values[start : start + BLOCK], mean, peak))
        second, fourth = second + float(squares.sum()), fourth + float(np.square(squares).sum())
    rms = peak * math.sqrt(second / len(values))
    return Indicators(rms, peak, peak / rms, len(values) * fourth / second**2, velocity, mean), power


def segment_size(length: int, rate: float) -> int:
    """The samples in each transform."""
    from scipy.fft import prev_fast_len  # slow to import, and a site's commands never need it

    shortest, longest = SEGMENT_SAMPLES
    return int(prev_fast_len(min(length, longest, max(shortest, int(SEGMENT_SECONDS * rate))), real=True))


def _velocity_rms(power: Power, rate: float, seconds: float, unit: str | None, rpm: float | None) -> float | None:
    """Integrated line by line: v = a / (2 pi f)."""
    low, high = SLOW_VELOCITY_HERTZ if rpm and rpm <= SLOW_RPM else VELOCITY_HERTZ
    to_millimetres = conversion(unit, "mm/s2") if unit else None
    if not to_millimetres or rate < 2 * high or seconds < LEAST_CYCLES / low:
        return None
    first, last = math.ceil(low / power.resolution - 1e-6), math.floor(high / power.resolution + 1e-6)
    lines = power.lines[max(first, LEAST_CYCLES) : last + 1]
    radians = math.tau * power.resolution * (max(first, LEAST_CYCLES) + np.arange(len(lines)))
    return to_millimetres[0] * math.sqrt(np.sum(lines / radians**2))


def _power(values: Samples, rate: float, band: tuple[float, float], mean: float, scale: float) -> Power:
    """Welch's method, with a Hann taper."""
    from scipy import fft

    size = segment_size(len(values), rate)
    first, last = (round(hertz * size / rate) for hertz in band)
    points = fft.next_fast_len(max(last - first, 2))
    lines, envelope, count = np.zeros(size // 2 + 1), np.zeros(points // 2 + 1), 0
    for segment in _segments(values, size):
        spectrum = fft.rfft(_scaled(segment, mean, scale) * _taper(size))
        lines += np.square(np.abs(spectrum))
        # The band's lines alone transform back to its analytic signal, at a lower rate.
        analytic = fft.ifft(spectrum[first : max(last, first + 1)], points)
        envelope += np.square(2 * np.abs(fft.rfft(np.abs(analytic))))
        count += 1
    to_mean_square = 2 * scale**2 / (count * size**2 * 3 / 8)  # the taper's own mean square is 3/8
    return Power(rate / size, lines * to_mean_square, envelope * to_mean_square)


def _segments(values: Samples, size: int) -> Iterator[Samples]:
    """They overlap by about half, and reach from end to end."""
    spare, steps = len(values) - size, math.ceil(2 * (len(values) - size) / size - 0.25)
    for number in range(steps + 1):
        start = spare * number // steps if steps else spare // 2
        yield values[start : start + size]


def _scaled(values: Samples, mean: float, scale: float) -> Samples:
    """To within 1 of 0, where single precision can neither overflow nor lose a ripple on a large offset."""
    rounded = np.float32(mean)
    return np.asarray((values - rounded - (mean - float(rounded))) / max(scale, 1e-37), np.float32)


@lru_cache(8)
def _taper(size: int) -> Samples:
    return np.square(np.sin(np.pi * np.arange(size) / size)).astype(np.float32)
