"""Indicators and spectra, against closed forms and scipy."""

import numpy as np
import pytest
from scipy import integrate, signal, stats

from faultferry.recordings.indicators import measure, segment_size

G = 9806.65  # mm/s2


def sine(hertz, rate=25_600, seconds=1.0):
    return np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate + 0.3)


def measured(values, rate=25_600, **known):
    return measure(np.asarray(values, np.float32), rate, (rate / 16, rate / 2), **known)


@pytest.mark.parametrize(("size", "offset"), [(2, 0), (0.01, 1), (1e11, 0), (1e-20, 0), (1, -1000)])
def test_a_sine_has_its_closed_forms_whatever_its_size_and_offset(size, offset):
    found, _ = measured(size * sine(50) + offset, unit="g")
    expected = (size / 2**0.5, size, 2**0.5, 1.5, size * G / (2 * np.pi * 50) / 2**0.5)
    assert found[:5] == pytest.approx(expected, rel=1e-3, abs=0)
    assert found.mean == pytest.approx(offset, abs=1e-4 * size)


def test_a_long_recording_agrees_with_scipy():
    values = np.random.default_rng(0).standard_t(8, 200_003).astype(np.float32) + 5
    found, power = measured(values)
    exact = values.astype(float)
    peak = np.abs(exact - exact.mean()).max()
    expected = (exact.std(), peak, peak / exact.std(), stats.kurtosis(exact, fisher=False))
    assert found[:4] == pytest.approx(expected, rel=1e-5)
    assert power.lines.sum() == pytest.approx(exact.var(), rel=0.02)


def test_the_spectrum_is_welchs():
    values = np.random.default_rng(1).normal(size=3 * (size := segment_size(10**6, 25_600)))
    hertz, density = signal.welch(values - values.mean(), 25_600, nperseg=size, detrend=False)
    _, power = measured(values)
    assert power.resolution == pytest.approx(hertz[1])
    assert power.lines[1:-1] / power.resolution == pytest.approx(density[1:-1], rel=1e-3)


def test_the_velocity_of_noise_agrees_with_filtering_and_integrating():
    values = np.random.default_rng(2).normal(size=60 * 12_000)
    band = signal.butter(24, (10, 1000), "bandpass", fs=12_000, output="sos")
    velocity = signal.sosfilt(band, integrate.cumulative_trapezoid(1000 * values, dx=1 / 12_000))
    assert measured(values, 12_000, unit="m/s²")[0].velocity_rms == pytest.approx(velocity[24_000:].std(), rel=0.03)


@pytest.mark.parametrize(
    ("hertz", "rpm", "counts"),
    [(5, None, False), (5, 601, False), (5, 600, True), (13.3, 1500, True), (990, 1500, True), (1010, 300, False)],
)
def test_the_velocitys_band_follows_the_speed(hertz, rpm, counts):
    whole = G / (2 * np.pi * hertz) / 2**0.5
    found, _ = measured(sine(hertz, seconds=2.013), unit="g", rpm=rpm)
    assert found.velocity_rms == pytest.approx(whole * counts, abs=0.01 * whole)


@pytest.mark.parametrize(
    ("rate", "seconds", "unit", "rpm"),
    [
        (25_600, 1, None, None),
        (25_600, 1, "A", None),
        (1999, 9, "g", None),
        (4000, 0.19, "g", None),
        (4000, 0.9, "g", 600),
    ],
)
def test_there_is_no_velocity_without_an_accelerations_unit_or_the_whole_band(rate, seconds, unit, rpm):
    assert measured(sine(100, rate, seconds), rate, unit=unit, rpm=rpm)[0].velocity_rms is None


def test_the_envelope_spectrum_shows_a_modulation_that_the_spectrum_lacks():
    _, power = measured((1 + 0.5 * sine(90)) * sine(5000) + 3 * sine(25))
    assert 2 + power.envelope[2:].argmax() == 90
    assert power.envelope[88:93].sum() == pytest.approx(0.5**2 / 2, rel=1e-3)
    assert power.lines[88:93].sum() < 1e-9


@pytest.mark.parametrize("length", [1, 2, 17, 3000])
def test_a_channel_that_never_changes_has_no_ratios(length):
    assert measured(np.full(length, 0.1))[0] == (0, 0, None, None, None, pytest.approx(0.1))
