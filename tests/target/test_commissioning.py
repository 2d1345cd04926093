"""Commissioning and feedback at a running site. The recordings are simulated."""

import json

import pytest

from faultferry.errors import SiteError
from faultferry.recordings import simulator
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.service.target_schemas import BatchRequest
from faultferry_target.cli import app
from support import FIELD, READING, changed, run
from support.browser import Browser


@pytest.fixture(scope="module")
def healthy():
    return simulator.simulate(FIELD, ["healthy"] * 16, seconds=3, seed=11)


@pytest.fixture(scope="module")
def baseline(healthy, tmp_path_factory):
    simulator.save(healthy[:6], folder := tmp_path_factory.mktemp("baseline"))
    return folder / "healthy"


@pytest.fixture
def command(target):
    return lambda *arguments, **options: run(app, *arguments, "--home", target.home, **options)


@pytest.fixture
def commissioned(target, asset, baseline):
    target.client.wait(target.client.commission(asset, find_files(baseline), READING).job.id)
    return asset


def states(target, asset, recordings):
    return [target.client.diagnose_recording(asset, each).diagnoses[0].state for each in recordings]


def louder(recordings):
    """As after the accelerometer was moved: healthy, but not as in the baseline."""
    return [changed(each, each.samples * (1, 1, 1, 4)) for each in recordings]


def test_one_command_creates_commissions_and_a_fault_then_raises_an_alarm(
    target, pulled, name, baseline, healthy, later, command
):
    new = ["--model", pulled.name, "--source", pulled.source, "--tag", name]
    assert f"Model 2 of {name} is active" in command("commission", name, baseline, "--rate", 500, *new).stdout
    assert set(states(target, name, healthy[6:10])) == {"healthy"}
    assert (target.client.asset(name).needs_baseline, target.client.alarms(tag=name)) == (False, [])
    states(target, name, (jam := [each for each in later if each.label == "jam"])[:2])
    (alarm,) = json.loads(command("alarms", "--tag", name, "--json").stdout)
    assert f"{name}: unfamiliar state" in command("alarms").stdout
    assert 'faultferry_alarms{kind="fault",state="raised"} 0' not in target.http.get("/metrics").text
    assert "acknowledged by admin. seen" in command("acknowledge", alarm["id"], "--comment", "seen").stdout
    assert "shelved by admin" in command("shelve", alarm["id"], "--hours", 2).stdout
    assert "is active" in command("correct", "jam", "--alarm", alarm["id"]).stdout
    assert set(states(target, name, jam[2:])) == {"jam"}


def test_a_folder_of_assets_is_commissioned_past_one_that_fails(pulled, name, baseline, command, tmp_path):
    (tmp_path / f"{name}a").mkdir()
    (tmp_path / f"{name}a" / "empty.csv").write_text("voltage\n")
    (tmp_path / f"{name}b").symlink_to(baseline)
    new = ["--model", pulled.name, "--source", pulled.source, "--rate", 500, "--json"]
    failed, done = json.loads(command("commission-folder", tmp_path, *new, status=1).stdout)
    assert (failed["model"], "empty.csv" in failed["why_not"], done["model"], done["active"]) == (None, True, 2, True)


def test_it_waits_if_it_would_clear_an_earlier_fault(target, asset, folders):
    jam = find_files(folders / "lab" / "jam")
    assert {each.state for each in target.client.diagnose(asset, jam[:2], READING).diagnoses} == {"jam"}
    model = target.client.asset_model(asset, target.client.wait(target.client.commission(asset, jam, READING).job.id))
    assert not model.active
    assert "look faulty" in model.waiting or "would call healthy 2 recordings" in model.waiting


def test_unlabelled_recordings_and_the_source_models_doubts_do_not_hold_it_up(target, asset, healthy, tmp_path):
    moved = louder(healthy)
    assert all(state.startswith("UNFAMILIAR") for state in states(target, asset, moved[8:10]))
    simulator.save(moved[:6], tmp_path / "baseline")
    simulator.save(moved[6:8], tmp_path / "unlabelled")
    target.client.upload(asset, find_files(tmp_path / "unlabelled"), READING)
    job = target.client.commission(asset, find_files(tmp_path / "baseline"), READING).job
    assert target.client.asset_model(asset, target.client.wait(job.id)).waiting is None


def test_a_new_part_needs_a_baseline_from_after_its_replacement(target, commissioned, baseline):
    browser = Browser(target)
    assert "Commission it" not in browser.text_of(f"/assets/{commissioned}")
    early = [file.recorded(target.client.recordings(commissioned)[0].recorded_at) for file in find_files(baseline)]
    target.client.change_asset(commissioned, replaced_at=target.client.jobs()[-1].created_at)
    assert "Commission it" in browser.text_of(f"/assets/{commissioned}")
    with pytest.raises(SiteError, match="recorded before the part was replaced"):
        target.client.commission(commissioned, early, READING)


