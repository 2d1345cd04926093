"""Many assets: batches, pools, periods and the fleet listing."""

import csv
import io
import json
import shutil
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import event

import faultferry as ff
from faultferry.errors import SiteError
from faultferry.recordings.reading import find_files
from faultferry.service.source_schemas import TrainingRequest
from faultferry.service.target_schemas import BatchRequest
from faultferry.site.store.database import migrate
from faultferry.site.store.site import Site
from faultferry_target.cli import app
from faultferry_target.fleet.routes import FleetPage, list_assets
from faultferry_target.tables import AssetModelRow, AssetRow, PulledRow, SourceRow
from support import READING, adapt, changed, run
from support.states import SITES, migrations_of

NOW = datetime.now(UTC).replace(microsecond=0)


def ago(hours):
    return NOW - timedelta(hours=hours)


@pytest.fixture
def create(target, pulled, name):
    """Makes assets that have the test's own tag."""
    return lambda suffix: target.client.create_asset(f"{name}-{suffix}", pulled.name, pulled.source, tags=[name]).name


@pytest.fixture
def send(target, lab):
    """Diagnoses a recording that the source model gets right."""

    def send(asset, label, hours_ago, **changes):
        recording = next(each for each in lab if each.label == label)
        window = changed(recording, recording.samples[:512], recorded_at=ago(hours_ago), **changes)
        answer = target.client.diagnose_recording(asset, window)
        assert answer.diagnoses[0].state == label
        return answer

    return send


def adapt_many(target, **request):
    return target.client.wait_for_batch(target.client.adapt_many(BatchRequest(**request)).id)


def test_one_command_adapts_a_folder_and_reports_the_assets_that_fail(target, pulled, folders, name, tmp_path):
    shutil.copytree(folders / "field", tmp_path / f"{name}-a")
    shutil.copytree(folders / "field" / "jam", tmp_path / f"{name}-c")
    (tmp_path / f"{name}-b").mkdir()
    (tmp_path / f"{name}-b" / "run.csv").write_text("a,b\n" + "1,2\n" * 300)
    options = ["--model", pulled.name, "--source", pulled.source, "--tag", name, "--rate", 500, "--json"]
    batch = json.loads(run(app, "adapt-folder", tmp_path, *options, "--home", target.home, status=1).stdout)
    assert (batch["jobs"]["succeeded"], batch["progress"]) == (2, 1)
    assert [(each["subject"], "no channel" in each["error"]) for each in batch["failures"]] == [(f"{name}-b", True)]
    assert target.client.asset_model(f"{name}-a", 2).report.anchors == 0
    listed = [(each.active_model, each.trusted, each.waiting_model) for each in target.client.assets(tag=name)]
    assert listed == [(2, True, None), (1, None, None), (1, None, 2)]
    assert "1 (2 waits)" in run(app, "assets", "--tag", name, "--home", target.home).stdout


def test_a_batch_goes_on_past_a_bad_asset_and_is_made_once(target, create, folders, name):
    empty, full = create("empty"), create("full")
    target.client.upload(full, find_files(folders / "field" / "jam"), READING)

    def post(**body):
        return target.http.post("/v1/batches", json=body, headers={"Idempotency-Key": name})

    first, again = (post(assets=[empty, "absent", full, full]) for _ in range(2))
    assert (first.status_code, again.json()["id"], post(tag=name).status_code) == (202, first.json()["id"], 422)
    batch = target.client.wait_for_batch(first.json()["id"])
    assert [each.subject for each in batch.failures] == [empty, "absent"]
    assert [(job.subject, job.result) for job in target.client.jobs(batch.id)][2:] == [(full, 2)]
    for body in ({}, {"tag": name, "all": True}, {"all": True, "pool": True}):
        assert target.http.post("/v1/batches", json=body).status_code == 422
    assert "No asset has the tag" in run(app, "adapt", "--tag", "absent", "--home", target.home, status=1).output


def test_a_batch_is_cancelled_as_one(target, name):
    batch = target.client.adapt_many(BatchRequest(assets=[f"{name}-{n}" for n in range(8)]))
    cancelled = target.client.cancel_batch(batch.id)
    assert cancelled.finished
    assert cancelled.jobs["cancelled"] + cancelled.jobs["failed"] == 8
    assert target.client.batch(batch.id).jobs == cancelled.jobs


