"""Detecting that a machine is stopped: its sensors are quiet, and give little but their own noise.

A quiet signal alone could be a smaller machine or a wrong unit, and either may have a fault.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from faultferry.models.ranges import ChannelRanges
from faultferry.models.speeds import SLOWEST_RPM
from faultferry.recordings.recording import Recording
from faultferry.recordings.spans import rpm_of
from faultferry.recordings.windows import Windows, is_slow

QUIET = 0.5  # of the source's quietest window
BANDS, LEAST_BINS = 32, 8  # of the spectrum, and that a band averages
UNEVENNESS, CHANCE = 0.2, 2.1  # of a noise floor's bands around a power law, in nepers; and of one bin, by chance
KURTOSIS = (2.3, 3.8)  # noise has 3, a tone less, and impacts more
MOST_SKEW = 0.3
NEAR_ZERO = 15  # deviations of its noise, which allows for a sensor's offset
MOST_EXAMINED = 64  # windows of a recording


def stopped_windows(
    ranges: ChannelRanges, windows: Windows, extents: Tensor, recordings: Sequence[Recording], rate: float
) -> Tensor:
    """A recording's quiet windows are judged together, since one alone says little of its spectrum."""
    loudness = _loudness(ranges, extents)
    channels = loudness.shape[1]
    # One quiet channel among several is a broken sensor.
    quietest = loudness.topk(max(math.ceil(channels / 2), min(channels, 2)), largest=False).values
    stopped = (quietest[:, -1] < 1).numpy()
    for owner in np.unique(windows.owners[stopped]):
        own = stopped & (windows.owners == owner)
        quiet = windows.only(own)
        stopped[own] = bool(quietest[own].log().mean(1).median().exp() < QUIET) and (
            _stands_still(recordings[owner], quiet, rate)
            if isinstance(recordings[owner].speed, str)
            else _is_noise_floor(quiet, loudness[own].median(0).values < 1, rate, recordings[owner].rate)
        )
    return torch.from_numpy(stopped)


def _loudness(ranges: ChannelRanges, extents: Tensor) -> Tensor:
    """Of each channel, where 1 is the source's least.

    It is infinite in a window in which a channel is held high, as by a stalled drive, or in which none moves at all.
    """
    (size, span, _), (least_size, least_span, _), most_size = extents, ranges.low, ranges.high[0]
    held_high = (size > most_size) | (span < QUIET * least_span) & (size > 2 * least_size)
    loudness: Tensor = (size / least_size).fmin(span / least_span).nan_to_num(torch.inf)
    return loudness.masked_fill((held_high.any(1) | (span == 0).all(1))[:, None], torch.inf)


def _stands_still(recording: Recording, windows: Windows, rate: float) -> bool:
    """By its speed channel. If the shaft turns, the quiet is a sensor that came off."""
    middles = (windows.starts + windows.size / 2) * recording.rate / rate
    return bool(np.median(np.take(rpm_of(recording), middles.astype(int), mode="clip")) < SLOWEST_RPM)


def _is_noise_floor(windows: Windows, is_quiet: Tensor, rate: float, own_rate: float) -> bool:
    samples = torch.cat([*map(torch.from_numpy, windows.only(windows.evenly(MOST_EXAMINED)).batches())])
    deviations, means = torch.std_mean(samples, -1, keepdim=True)
    unit = (samples - means) / deviations.clamp(min=1e-30)
    skew, kurtosis = unit.pow(3).mean((0, 2)), unit.pow(4).mean((0, 2))
    is_noise = (
        (skew.abs() < MOST_SKEW)
        & (KURTOSIS[0] < kurtosis)
        & (kurtosis < KURTOSIS[1])
        & _is_featureless(unit, rate, own_rate)
    )
    if is_slow(rate):  # an idle drive's current is noise near zero, but its voltage picks up its neighbours'
        return bool((is_noise & is_quiet & (means.abs() < NEAR_ZERO * deviations).all(0)[:, 0]).any())
    return bool(is_noise[is_quiet].float().mean() == 1)


def _is_featureless(unit: Tensor, rate: float, own_rate: float) -> Tensor:
    """By each channel's spectrum, below where an anti-alias filter cuts in. Vibration may have a few lines of hum."""
    size = unit.shape[-1]
    top = max(int(0.4 * size * min(own_rate / rate, 1)), 1 + LEAST_BINS)
    power = torch.fft.rfft(unit * torch.hann_window(size))[..., 1:top].abs().square().mean(0)
    bins = len(unit) * power.shape[1]
    count = min(BANDS, power.shape[1], bins // LEAST_BINS)
    bands = (torch.nn.functional.adaptive_avg_pool1d(power, count) + 1e-9).log()
    residuals = bands[:, None] - torch.linspace(-2, 0, 9)[:, None] * (torch.arange(count) + 0.5).log()
    residuals -= residuals.median(-1, keepdim=True).values
    limit = math.hypot(UNEVENNESS, CHANCE * (count / bins) ** 0.5)
    is_even = residuals.abs().quantile(0.8, dim=-1) < limit
    return (is_even & (residuals.amax(-1) < 2 * limit) if is_slow(rate) else is_even).any(1)
