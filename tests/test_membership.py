import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import faultferry as ff
from faultferry.privacy.membership import area_under_curve, true_positives
from faultferry.recordings.overlaps import overlaps


def noise(windows, size=256, channels=2):
    """The labels mean nothing, so all that a model can learn is the windows themselves."""
    rng = np.random.default_rng(0)
    return [ff.Recording(rng.normal(size=(windows * size, channels)), 100, label=label) for label in ("healthy", "jam")]


@pytest.mark.parametrize("options", [{}, {"method": "cnn", "epochs": 6, "window": 64}])
def test_an_overfitted_model_fails(options):
    audit = ff.audit(noise(40, options.get("window", 256)), **options)
    assert (audit.members, audit.others, audit.verdict) == (60, 20, "fails")
    assert audit.auc.value > 0.75
    assert audit.true_positives is None


def test_differential_privacy_stops_the_same_attack():
    assert ff.audit(noise(200, 1024), window=1024).verdict == "fails"
    assert ff.audit(noise(200, 1024), window=1024, epsilon=1).auc.low < 0.6


def test_a_model_of_many_windows_passes():
    audit = ff.audit(noise(1000, 32, 1), window=32)
    assert audit.verdict == "passes"
    assert audit.true_positives.low <= audit.true_positives.value <= audit.true_positives.high < 0.1


def test_a_few_windows_are_too_little_to_tell():
    audit = ff.audit(noise(6))
    assert (audit.verdict, audit.auc) == ("too little data to tell", None)
    assert "no reassurance" in audit.findings()[-1]


def test_overlapping_cuts_do_not_hide_the_leak():
    cuts = [
        ff.Recording(whole.samples[start : start + 256], 100, label=whole.label)
        for whole in noise(40)
        for start in range(0, 39 * 256 + 1, 32)
    ]
    audit = ff.audit(cuts)
    assert (audit.members + audit.others, audit.verdict) == (80, "fails")


@given(st.integers(0, 250), st.integers(32, 300), st.integers(1, 3))
def test_a_signal_that_starts_inside_another_is_found(start, length, channels):
    whole, other = np.random.default_rng(start).normal(size=(2, 600, channels)).astype(np.float32)
    found = set(overlaps([whole[:300], other, whole[start : start + length], whole[560:]]))
    assert found - {(2, 0, 0)} == {(0, 2, start)}


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.lists(st.integers(0, 9), min_size=1, max_size=30))
def test_the_auc_is_the_usual_one_and_lies_in_its_interval(members, others):
    auc = area_under_curve(np.array(members), np.array(others))
    assert auc.value == pytest.approx(roc_auc_score([1] * len(members) + [0] * len(others), members + others))
    assert 0 <= auc.low <= auc.value <= auc.high <= 1
    assert auc.high > auc.low


def test_the_intervals_hold_the_truth_as_often_as_they_say():
    rng, shift, true_auc, true_rate = np.random.default_rng(0), 1, 0.7602, 0.0924
    draws = [(rng.normal(shift, size=450), rng.normal(size=150)) for _ in range(100)]
    for measure, truth in {area_under_curve: true_auc, true_positives: true_rate}.items():
        assert sum((found := measure(*draw)).low <= truth <= found.high for draw in draws) >= 92