def test_a_pool_learns_from_all_guards_each_and_outlives_its_members(target, create, folders, later, name):
    members = {label: create(label) for label in sorted(path.name for path in (folders / "field").iterdir())}
    for label, member in members.items():
        target.client.upload(member, find_files(folders / "field" / label), READING)
    target.client.diagnose(members["healthy"], find_files(folders / "field" / "healthy"), READING)  # false alarms
    assert not adapt_many(target, tag=name, pool=True).failures
    models = {label: target.client.asset_model(member, 2) for label, member in members.items()}
    assert {(model.pool, model.report.recordings) for model in models.values()} == {(name, len(later))}
    assert [label for label, model in models.items() if not model.active] == ["healthy"]
    for member in members.values():
        target.client.delete_asset(member)
    new = target.client.asset(create("new"))
    assert (new.active_model, new.trusted) == (2, True)
    assert target.client.asset_model(new.name, 2).digest == models["jam"].digest
    assert target.client.weights(new.name, 2)

    target.client.upload(new.name, find_files(folders / "field" / "jam")[:1], READING)
    run(app, "adapt", "--tag", name, "--pool", "--home", target.home)
    assert [each.report.trusted for each in target.client.pools() if each.tag == name] == [True, False]
    assert target.client.asset_model(create("newer"), 2).digest == models["jam"].digest


def test_a_new_version_leaves_assets_behind_and_a_withdrawn_pool_model_starts_no_asset(
    source, target, published, folders, name, tmp_path
):
    owner, operator = source.client, target.client
    for window in (256, 128):
        version = owner.wait(owner.train(TrainingRequest(dataset=published, model=name, window=window)).id)
        owner.publish(name, version, override="test data")
    operator.add_source(name, owner.invite(name, [name]).invitation)
    operator.pull(name, name, 1)
    operator.create_asset(name, name, tags=[name])
    operator.upload(name, find_files(folders / "field"), READING)
    adapt_many(target, tag=name, pool=True)
    assert operator.assets(tag=name, behind=True) == []
    operator.pull(name, name, 2)
    assert [(each.name, each.source_version) for each in operator.assets(tag=name, behind=True)] == [(name, 1)]
    short = f"{name}-a"
    assert operator.create_asset(short, name, tags=[name]).active_model == 2
    (tmp_path / "short.csv").write_text("\n".join(find_files(folders / "field")[0].path.read_text().splitlines()[:200]))
    operator.upload(short, find_files(tmp_path), READING)  # long enough for version 2 alone
    assert not adapt_many(target, tag=name, pool=True, version=1).failures
    assert operator.asset_model(name, 3).active
    assert "shorter than a window" in operator.asset_model(short, 3).waiting
    owner.withdraw(name, 1)
    operator.offered(name)
    new = operator.create_asset(f"{name}-b", name, tags=[name])
    assert (new.active_model, new.source_version, new.behind) == (1, 2, False)


def test_a_period_limits_a_job_and_its_guard(target, asset, folders):
    files = find_files(folders / "field")
    old = [file.recorded(ago(100)) for file in find_files(folders / "lab" / "jam")]
    target.client.upload(asset, old + [file.recorded(ago(2)) for file in files], READING)
    false_alarms = [file.recorded(ago(100)) for file in find_files(folders / "field" / "healthy")]
    target.client.diagnose(asset, false_alarms, READING)
    assert target.client.asset(asset).attention
    blocked = adapt(target, asset, since=ago(101), until=ago(50))
    assert (blocked.report.recordings, blocked.active) == (len(old), False)
    afresh = adapt(target, asset, since=ago(50))
    assert (afresh.report.recordings, afresh.active) == (len(files), True)
    with pytest.raises(SiteError, match="no recordings from that period"):
        adapt(target, asset, since=ago(1))
    run(app, "change-asset", asset, "--replaced-at", ago(50).isoformat(), "--home", target.home)
    assert adapt(target, asset).report.recordings == len(files)
    assert not target.client.asset(asset).attention


def test_the_listing_marks_and_orders_by_the_time_of_recording(target, create, send, name):
    fine, quiet, once, sick = map(create, ("a", "b", "c", "d"))
    for hours in range(1, 6):
        for asset in (fine, once, sick):
            send(asset, "jam" if asset == sick and hours in (2, 4) else "healthy", hours)
    send(once, "spall", 0.5)
    for hours in (7, 8):
        send(fine, "jam", hours)  # old ones that come late
    send(quiet, "healthy", 30)
    fleet = target.client.assets(tag=name, order="attention")
    assert [(each.name, each.attention, each.silent, each.latest.label, each.reason) for each in fleet] == [
        (sick, True, False, "healthy", "2 of the latest 5 recordings are not healthy, most recently jam."),
        (once, False, False, "spall", "The latest recording shows spall."),
        (quiet, False, True, "healthy", None),
        (fine, False, False, "healthy", None),
    ]
    assert [each.name for each in target.client.assets(tag=name, attention=True)] == [sick]
    page = target.http.get("/v1/assets", params={"tag": name, "order": "attention", "offset": 1, "limit": 2}).json()
    assert ([each["name"] for each in page["items"]], page["next_offset"]) == ([once, quiet], 3)
    run(app, "change-asset", quiet, "--silent-hours", 48, "--tag", "x", "--untag", name, "--home", target.home)
    assert (target.client.asset(quiet).silent, target.client.asset(quiet).tags) == (False, ["x"])


