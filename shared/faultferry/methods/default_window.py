"""A window that suits the signal. Needs no torch."""

import math
from collections.abc import Sequence

import numpy as np

from faultferry.options import MIN_WINDOW
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import is_slow, usual_window

SECONDS, LONGEST = 0.16, 8192  # of a window of vibration, and its most samples
CYCLE_RANGE = 1.5  # times the usual window, either way
CLEAR_CYCLE = 0.9  # the correlation of a channel with itself, one cycle later
MOST_RECORDINGS, MOST_WINDOWS = 16, 16  # that are searched for a cycle


def default_window(recordings: Sequence[Recording], rate: float, *, by_cycle: bool) -> int:
    """The usual one for the rate, or one cycle of a machine that repeats its motion in about that time.

    Whole cycles look alike wherever they start. Snapshots that are shorter than the usual window are taken whole.
    """
    usual = usual_window(rate)
    lengths = [int(len(recording) * rate / recording.rate) for recording in recordings]
    if np.median(lengths) < usual:
        return max(min(lengths), MIN_WINDOW)
    if len(set(lengths)) == 1 and lengths[0] < CYCLE_RANGE * usual:
        return lengths[0]  # each holds one event, which two windows would cut into phases
    if not is_slow(rate):
        # A faster rate needs more samples for the same turns of a shaft.
        longer = 2 ** round(math.log2(SECONDS * rate))
        return int(max(usual, min(longer, LONGEST))) if min(lengths) >= 4 * longer else usual
    if not by_cycle:
        return usual
    searched = recordings[:: -(-len(recordings) // MOST_RECORDINGS)]
    cycles = np.array([_cycle(recording, usual * recording.rate / rate) * rate for recording in searched])
    cycle = round(np.median(cycles))
    is_shared = np.mean(np.abs(cycles - cycle) <= 0.02 * cycle) > 0.5
    return cycle if is_shared and 0 < cycle <= min(lengths) else usual


def _cycle(recording: Recording, usual: float) -> float:
    """The seconds after which a channel repeats itself, if that is near `usual` samples. Otherwise 0."""
    samples, longest = recording.samples[: round(MOST_WINDOWS * usual)].astype(np.float64), round(CYCLE_RANGE * usual)
    if len(samples) < 2 * longest:
        return 0
    samples -= samples.mean(0)
    spectra = np.fft.rfft(samples, 2 * len(samples), axis=0)
    products = np.fft.irfft(np.abs(spectra) ** 2, axis=0)
    # The autocorrelation at each lag, normalised by the energy of the two stretches that overlap.
    energies = sum(np.cumsum(part**2, 0)[::-1] for part in (samples, samples[::-1]))
    correlation = (2 * products[: len(samples)] / (energies + 1e-30))[: longest + 2]
    # A drifting channel correlates with itself at any lag, so only the lags after the first zero crossing count.
    correlation = (correlation * (np.minimum.accumulate(correlation) < 0)).max(1)
    shortest = round(usual / CYCLE_RANGE)
    lag = shortest + int(correlation[shortest:].argmax())
    is_clear = correlation[lag] >= CLEAR_CYCLE > correlation[: shortest + 1].max()
    return lag / recording.rate if is_clear and lag <= longest else 0
