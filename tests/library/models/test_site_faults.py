"""Faults that a site names. The bearings are simulated."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

import faultferry as ff
from faultferry.errors import RecordingError
from faultferry.models.site_faults import SiteFault
from support import changed
from support.bearings import OTHER, OWNERS

LIKE = replace(OWNERS, gain=1.6, resonance=2900)


def runs(rig, state, seed, count=2, **options):
    return rig.runs([state] * count, seed, told=False, **options)


def whining(rig, hertz, seed, size=1.0):
    """A tone, which none of the owner's faults has."""
    tone = rig.gain * size * np.sin(2 * np.pi * hertz * np.arange(rig.rate) / rig.rate)[:, None]
    return [changed(each, each.samples + tone) for each in runs(rig, "healthy", seed)]


def states(model, recordings, *faults):
    return {each.state for each in model.predict(recordings, faults=faults)}


@pytest.fixture(scope="module")
def source():
    return ff.train(runs(OWNERS, "healthy", 0, 4) + runs(OWNERS, "outer race", 1, 4))


@pytest.fixture(scope="module")
def model(source):
    return ff.adapt(source, runs(OWNERS, "healthy", 2))


@pytest.fixture(scope="module")
def whine(model):
    return model.learn_fault(" Gear  whine ", whining(OWNERS, 800, 3))


def test_later_recordings_get_the_name_as_the_fault_grows(model, whine):
    later = whining(OWNERS, 800, 4) + whining(OWNERS, 800, 5, size=2)
    assert states(model, later, whine) == {"Gear whine"}
    (before,), (after,) = model.predict(later[0]), model.predict(later[0], faults=[whine])
    assert (after.severity, after.evidence) == (before.severity, before.evidence)
    assert {window.label for window in after.timeline} == {"Gear whine"}
    assert after.notes == [f'"Gear whine" was named at this site. The model alone says: {before.state}.']


def test_a_like_asset_gets_the_name_too(source, whine):
    like = ff.adapt(source, runs(LIKE, "healthy", 6))
    assert states(like, whining(LIKE, 800, 7), whine) == {"Gear whine"}
    assert states(like, runs(LIKE, "healthy", 8), whine) == {"healthy"}


def test_a_fault_named_before_commissioning_keeps_its_name(source):
    fault = source.learn_fault("whine", whining(LIKE, 800, 3, size=3))
    assert "whine" not in states(source, runs(LIKE, "healthy", 8), fault)
    assert states(ff.adapt(source, runs(LIKE, "healthy", 6)), whining(LIKE, 800, 7, size=3), fault) == {"whine"}


def test_other_recordings_are_diagnosed_as_before(model, whine):
    dead = changed(runs(OWNERS, "healthy", 4)[0], np.zeros(12_000))
    others = [*runs(OWNERS, "healthy", 4), *runs(OWNERS, "outer race", 5), *whining(OWNERS, 5000, 6), dead]
    assert model.predict(others, faults=[whine]) == model.predict(others)


def test_the_best_of_several_faults_names_it(model, whine):
    hum = model.learn_fault("hum", whining(OWNERS, 5000, 3)[0])
    found = model.predict([whining(OWNERS, hertz, 4)[0] for hertz in (5000, 800)], faults=[whine, hum, whine])
    assert [each.state for each in found] == ["hum", "Gear whine"]


def test_impacts_carry_the_name_to_another_machine():
    source = ff.train(OWNERS.runs(["healthy", "inner race"] * 3))
    fault = ff.adapt(source, OWNERS.runs(["healthy"] * 2, 1)).learn_fault("cup", OWNERS.run("outer race"))
    other = ff.adapt(source, OTHER.runs(["healthy"] * 2))
    found = other.predict(OTHER.runs(["outer race", "inner race", "ball", "healthy"], 2), faults=[fault])
    assert [each.label == "cup" for each in found] == [True, False, False, False]


def test_it_survives_json_and_needs_no_torch(model, whine):
    again = SiteFault.model_validate_json(whine.model_dump_json())
    assert states(model, whining(OWNERS, 800, 4), again) == states(model, whining(OWNERS, 800, 4), whine)
    assert again == whine
    with pytest.raises(ValidationError, match="do not fit"):
        SiteFault.model_validate(whine.model_dump() | {"healthy": [[0.0]]})
    code = "import sys; sys.modules['torch'] = None; import faultferry.models.site_faults"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("changes", [{"window": 1024}, {"rate": 6000}, {"name": "Outer_race"}, {"channels": ("x",)}])
def test_one_that_does_not_suit_the_model_is_passed_over(model, whine, changes):
    later = whining(OWNERS, 800, 4)
    assert model.predict(later, faults=[whine.model_copy(update=changes)]) == model.predict(later)


@pytest.mark.slow
def test_another_method_learns_none_and_passes_them_over(whine):
    model = ff.train(
        runs(OWNERS, "healthy", 0, 1) + runs(OWNERS, "outer race", 1, 1), method="shot", epochs=1, epoch_windows=16
    )
    later = whining(OWNERS, 800, 4)
    assert model.predict(later, faults=[whine]) == model.predict(later)
    with pytest.raises(RecordingError, match="Use a model of the guarded method"):
        model.learn_fault("whine", later)


@pytest.mark.parametrize(
    ("name", "recordings", "message"),
    [
        ("Outer_Race", whining(OWNERS, 800, 4), "already has the class"),
        (" _ ", whining(OWNERS, 800, 4), "needs a name"),
        ("whine", [], "no recordings"),
        ("whine", runs(OWNERS, "healthy", 4), "nothing there beyond its healthy limits"),
        ("whine", [ff.Recording(np.zeros(12_000), 12_000)], "a channel is broken"),
    ],
)
def test_what_cannot_be_learned_is_refused(model, name, recordings, message):
    with pytest.raises(RecordingError, match=message):
        model.learn_fault(name, recordings)
