import numpy as np
import pytest

import faultferry as ff
from support import changed


def test_a_diagnosis_does_not_depend_on_the_others_in_the_call(adapted, later):
    for together, recording in zip(adapted.predict(later), later, strict=True):
        (alone,) = adapted.predict([recording])
        assert (alone.recording, alone.label) == (together.recording, together.label)
        assert alone.confidence == pytest.approx(together.confidence, abs=1e-5)


def test_a_fault_that_starts_late_is_not_averaged_away(model, lab):
    healthy = [recording.samples for recording in lab if recording.label == "healthy"]
    jam = next(recording for recording in lab if recording.label == "jam")
    (diagnosis,) = model.predict([changed(jam, np.concatenate([*healthy, jam.samples[:600]]))])
    assert (diagnosis.label, diagnosis.timeline[0].label, diagnosis.timeline[-1].label) == ("jam", "healthy", "jam")
    assert diagnosis.timeline[-1].end == pytest.approx(37.2)


def test_noise_is_unfamiliar(model, lab):
    noise = changed(lab[0], np.random.default_rng(0).normal(size=lab[0].samples.shape))
    assert [diagnosis.unfamiliar for diagnosis in model.predict([lab[0], noise])] == [False, True]


def test_channels_are_matched_by_name_in_any_order(model, lab):
    backwards = changed(lab[1], lab[1].samples[:, ::-1], channels=[name.upper() for name in lab[1].channels[::-1]])
    assert model.predict([backwards]) == model.predict([lab[1]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"channels": list("abcd")}, 'simulated-0 has no channel "voltage" .it has: a, b, c, d'),
        ({"channels": None}, "4 unnamed channels"),
        ({"rate": 100}, "cannot hold the band"),
        ({"rate": 50_000}, "shorter than a window"),
    ],
)
def test_a_recording_that_does_not_suit_the_model_is_refused(model, lab, changes, message):
    with pytest.raises(ff.FaultFerryError, match=message):
        model.predict([changed(lab[0], lab[0].samples, **changes)])
