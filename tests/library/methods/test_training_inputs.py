"""A model owes nothing to the order of its recordings, to a few odd ones, or to how they were cut."""

import random

import numpy as np
import pytest

import faultferry as ff
from faultferry.recordings.notes import collecting_into
from support import changed, unlabelled


def shuffled_with_repeats(recordings):
    return random.Random(0).sample([*recordings, *recordings[:3]], len(recordings) + 3)


def test_the_same_recordings_give_the_same_model_in_any_order(lab, field, model, adapted):
    assert ff.train(shuffled_with_repeats(lab)).digest == model.digest
    assert ff.adapt(model, unlabelled(shuffled_with_repeats(field))).digest == adapted.digest


def test_noise_that_was_cut_with_overlap_scores_as_guessing():
    noise = np.random.default_rng(0).normal(size=(4, 10_000))
    clips = [
        ff.Recording(whole[start : start + 256], 100, label=label)
        for label, whole in zip("abcd", noise, strict=True)
        for start in range(0, 9700, 16)
    ]
    assert ff.train(clips).examination.accuracy < 0.45


def test_a_few_far_slower_recordings_are_refused_by_name(lab):
    with pytest.raises(ff.FaultFerryError, match=r"at 500 Hz or more, but not odd \(20 Hz\)\. The model would lose"):
        ff.train([*lab, changed(lab[0], lab[0].samples[::25], rate=20, name="odd")])


@pytest.mark.parametrize("first", [True, False])
def test_the_usual_channels_decide_wherever_an_odd_recording_stands(lab, first):
    def train(samples, channels):
        odd = changed(lab[0], samples, channels=channels, name="odd")
        return ff.train([odd, *lab[1:8]] if first else [*lab[1:8], odd])

    with pytest.raises(ff.FaultFerryError, match='odd has no channel "voltage"'):
        train(lab[0].samples[:, 1:], lab[0].channels[1:])
    with collecting_into(notes := []):
        model = train(lab[0].samples[:, [0, 0, 1, 2, 3]], ["spare", *lab[0].channels])
    assert model.manifest.channels == lab[0].channels
    assert notes[0].startswith("Training leaves out spare, which these recordings lack: simulated-1, ")
