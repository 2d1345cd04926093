"""The default method on awkward targets. The data is simulated, so these test behaviour, not accuracy."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import faultferry as ff
from faultferry.methods.guarded import clusters
from faultferry.models.guarded.settings import Settings
from faultferry.models.guarded.view_space import group_means
from faultferry.recordings.simulator import STATES, Condition, simulate
from support import FIELD, LAB, changed, unlabelled, window_accuracy

NEARBY = Condition(command="sinusoidal", load=400, sensor="nut")


def only(recordings, *labels):
    return [recording for recording in recordings if recording.label in labels]


def plainly_healthy(diagnoses):
    return [diagnosis.state == "healthy" for diagnosis in diagnoses]


@pytest.mark.parametrize("state", ["healthy", "jam", "spall"])
def test_one_state_is_never_taken_for_normal_and_changes_no_label(model, field, later, state):
    kept = ff.adapt(model, unlabelled(only(field, state)))
    assert (kept.report.outcome, kept.report.trusted) == ("kept", False)
    snapshots = [changed(recording, recording.samples[:256]) for recording in later]
    for before, after in zip(model.predict(snapshots), kept.predict(snapshots), strict=True):
        assert after.label == before.label
        assert after.unfamiliar >= before.unfamiliar


def test_a_mostly_healthy_target_is_adapted_and_its_shares_are_estimated(model):
    target, later = simulate(NEARBY, ["healthy"] * 19 + list(STATES), seed=7), simulate(NEARBY, seed=8)
    adapted = ff.adapt(model, unlabelled(target))
    assert adapted.report.outcome == "adapted"
    assert adapted.report.shares["healthy"] == pytest.approx(20 / 23, abs=0.03)
    assert window_accuracy(later, adapted.predict(later)) > 0.9


def test_absent_classes_are_reported_and_not_invented(model):
    target = simulate(NEARBY, seed=4)
    adapted = ff.adapt(model, unlabelled(only(target, "healthy", "position_sensor")))
    assert (adapted.report.outcome, adapted.report.unseen) == ("adapted", ["jam", "spall"])
    assert window_accuracy(target, adapted.predict(target)) >= window_accuracy(target, model.predict(target))


def test_being_told_that_recordings_are_healthy_clears_them_and_no_fault(model, field, later):
    adapted = ff.adapt(model, only(field, "healthy"))
    assert adapted.report.anchors == 6
    assert plainly_healthy(adapted.predict(later)) == [recording.label == "healthy" for recording in later]


def test_anchors_overrule_the_sources_pattern(model, field, later):
    swap = {"jam": "spall", "spall": "jam"}
    anchors = [recording.with_label(swap.get(recording.label, recording.label)) for recording in field[:4]]
    diagnoses = ff.adapt(model, anchors + unlabelled(field[4:])).predict(only(later, "jam"))
    assert {diagnosis.label for diagnosis in diagnoses} == {"spall"}


@pytest.mark.parametrize("condition", [LAB, NEARBY, FIELD], ids=["same", "nearby", "far"])
@pytest.mark.parametrize("fault", ["jam", "spall"])
def test_a_slowly_growing_fault_is_not_learned_as_normal(model, condition, fault):
    severity = np.concatenate([np.zeros(6), np.linspace(0, 1, 18)])
    history = unlabelled(simulate(condition, [fault] * 24, severity=severity, seed=5))
    adapted = model
    for end in (8, 16, 24):
        adapted = ff.adapt(adapted, history[:end])
    assert not any(plainly_healthy(adapted.predict(history[-6:])))


@pytest.mark.parametrize("condition", [NEARBY, FIELD], ids=["nearby", "far"])
@pytest.mark.parametrize("new", ["jam", "position_sensor", "spall"])
def test_a_fault_that_the_source_never_saw_does_not_end_up_healthy(lab, condition, new):
    source, target = ff.train([recording for recording in lab if recording.label != new]), simulate(condition, seed=6)
    for present in (target, only(target, "healthy", new)):
        assert not any(plainly_healthy(ff.adapt(source, unlabelled(present)).predict(only(target, new))))


def test_a_new_fault_is_unfamiliar_after_adapting(lab, field, later):
    known = ("healthy", "jam", "position_sensor")
    adapted = ff.adapt(ff.train(only(lab, *known)), unlabelled(only(field, *known)))
    assert [d.unfamiliar for d in adapted.predict(later)] == [recording.label == "spall" for recording in later]


def test_too_little_data_keeps_the_model_and_says_what_is_needed(model, field):
    report = ff.adapt(model, [changed(field[0], field[0].samples[:2560], label=None)]).report
    assert (report.outcome, report.trusted) == ("kept", False)
    assert "5.12 s of signal, where 6.14 s (12 windows) are needed" in report.reason


def test_a_source_that_is_nearly_all_healthy_still_knows_its_faults(lab):
    model = ff.train(simulate(LAB, ["healthy"] * 57, seed=8) + lab[1:4])
    assert window_accuracy(lab[4:], model.predict(lab[4:])) > 0.95


def test_a_weak_source_is_not_trusted_and_names_recordings_worth_labelling(model, adapted, field):
    weak = model.manifest.held_out.model_copy(update={"accuracy": 0.6})
    doubtful = ff.Model(model.manifest.model_copy(update={"held_out": weak}), model.network)
    report = ff.adapt(doubtful, unlabelled(field)).report
    assert (adapted.report.trusted, adapted.report.to_label, report.trusted) == (True, [], False)
    assert "only 60%" in report.verdict[-1]
    assert len({recording.label for recording in field if recording.name in report.to_label}) >= 3


def test_windows_with_a_broken_channel_are_not_learned_from(model, field, later):
    dead = [changed(recording, recording.samples * [1, 0, 1, 1]) for recording in later[:8]]
    adapted = ff.adapt(model, unlabelled(field + dead))
    assert adapted.report.problems == ['Channel "current" is dead: it reads only zero.']
    assert not adapted.report.trusted
    assert window_accuracy(later, adapted.predict(later)) > 0.95
    assert ff.adapt(model, unlabelled(dead)).report.outcome == "kept"


def test_a_rare_fault_survives_the_sampling_of_a_large_target(model, monkeypatch):
    monkeypatch.setattr(clusters, "SETTINGS", Settings(most_clustered=100))
    target = simulate(NEARBY, ["healthy"] * 99 + ["position_sensor"], seed=9)
    adapted = ff.adapt(model, unlabelled(target))
    assert adapted.report.shares["position_sensor"] == pytest.approx(0.01, abs=0.002)
    assert adapted.predict(target[-1])[0].state == "position_sensor"


@settings(max_examples=12)
@given(
    seed=st.integers(0, 999),
    window=st.integers(32, 90),
    channels=st.integers(1, 3),
    classes=st.integers(2, 5),
    kind=st.sampled_from(["noise", "constant", "repeated", "huge", "tiny", "steps"]),
    labelled=st.integers(0, 3),
)
def test_odd_signals_give_a_model_that_reloads_and_sound_diagnoses(seed, window, channels, classes, kind, labelled):
    rng = np.random.default_rng(seed)

    def recording(number, label):
        noise = rng.normal(size=(window * rng.integers(1, 8), channels)) * (1 + number % classes)
        samples = {
            "noise": noise,
            "constant": 0 * noise + number % classes,
            "repeated": np.resize([0, 1, number % classes], noise.shape),
            "huge": noise * 1e9 + 1e11,
            "tiny": noise * 1e-20,
            "steps": noise.round().clip(-1, 1),
        }[kind]
        return ff.Recording(samples, 100, label=label)

    source = [recording(n, f"c{n % classes}") for n in range(2 * classes)]
    target = [recording(n, f"c{n % classes}" if n < labelled else None) for n in range(12)]
    adapted = ff.adapt(ff.train(source, window=window, healthy="c0"), target)
    for diagnosis in ff.Model.from_file(adapted.to_file(), "adapted").predict(target):
        assert 1 / classes - 1e-6 <= diagnosis.confidence <= 1
    assert sum(adapted.report.shares.values()) == pytest.approx(1)


def test_means_over_very_many_groups_need_no_square_of_memory():
    groups = 2 * (torch.arange(400_000) // 2)
    means = group_means(torch.arange(400_000.0)[:, None], groups, 400_000)[:, 0]
    assert torch.equal(means[::2], groups[::2] + 0.5)
    assert not means[1::2].any()
