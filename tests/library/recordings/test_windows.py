import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faultferry as ff
from faultferry.methods.training_set import TrainingSet
from faultferry.options import TrainOptions
from faultferry.recordings.layout import Layout
from faultferry.recordings.windows import Windows

WINDOW = 32
lengths = st.lists(st.integers(WINDOW, 500), min_size=1, max_size=5)


def numbered(lengths, start=0):
    """Signals in which no two samples are equal."""
    return np.split(start + np.arange(sum(lengths), dtype=np.float32)[:, None], np.cumsum(lengths)[:-1])


@given(lengths, st.integers(0, 300))
def test_covering_windows_leave_no_sample_out_and_never_repeat(lengths, at_least):
    windows = np.concatenate(list(Windows.covering(numbered(lengths), WINDOW, at_least=at_least).batches()))[:, 0]
    assert set(windows.flat) == set(range(sum(lengths)))
    assert len(set(windows[:, 0])) == len(windows)


@given(lengths, lengths, st.integers(0, 99))
def test_held_out_samples_are_never_trained_on(first, second, seed):
    by_label = {"a": numbered(first), "b": numbered(second, 10_000)}
    recordings = [ff.Recording(signal, 1, label=label) for label, signals in by_label.items() for signal in signals]
    kept, held, split = TrainingSet.of(recordings, TrainOptions(window=WINDOW)).hold_out(seed)
    windows, classes = kept.windows()
    trained = np.concatenate(list(windows.batches()))
    assert np.array_equal(trained[:, 0, 0] >= 10_000, classes == 1)
    for label, signals in by_label.items():
        assert split[label] == (
            "recording" if len(signals) > 1 else "time" if len(signals[0]) >= 3 * WINDOW else "none"
        )
        for signal in held.signals[label]:
            assert not np.isin(signal, trained).any()
            if split[label] == "time":
                assert signal.min() - kept.signals[label][0].max() > WINDOW


def test_a_faster_recording_is_resampled_without_aliasing():
    time = np.arange(4000) / 1000
    recording = ff.Recording(5 + np.sin(2 * np.pi * 10 * time) + np.sin(2 * np.pi * 230 * time), 1000)
    (samples,) = Layout(("ch1",), 250, WINDOW).conform([recording])
    assert samples[50:-50, 0] == pytest.approx(5 + np.sin(2 * np.pi * 10 * time[::4])[50:-50], abs=0.02)


@pytest.mark.parametrize(
    ("rate", "cycle", "window"),
    [(25, 324, 324), (100, 200, 200), (100, 64, 256), (100, 700, 256), (12_000, 300, 2048), (51_200, 300, 8192)],
)
def test_the_default_window_is_a_cycle_near_the_usual_length_or_suits_the_rate(rate, cycle, window):
    rng = np.random.default_rng(0)
    stroke = np.sin(2 * np.pi * np.arange(40_000) / cycle).clip(-0.7, 0.7)
    recordings = [ff.Recording(stroke + 0.05 * rng.normal(size=len(stroke)), rate, label=label) for label in "ab"]
    assert TrainingSet.of(recordings, TrainOptions()).layout.window == window
    assert TrainingSet.of(recordings, TrainOptions(epsilon=3)).layout.window in (256, 2048, 8192)


@given(st.lists(st.integers(200, 900), min_size=1, max_size=3), st.integers(1, 24), st.randoms(use_true_random=False))
def test_clips_that_overlap_are_held_out_together(lengths, hop, random):
    clips = [
        ff.Recording(signal[start : start + 40], 1, label=label)
        for label, first in (("a", 0), ("b", 10_000))
        for signal in numbered(lengths, first)
        for start in range(0, len(signal) - 39, hop)
    ]
    random.shuffle(clips)
    kept, held, split = TrainingSet.of(clips, TrainOptions(window=WINDOW)).hold_out(random.randrange(99))
    for label in "ab":
        assert split[label] == ("time" if len(lengths) == 1 else "recording")
        assert not np.isin(np.concatenate(held.signals[label]), np.concatenate(kept.signals[label])).any()
