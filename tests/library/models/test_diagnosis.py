import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import faultferry as ff
from faultferry.models.guarded.views import SpectralViews
from faultferry.models.timeline import lasting_or_recurring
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


def test_a_brief_fault_in_the_middle_is_reported(model, lab):
    healthy, jam = lab[0].samples[:2560], lab[1].samples[:512]
    assert model.predict([changed(lab[0], np.concatenate([healthy, jam, healthy]))])[0].label == "jam"


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda current: 0 * current, "is dead"),
        (lambda current: 0 * current + 1.5, "is stuck"),
        (lambda current: current.clip(*np.quantile(current, [0.15, 0.85])), "is clipped"),
        (lambda current: 1000 * current, "is far above the source's range"),
        (lambda current: current / 1000, "is far below the source's range"),
    ],
)
def test_a_broken_channel_is_named_and_gives_no_confident_class(adapted, later, damage, problem):
    samples = later[0].samples.copy()
    samples[:, 1] = damage(samples[:, 1])
    sound, broken = adapted.predict([later[0], changed(later[0], samples)])
    assert (sound.state, sound.problems) == ("healthy", [])
    assert broken.problems[0].startswith(f'Channel "current" {problem}')
    assert broken.state.startswith("UNFAMILIAR")
    assert broken.confidence < 0.3


@pytest.mark.parametrize(
    ("windows", "counted"),
    [
        ("..s..", ""),
        ("..s..|..s..", ""),
        ("..o.h", ""),
        ("....o", ""),
        ("....s|h..", "4"),
        (".ss..", "12"),
        (".ho..", "2"),
        (".o.s.", "13"),
        (".s...+..o..", "17"),
    ],
)
def test_a_finding_counts_if_it_lasts_recurs_or_ends_a_recording(windows, counted):
    """A letter for each window: shown, outvoted or hinted. | parts files, and + the parts of one."""
    places = [n for n, letter in enumerate(windows) if letter not in "|+"]
    flags = [torch.tensor([windows[n] == kind for n in places]) for kind in "soh"]
    numbers = [torch.tensor([sum(map(windows[:n].count, marks)) for n in places]) for marks in ("|+", "|")]
    assert "".join(map(str, lasting_or_recurring(*flags, *numbers).nonzero()[:, 0].tolist())) == counted


def test_a_late_change_decides_where_no_class_is_marked_healthy(lab):
    model = ff.train([recording.with_label(recording.label.replace("healthy", "fine")) for recording in lab])
    assert "`healthy`" in model.manifest.held_out.warnings()[0]
    assert model.predict(changed(lab[0], np.concatenate([lab[0].samples, lab[1].samples[:600]])))[0].label == "jam"


@given(st.floats(-1e6, 1e6, width=32), st.integers(32, 700))
def test_a_steady_channel_has_the_same_spectra_at_any_level(level, size):
    views = SpectralViews(size)
    steady, silent = views(torch.tensor([level, 0.0])[:, None, None].repeat(1, 1, size))[..., : -views.sizes[-1]]
    assert torch.equal(steady, silent)


def test_severity_is_over_1_exactly_where_a_recording_is_not_cleared(model, adapted, lab, later):
    for each in (model, adapted, ff.train(lab, method="sfuda", epochs=1, epoch_windows=64)):
        for diagnosis in each.predict(lab[:8] + later[:8]):
            assert (diagnosis.severity > 1) == (diagnosis.state != "healthy")
            strengths = [evidence.strength for evidence in diagnosis.evidence]
            assert strengths == sorted(strengths, reverse=True) != []


def test_the_evidence_names_the_channel_and_band_that_changed(model, lab):
    samples = lab[0].samples.copy()
    samples[:, 1] += 0.5 * np.sin(2 * np.pi * 180 * np.arange(len(samples)) / lab[0].rate)
    first = model.predict(changed(lab[0], samples))[0].evidence[0]
    assert (first.channel, first.description) == ("current", "current: higher at 172-188 Hz")
    assert first.band[0] < 180 < first.band[1]