def test_the_listing_takes_as_many_queries_for_many_assets_as_for_one(tmp_path):
    site, queries = Site(SITES["target"], tmp_path), []
    migrate(site.engine, migrations_of("target"))
    source = SourceRow(name="maker", url="", token="", public_key="")
    pulled = PulledRow(source=source, name="rig", version=1, digest="", size=0, manifest_json="")
    with site.sessions.begin() as session:
        for number in range(20):
            asset = AssetRow(name=f"a{number}", source=source, model="rig", active_model=1)
            session.add(AssetModelRow(asset=asset, pulled=pulled, number=1, digest="", manifest_json=""))
    event.listen(site.engine, "before_cursor_execute", lambda *_: queries.append(limit))
    for limit in (1, 20):
        with site.sessions() as session:
            assert len(list_assets(session, FleetPage(limit=limit)).items) == limit
    assert queries.count(1) == queries.count(20) > 0


def test_a_recording_dated_in_the_future_cannot_hide_later_faults(target, asset, send):
    assert "in the future" in send(asset, "healthy", -1000).notes[0]
    send(asset, "jam", (NOW.timestamp() - time.time()) / 3600)
    assert target.client.asset(asset).latest.label == "jam"


def test_a_replacement_dated_in_the_future_cannot_hide_faults(target, asset, send):
    for hours in (1, 2):
        send(asset, "jam", hours)
    with pytest.raises(SiteError, match="in the future"):
        target.client.change_asset(asset, replaced_at=ago(-24))
    assert target.client.asset(asset).attention
    target.client.change_asset(asset, replaced_at=datetime.now(UTC) + timedelta(minutes=4))  # a clock that is ahead
    send(asset, "spall", (NOW.timestamp() - time.time()) / 3600)
    assert target.client.asset(asset).latest.label == "spall"


def test_diagnoses_are_listed_by_period_and_exported(target, asset, send, tmp_path):
    (jam,) = send(asset, "jam", 2, name="=1+1").ids
    ids = [send(asset, "healthy", hours).ids[0] for hours in (1, 3)]
    assert [d.id for d in target.client.diagnoses(asset)] == [ids[1], jam, ids[0]]
    assert [d.id for d in target.client.diagnoses(asset, ago(2), ago(1))] == [jam]
    assert target.client.diagnoses(asset)[1].recording_id is not None
    assert target.http.get(f"/v1/assets/{asset}/diagnoses/{jam}").json()["label"] == "jam"
    answer = target.http.get(f"/v1/assets/{asset}/diagnoses", params={"format": "csv", "since": ago(2), "limit": 1})
    first, _ = csv.DictReader(io.StringIO(answer.text))
    assert (first["recording"], first["recorded_at"]) == ("'=1+1", ago(2).isoformat())
    run(app, "diagnoses", asset, "--since", ago(2), "-o", tmp_path / "d.csv", "--home", target.home)
    assert (tmp_path / "d.csv").read_bytes() == answer.content


def test_suggested_recordings_can_be_labelled_even_if_their_names_are_the_same(target, asset, folders):
    files = [type(file)(file.path, "today.csv") for file in find_files(folders / "field" / "healthy")]
    target.client.upload(asset, files, READING)
    suggested = adapt(target, asset).to_label[0].recording_id
    assert (
        "which the model does not know"
        in run(app, "label", asset, suggested, "rust", "--home", target.home, status=1).output
    )
    assert target.client.label(asset, suggested, "Healthy").label == "healthy"
    again = adapt(target, asset)
    assert (again.report.anchors, suggested in [each.recording_id for each in again.to_label]) == (1, False)
    run(app, "label", asset, suggested, "--clear", "--home", target.home)
    assert {each.label for each in target.client.recordings(asset)} == {None}


def test_a_model_can_be_downloaded(target, asset, pulled, tmp_path):
    run(app, "download", asset, "-o", tmp_path / "m.safetensors", "--home", target.home)
    assert ff.load(tmp_path / "m.safetensors").digest == pulled.digest
    run(app, "export", asset, "-o", tmp_path / "m.onnx", "--home", target.home)
    assert pulled.digest.encode() in (tmp_path / "m.onnx").read_bytes()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"samples": [[1, 2], [3]]}, "differ in length"),
        ({"samples": []}, "has the shape"),
        ({"samples": np.ones((9, 4)).tolist()}, "shorter than a window"),
        ({"recorded_at": "03/04/2026"}, "write it as 2026-03-01"),
    ],
)
def test_bad_samples_are_explained(target, asset, lab, changes, message):
    body = {"samples": lab[0].samples[:512].tolist(), "rate": 500, "channels": lab[0].channels} | changes
    response = target.http.post(f"/v1/assets/{asset}/diagnose/samples", json=body)
    assert (response.status_code, message in response.text) == (422, True)
    assert target.client.diagnoses(asset) == []