def test_baseline_for_a_second_speed_keeps_the_usual_one_and_a_slip_is_corrected(target, asset, baseline):
    def commission(files, speed):
        notes = target.client.commission(asset, files, ReadOptions(rate=500, speed=speed)).notes
        return target.client.asset(asset).speed, len(notes)

    files = find_files(baseline)
    assert [commission(files[:3], 15), commission(files[:3], 1500)] == [(15, 0), (1500, 0)]
    assert commission(files[3:], 900) == (1500, 1)


def test_a_rejected_false_alarm_does_not_come_back_and_a_fault_still_does(target, commissioned, healthy, later):
    client, moved = target.client, louder(healthy[6:])
    assert "healthy" not in states(target, commissioned, moved[:4])
    (alarm,) = client.alarms(asset=commissioned)
    result = client.alarm_feedback(alarm.id, "rejected", comment="the sensor was moved")
    assert (result.label, result.diagnoses, result.anchors) == ("healthy", 4, 4)
    assert client.asset_model(commissioned, client.wait(result.job)).active
    assert set(states(target, commissioned, [*moved[4:], *healthy[6:9]])) == {"healthy"}
    assert client.alarms(asset=commissioned) == []
    states(target, commissioned, [each for each in later if each.label == "jam"][:2])
    assert [each.kind for each in client.alarms(asset=commissioned)] == ["fault"]


def test_a_rejection_that_the_model_cannot_learn_is_said_to_be_so(target, asset, lab):
    short = changed(jam := next(each for each in lab if each.label == "jam"), jam.samples[:300])
    (number,) = target.client.diagnose_recording(asset, short).ids
    model = target.client.wait(target.client.diagnosis_feedback(asset, number, "rejected").job)
    assert "still would not clear them" in target.client.asset_model(asset, model).report.advice[-1]


def test_a_missed_fault_is_corrected_and_the_correction_can_be_taken_back(target, commissioned, healthy, command):
    (number,) = target.client.diagnose_recording(commissioned, healthy[6]).ids
    about = ["--asset", commissioned, "--diagnosis", number]
    assert "says healthy" in command("reject", *about, status=1).stderr
    assert "or name it with --new-fault" in command("correct", "spal", *about, status=1).stderr
    assert "known as spall: 1" in command("correct", "Spall", *about).stdout
    assert target.client.asset(commissioned).reason == "The latest recording shows spall."
    command("confirm", *about)
    assert {each.label for each in target.client.recordings(commissioned)} == {"healthy"}


def test_feedback_on_a_pools_member_adapts_the_pool(target, asset, folders, later):
    client = target.client
    client.change_asset(asset, tags=[asset])
    client.upload(asset, find_files(folders / "field"), READING)
    client.wait_for_batch(client.adapt_many(BatchRequest(tag=asset, pool=True)).id)
    client.activate(asset, 2)
    (number,) = client.diagnose_recording(asset, later[1]).ids
    job = client.diagnosis_feedback(asset, number, "confirmed").job
    assert client.job(job).subject == f"pool {asset}"
    client.wait(job)
    assert client.asset_model(asset, 3).report.anchors == 1


def test_a_fault_named_on_one_asset_is_known_on_a_like_one_and_can_be_forgotten(
    target, pulled, commissioned, baseline, healthy, name, command
):
    client, twin, fault = target.client, f"{name}-twin", f"Loose mount {name}"
    client.create_asset(twin, pulled.name, pulled.source)
    client.wait(client.commission(twin, find_files(baseline), READING).job.id)
    loose = louder(healthy[6:])
    states(target, commissioned, loose[:3])
    (alarm,) = client.alarms(asset=commissioned)
    try:
        assert "on like assets too" in command("correct", fault, "--new-fault", "--alarm", alarm.id).stdout
        assert client.alarm(alarm.id).label == fault
        for found in (states(target, commissioned, loose[3:]), states(target, twin, loose[3:])):
            assert (found.count(fault) >= 5, "healthy" in found) == (True, False)
        assert set(states(target, twin, healthy[6:9])) == {"healthy"}
        assert [each.label for each in client.alarms(asset=twin)] == [fault]
    finally:  # or other tests' assets would know it
        for each in client.faults():
            client.forget_fault(each.id)
    assert fault not in states(target, twin, louder(healthy[:1]))
