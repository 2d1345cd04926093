"""More baseline, and an operator's verdicts. The bearings are simulated."""

from dataclasses import replace

import numpy as np
import pytest

import faultferry as ff
from support import changed, unlabelled
from support.bearings import OWNERS

LOADED = replace(OWNERS, gain=3, resonance=1500)
SLOW = replace(OWNERS, rpm=1200)


def healthy(rig, seed, count=3, **options):
    return rig.runs(["healthy"] * count, seed, **options)


def humming(seed, size=0.5):
    """A small change that is neither of the two healthy states."""
    tone = size * np.sin(np.arange(OWNERS.rate) * 2.6)[:, None]
    return [changed(each, each.samples + tone) for each in healthy(OWNERS, seed)]


def states(model, recordings):
    return {each.state for each in model.predict(recordings)}


@pytest.fixture(scope="module")
def source():
    return ff.train(OWNERS.runs())


@pytest.fixture(scope="module")
def commissioned(source):
    return ff.adapt(source, healthy(OWNERS, 1))


@pytest.fixture(scope="module")
def both(source):
    return ff.adapt(source, healthy(OWNERS, 1) + healthy(LOADED, 2))


def test_a_second_load_is_cleared_and_hides_nothing(commissioned, both):
    assert "healthy" not in states(commissioned, healthy(LOADED, 3))
    assert (commissioned.report.healthy_states, both.report.healthy_states) == (0, 2)
    assert states(both, healthy(OWNERS, 4) + healthy(LOADED, 3)) == {"healthy"}
    between = healthy(replace(OWNERS, gain=1.7, resonance=2200), 5)
    assert "healthy" not in states(both, humming(6) + between)
    assert states(both, LOADED.runs(["outer race"], 7)) == {"outer race"}


def test_the_states_are_stored_and_adapting_again_starts_afresh(both, commissioned, tmp_path):
    both.save(tmp_path / "both.safetensors")
    loaded, later = ff.load(tmp_path / "both.safetensors"), healthy(LOADED, 3) + humming(6)
    assert (loaded.digest, loaded.predict(later)) == (both.digest, both.predict(later))
    assert ff.adapt(loaded, healthy(OWNERS, 1)).digest == commissioned.digest


def test_one_rejected_false_alarm_counts_beside_a_large_baseline(source):
    baseline, (alarm, *later) = healthy(OWNERS, 1, 24), humming(6)
    assert "healthy" not in states(ff.adapt(source, baseline), [alarm, *later])
    model = ff.adapt(source, [*baseline, alarm])
    assert states(model, [alarm, *later, *healthy(OWNERS, 4)]) == {"healthy"}
    assert "healthy" not in states(model, humming(7, size=2) + OWNERS.runs(["inner race", "outer race"], 8))
    assert not model.report.baseline_looks_faulty


def test_one_recording_of_a_known_fault_makes_a_large_baseline_look_faulty(source):
    model = ff.adapt(source, [*healthy(OWNERS, 1, 12), OWNERS.run("outer race").with_label("healthy")])
    assert model.report.baseline_looks_faulty
    assert not model.report.trusted
    assert states(model, OWNERS.run("inner race")) == {"inner race"}


def test_rejected_impacts_move_their_part_s_limit_however_large_the_baseline(source):
    baseline, (alarm, later) = healthy(OWNERS, 1, 12), OWNERS.runs(["ball"] * 2, 2, impact=2)
    assert ff.adapt(source, baseline).predict(later)[0].evidence[0].order == "BSF"
    model = ff.adapt(source, [*baseline, alarm.with_label("healthy")])
    assert states(model, alarm) == {"healthy"}
    assert "healthy" not in states(model, OWNERS.run("ball", 9))


def test_anchors_are_learned_where_the_other_recordings_are_too_few(source):
    model = ff.adapt(source, [LOADED.run("healthy"), *unlabelled([LOADED.run("healthy", 1, seconds=0.2)])])
    assert model.report.reason.endswith("The others are too few to adapt on.")
    assert states(model, healthy(LOADED, 3)) == {"healthy"}


def test_one_confirmed_fault_is_still_named_when_it_has_grown():
    source = ff.train(OWNERS.runs(["healthy", "outer race"] * 4, told=False))
    model = ff.adapt(source, [*healthy(OWNERS, 1), OWNERS.run("outer race", 7)])
    assert states(model, OWNERS.runs(["outer race"] * 2, 8, impact=9)) == {"outer race"}
    assert states(model, healthy(OWNERS, 4)) == {"healthy"}
    assert "healthy" not in states(model, humming(6))


def test_a_speed_that_the_baseline_lacks_is_noted_until_it_is_added(source, commissioned):
    slow, usual = SLOW.run("healthy"), replace(OWNERS, rpm=1750).run("healthy")
    note = (
        "It ran at 1,200 rpm, and the baseline holds only 1,800 rpm, so a healthy machine may not be cleared. "
        "Add baseline recordings at that speed."
    )
    found = commissioned.predict([slow, usual, OWNERS.run("healthy", told=False), SLOW.run("inner race")])
    assert [each.notes for each in found] == [[note], [], [], [note]]
    assert found[-1].state == "inner race"
    assert source.predict(slow)[0].notes == []
    # Only recordings that are labelled healthy are baseline.
    assert ff.adapt(source, [*healthy(OWNERS, 1), SLOW.run("inner race")]).predict(slow)[0].notes == [note]
    added = ff.adapt(source, healthy(OWNERS, 1) + healthy(SLOW, 2))
    assert added.report.baseline_speeds == [(1200, 1200), (1800, 1800)]
    between = replace(OWNERS, rpm=1500).run("healthy")
    assert [len(each.notes) for each in added.predict([slow, usual, between])] == [0, 0, 1]


def test_a_speed_channel_counts_at_both_ends(source, commissioned):
    assert "It ran at 1,1" in commissioned.predict(SLOW.run("healthy", wander=0.05))[0].notes[0]
    model = ff.adapt(source, healthy(OWNERS, 1, wander=0.2))
    assert model.report.baseline_speeds == [pytest.approx((1440, 2160), rel=0.03)]
    found = model.predict([replace(OWNERS, rpm=1500).run("healthy"), SLOW.run("healthy")])
    assert [len(each.notes) for each in found] == [0, 1]
