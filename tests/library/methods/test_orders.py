"""Speed and orders carry faults to another machine. The bearings are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import faultferry as ff
from support import changed, unlabelled
from support.bearings import OTHER, OWNERS, SLOWER, STATES, Rig


@pytest.fixture(scope="module")
def model():
    return ff.train(OWNERS.runs())


def labels(diagnosed):
    return [each.label for each in diagnosed]


@pytest.mark.parametrize("rig", [OTHER, SLOWER], ids=["faster", "slower"])
@pytest.mark.parametrize("wander", [0, 0.5], ids=["steady", "speed channel"])
def test_another_rig_is_served_and_its_mostly_healthy_upload_is_trusted(model, rig, wander):
    later = rig.runs(seed=1, wander=wander)
    assert labels(model.predict(later)) == labels(later)
    adapted = ff.adapt(model, unlabelled(rig.runs(["healthy"] * 9 + list(STATES), wander=wander)))
    assert adapted.report.trusted
    diagnoses = adapted.predict(later)
    assert labels(diagnoses) == labels(later)
    # Nobody has said that the state without impacts is healthy.
    assert [d.unfamiliar for d in diagnoses] == [label == "healthy" for label in labels(later)]
    assert 'Label some recordings "healthy"' in adapted.report.advice[-1]


def test_a_varying_speed_needs_its_channel(model):
    measured = OTHER.run("outer race", wander=0.5)
    nominal = ff.Recording(measured.samples[:, 0], OTHER.rate, speed=OTHER.rpm, orders=OTHER.orders)
    in_hertz = changed(measured, measured.samples / [1, -60], units={"tacho": "Hz"}, speed="tacho", orders=OTHER.orders)
    found = [d.evidence[0].order for d in model.predict([measured, in_hertz, nominal])]
    assert found == ["BPFO", "BPFO", None]


def test_a_speed_channel_is_not_learned_from():
    assert ff.train(OWNERS.runs(wander=0.2)).manifest.channels == ("acceleration",)


@settings(max_examples=15)
@given(
    rig=st.builds(Rig, rate=st.integers(8000, 40_000), rpm=st.integers(900, 2400), gain=st.floats(1e-3, 1e3)),
    outer=st.floats(2.6, 6.4),
    state=st.sampled_from(STATES),
)
def test_a_fault_is_named_at_any_rate_speed_gain_and_order(model, rig, outer, state):
    rig = replace(rig, orders={"BPFO": outer, "BPFI": 1.62 * outer})
    assert model.predict(rig.run(state))[0].label == state


def test_the_file_holds_the_parts_names_and_nothing_else_of_them(model):
    assert model.manifest.parts == ("BPFI", "BPFO", "BSF")
    assert not [number for number in ("1800", "3.585", "5.415") if number in model.to_file().manifest_json]
    stored = np.concatenate([tensor.ravel() for tensor in model.to_file().tensors.values()])
    assert not np.isin(np.float32([1800, 30, *OWNERS.orders.values()]), stored).any()


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({}, "12 of 12 recordings have no speed"),
        ({"speed": 1800}, "orders of: BPFI, BPFO, BSF"),
        ({"speed": 90_000, "orders": OWNERS.orders}, "too few samples a turn"),
        ({"speed": 100, "orders": OWNERS.orders}, "too few turns"),
    ],
)
def test_without_them_everything_works_and_the_report_says_what_would_help(model, changes, advice):
    target = [changed(recording, recording.samples, **changes) for recording in OWNERS.runs(seed=2)]
    adapted = ff.adapt(model, unlabelled(target))
    assert labels(adapted.predict(target)) == labels(target)
    assert advice in " ".join(adapted.report.advice)


def test_a_model_without_orders_says_so_and_a_slower_recording_is_told_what_it_needs(model):
    blind = ff.train(OWNERS.runs(told=False))
    assert "reads no orders" in ff.adapt(blind, unlabelled(OWNERS.runs())).report.advice[0]
    with pytest.raises(ff.FaultFerryError, match="With its speed, its orders and 8 turns"):
        model.predict(SLOWER.run("healthy", told=False))


def test_a_part_whose_order_is_not_given_is_not_taken_to_be_sound(model):
    recording = OWNERS.run("inner race", 9)
    assert (
        model.predict(changed(recording, recording.samples, speed=1800, orders={"BPFO": 3.585}))[0].state
        == "inner race"
    )


@pytest.mark.parametrize("rig", [OTHER, SLOWER], ids=["faster", "slower"])
def test_two_seconds_commission_another_rig(model, rig):
    commissioned = ff.Model.from_file(ff.adapt(model, rig.run("healthy", seconds=2)).to_file(), "commissioned")
    assert (commissioned.report.trusted, commissioned.report.baseline_looks_faulty) == (True, False)
    later = rig.runs(seed=3)
    assert [d.state for d in commissioned.predict(later)] == labels(later)
    assert commissioned.predict(replace(rig, resonance=rig.resonance / 2).run("healthy"))[0].unfamiliar


def test_impacts_at_a_part_that_no_class_had_are_a_new_fault(model):
    (diagnosis,) = ff.adapt(model, OTHER.run("healthy", seconds=2)).predict(OTHER.run("ball"))
    assert diagnosis.unfamiliar
    assert "BSF" in [evidence.order for evidence in diagnosis.evidence]


def test_a_baseline_that_looks_faulty_is_said_to(model):
    baseline = [recording.with_label("healthy") for recording in OTHER.runs(["healthy"] * 3 + ["outer race"])]
    report = ff.adapt(model, baseline).report
    assert (report.baseline_looks_faulty, report.trusted) == (True, False)
    assert 'look like "outer race"' in report.verdict[-1]


def test_severity_rises_with_the_fault_and_the_evidence_names_its_part(model):
    commissioned = ff.adapt(model, OTHER.run("healthy", seconds=3))
    sound, *faulty = commissioned.predict([OTHER.run("outer race", 5, impact=impact) for impact in (0, 4, 8, 16, 32)])
    severities = [diagnosis.severity for diagnosis in faulty]
    assert sound.severity < 1 < severities[0]
    assert severities == sorted(severities)
    assert {(d.evidence[0].channel, d.evidence[0].order) for d in faulty} == {("acceleration", "BPFO")}


def test_a_fault_that_starts_late_in_a_long_recording_is_found(model):
    parts = [OTHER.run("healthy", seconds=8), OTHER.run("inner race", seconds=2)]
    joined = changed(parts[0], np.concatenate([part.samples for part in parts]), speed=OTHER.rpm, orders=OTHER.orders)
    (diagnosis,) = model.predict(joined)
    assert (diagnosis.label, diagnosis.timeline[0].label) == ("inner race", "healthy")


def test_impacts_that_the_sources_healthy_machine_showed_clear_no_fault_elsewhere():
    humming = [run.with_label("healthy") for run in OWNERS.runs(["ball"] * 3, seed=2, impact=3)]
    model = ff.train([*OWNERS.runs(), *humming])
    commissioned = ff.adapt(model, OTHER.runs(["healthy"] * 4))
    assert model.predict(OTHER.run("ball"))[0].unfamiliar
    later = [OTHER.run("healthy", 9), OTHER.run("ball"), OTHER.run("ball", impact=3)]
    assert [each.state == "healthy" for each in commissioned.predict(later)] == [True, False, False]
