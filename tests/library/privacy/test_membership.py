import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import faultferry as ff
from faultferry.privacy.gate import refusal
from faultferry.privacy.results import Estimate, MembershipAudit
from faultferry.privacy.roc import area_over_folds, auc_interval, true_positives
from faultferry.recordings.overlaps import overlaps


def noise(windows, size=256, channels=2, recordings=1):
    """The labels mean nothing, so all that a model can learn is the windows themselves."""
    rng = np.random.default_rng(0)
    labels = ["healthy", "jam"] * recordings
    return [ff.Recording(rng.normal(size=(windows * size, channels)), 100, label=label) for label in labels]


@pytest.mark.parametrize("options", [{}, {"method": "cnn", "epochs": 3, "window": 64}])
def test_an_overfitted_model_fails(options):
    audit = ff.audit(noise(40, options.get("window", 256)), **options)
    assert (audit.members, audit.others, audit.verdict) == (80, 80, "fails")
    assert audit.auc.value > 0.7
    assert audit.true_positives is None


def test_differential_privacy_stops_the_same_attack():
    assert ff.audit(noise(40), epsilon=1).auc.value < 0.6


def test_many_recordings_pass_unless_a_class_is_rare():
    many = noise(2, 32, 1, recordings=500)
    audit = ff.audit(many, window=32)
    assert (audit.verdict, audit.private_accuracy) == ("passes", None)
    assert audit.true_positives.low <= audit.true_positives.value <= audit.true_positives.high < 0.1
    assert ff.audit(many[::2] + many[1:9:2], window=32).verdict != "passes"


@pytest.mark.parametrize(("recordings", "verdict"), [(1, "too little data to tell"), (8, "fails")])
def test_long_recordings_do_not_pass_on_their_windows(recordings, verdict):
    audit = ff.audit(noise(800 // recordings, 64, recordings=recordings), window=64)
    assert audit.auc.value < 0.6
    assert audit.verdict == verdict


def test_a_few_windows_are_attacked_and_the_refusal_says_what_would_do():
    audit = ff.audit(noise(7))
    assert audit.auc.value > 0.8
    said = refusal(audit, 0.5, None, 0)
    assert f"About {audit.recordings_needed()} separate recordings" in said
    assert f"A trial at epsilon 8 scored {audit.private_accuracy:.0%}" in said


@pytest.mark.parametrize("epsilon", [None, 50])
def test_neither_the_seed_nor_the_order_draws_another_verdict(epsilon):
    recordings = noise(5, 32, recordings=4)
    first, second = (
        ff.audit(each, window=32, seed=seed, epsilon=epsilon)
        for seed, each in enumerate([recordings, recordings[::-1]])
    )
    assert (first.auc, first.recording_auc) == (second.auc, second.recording_auc)


def test_only_a_pass_or_a_sane_epsilon_needs_no_reason():
    low = Estimate(value=0.55, low=0.5, high=0.6)
    earlier = MembershipAudit(members=600, others=200, auc=low)  # as 0.1.0 stored a pass
    unsure = earlier.model_copy(update={"recordings": {"healthy": 2, "jam": 1}})
    assert refusal(unsure.model_copy(update={"recording_auc": low}), 1, None, 0) is None
    assert refusal(unsure, 1, 5, 3) is None
    assert "Train it again" in refusal(earlier, 1, None, 0)
    assert "epsilon of 9 is over 8" in refusal(unsure, 1, 9, 0)
    assert "`epsilon` 5," in refusal(unsure, 1, 6, 3)
    assert "No epsilon would do" in refusal(unsure, 1, 1, 8)


def test_overlapping_cuts_do_not_hide_the_leak():
    cuts = [
        ff.Recording(whole.samples[start : start + 256], 100, label=whole.label)
        for whole in noise(40)
        for start in range(0, 39 * 256 + 1, 32)
    ]
    audit = ff.audit(cuts)
    assert (audit.members, audit.recordings, audit.verdict) == (80, {"healthy": 1, "jam": 1}, "fails")


@given(st.integers(0, 250), st.integers(32, 300), st.integers(1, 3))
def test_a_signal_that_starts_inside_another_is_found(start, length, channels):
    whole, other = np.random.default_rng(start).normal(size=(2, 600, channels)).astype(np.float32)
    found = set(overlaps([whole[:300], other, whole[start : start + length], whole[560:]]))
    assert found - {(2, 0, 0)} == {(0, 2, start)}


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.lists(st.integers(0, 9), min_size=1, max_size=30))
def test_the_auc_is_the_usual_one_and_lies_in_its_interval(members, others):
    is_member = np.array([1] * len(members) + [0] * len(others))
    auc = auc_interval(area_over_folds(np.array([members + others]), is_member), len(others))
    assert auc.value == pytest.approx(roc_auc_score(is_member, members + others))
    assert 0 <= auc.low <= auc.value <= auc.high <= 1
    assert auc.high > auc.low


def test_the_intervals_hold_the_truth_as_often_as_they_say():
    rng, folds, true_auc, true_rate = np.random.default_rng(0), np.arange(200) % 4, 0.7602, 0.0924
    draws = rng.normal(size=(100, 4, 200)) + (folds != np.arange(4)[:, None])
    aucs = [auc_interval(area_over_folds(draw, folds), len(folds)) for draw in draws]
    rates = [true_positives(rng.normal(1, size=150), rng.normal(size=150)) for _ in draws]
    for found, truth in [(aucs, true_auc), (rates, true_rate)]:
        assert sum(each.low <= truth <= each.high for each in found) >= 92
