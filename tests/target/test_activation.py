"""Stored diagnoses, and when a new model becomes the active one."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from faultferry.models.model import Model
from faultferry.recordings.reading import find_files
from faultferry.site.store.database import migrate
from faultferry.site.store.recordings import RecordingStore
from faultferry.site.store.site import Site
from faultferry_target.adaptation.activation import Review
from faultferry_target.cli import app
from faultferry_target.tables import AssetRow, SourceRow
from support import READING, adapt, changed, run
from support.states import SITES, migrations_of


def test_only_a_trusted_model_becomes_active_and_any_can_be_chosen(target, asset, folders):
    files = find_files(folders / "field")
    target.client.upload(asset, files, READING)
    second = adapt(target, asset)
    assert (second.report.trusted, second.active, second.waiting) == (True, True, None)
    for recording in target.client.recordings(asset)[1:]:
        target.client.remove_recording(asset, recording.id)
    third = adapt(target, asset)
    assert (third.report.trusted, third.active, third.waiting) == (False, False, "It is not trusted.")
    for number in (3, 1, 2):
        assert target.client.activate(asset, number).waiting is None
        assert target.client.diagnose(asset, files[:1], READING).model == number


def test_a_model_that_would_clear_earlier_diagnoses_waits(target, asset, folders):
    before = target.client.diagnose(asset, find_files(folders / "field" / "healthy"), READING).diagnoses
    assert any(d.unfamiliar or d.label != "healthy" for d in before), "the shift should mislead the source model"
    target.client.upload(asset, find_files(folders / "field"), READING)
    model = adapt(target, asset)
    assert (model.report.trusted, model.active) == (True, False)
    assert "would call healthy" in model.waiting
    assert model.waiting in run(app, "report", asset, "--home", target.home).stdout
    assert target.client.activate(asset, model.number).active
    assert adapt(target, asset).active, "the operator has ruled on those recordings"
    target.client.activate(asset, 1)
    assert not adapt(target, asset).active, "a rollback takes that back"


def test_a_model_waits_if_an_earlier_fault_can_no_longer_be_read(target, asset, folders, lab):
    fault = changed(lab[1], lab[1].samples[7:])
    target.client.diagnose_recording(asset, fault)
    target.storage.put(f"recordings/{fault.digest}", b"damaged")
    target.client.upload(asset, find_files(folders / "field"), READING)
    assert "cannot be checked on 1 " in adapt(target, asset).waiting
    target.client.diagnose_recording(asset, fault)
    assert adapt(target, asset).active


def test_diagnoses_are_stored_but_trials_are_not_and_neither_is_adapted_on(target, asset, folders):
    jam, spall = (find_files(folders / "field" / label) for label in ("jam", "spall"))
    made = target.client.diagnose(asset, jam, READING, model=1).diagnoses
    target.client.upload(asset, spall[:1], READING)
    second = adapt(target, asset)
    assert (second.report.recordings, len(target.client.recordings(asset))) == (1, 1)
    target.client.activate(asset, 1)
    target.client.diagnose(asset, spall, READING, model=second.number)
    stored = target.client.diagnoses(asset)
    assert {d.recording: (d.timeline, d.model) for d in stored} == {d.recording: (d.timeline, 1) for d in made}
    assert jam[0].name in run(app, "diagnoses", asset, "--home", target.home).stdout


def test_diagnosing_tells_what_was_left_out(target, asset, folders, tmp_path, caplog):
    header, *rows = find_files(folders / "field" / "jam")[0].path.read_text().splitlines()
    (tmp_path / "holed.csv").write_text("\n".join([header, *rows, "nan,nan,nan,nan", *rows]))
    run(app, "diagnose", asset, tmp_path / "holed.csv", "--rate", 500, "--home", target.home)
    assert "split around missing values" in caplog.text


@pytest.fixture
def store(tmp_path):
    site = Site(SITES["target"], tmp_path)
    migrate(site.engine, migrations_of("target"))
    with site.sessions() as session:
        source = SourceRow(name="maker", url="", token="", public_key="")
        session.add(asset := AssetRow(name="pump", source=source, model="rig", active_model=1))
        session.commit()
        yield RecordingStore(site, session, asset, "diagnosed")


def keep(store, recordings, most=200):
    store.add_latest(recordings, most)
    store.session.commit()


def test_a_review_sees_what_is_diagnosed_while_it_runs(store, model, adapted, lab):
    report = adapted.report.model_copy(update={"trusted": True})
    review = Review(store.site, store.owner, Model(model.manifest.model_copy(update={"report": report}), model.network))
    jam, healthy = (next(each for each in lab if each.label == label) for label in ("jam", "healthy"))
    keep(store, [jam])
    assert review.objection(store.session) is None
    keep(store, [changed(jam, jam.samples[:40])])
    assert "cannot be checked on 1 " in review.objection(store.session)
    keep(store, [healthy])
    assert "would call healthy 1 " in review.objection(store.session)


def test_a_replacement_that_is_recorded_while_a_job_runs_holds_its_model_back(store, adapted):
    report = adapted.report.model_copy(update={"trusted": True})
    review = Review(
        store.site, store.owner, Model(adapted.manifest.model_copy(update={"report": report}), adapted.network)
    )
    assert review.objection(store.session) is None
    with store.site.writing() as session:
        session.get(AssetRow, store.owner.id).replaced_at = datetime.now(UTC)
    assert "changed while the job ran" in review.objection(store.session)


def test_samples_are_kept_by_their_time_of_recording_and_some_of_each_fault(store, lab):
    def dated(days, label):
        start = datetime(2026, 1, 1, tzinfo=UTC)
        return [changed(lab[0], lab[0].samples + n, label=label, recorded_at=start + timedelta(n)) for n in days]

    for recordings in (dated([20, 21], "jam"), dated(range(10), "jam"), dated(range(30, 40), None)):
        store.add_latest(recordings, 4, 2)
        store.session.commit()
    assert [each.recorded_at.timetuple().tm_yday - 1 for each in store.load()] == [20, 21, 36, 37, 38, 39]


def test_only_the_latest_samples_are_kept(store, lab):
    for recordings in (lab[:5], lab[2:3], lab[5:7]):
        keep(store, recordings, most=3)
    assert np.array_equal([each.samples for each in store.load()], [lab[n].samples for n in (2, 5, 6)])
    assert len(list((store.site.home / "recordings").iterdir())) == 3
