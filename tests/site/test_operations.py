"""Logs, metrics, backups and sweeps."""

import stat

import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import faultferry as ff
from faultferry.recordings.reading import find_files
from faultferry.service.invitation import Invitation
from faultferry.site.operations import backup
from faultferry.site.store.recordings import RecordingStore
from faultferry.site.store.storage import Storage
from faultferry.site.store.sweeping import HOUR, sweep_all
from faultferry_source.cli import app
from faultferry_source.datasets.rules import find_dataset
from faultferry_target.cli import app as target_app
from support import READING, run
from support.deployment import Deployment, job_when, listed, ok, submit, upload


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("toy")) as site:
        yield site, site.serve()[1]


def metrics_of(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


def test_the_metrics_and_the_log_follow_a_job(toy, tmp_path):
    site, http = toy
    first = http.post("/v1/jobs", json={"gate": str(tmp_path / "gate")})
    job, second = first.json()["id"], submit(http)
    job_when(http, job, "running")
    during = metrics_of(http)
    assert [
        during[key] for key in [("faultferry_queue_depth",), ("faultferry_jobs", "running"), ("faultferry_workers",)]
    ] == [1, 1, 1]
    (tmp_path / "gate").touch()
    job_when(http, second, "succeeded")
    after = metrics_of(http)
    assert after["faultferry_requests_total", "/v1/jobs", "202", "POST"] == 2
    assert (after["faultferry_queue_depth",], after["faultferry_job_seconds_count",]) == (0, 2)
    assert after["faultferry_job_seconds_sum",] > 0

    related = [entry for entry in site.log_entries() if entry.get("request_id") == first.headers["X-Request-ID"]]
    assert {(entry["message"], entry.get("job_id"), entry.get("caller")) for entry in related} == {
        ("request", None, "admin"),
        ("The job started.", job, None),
        ("The job succeeded.", job, None),
    }


def test_diagnoses_are_counted_by_class(target, asset, folders):
    before = metrics_of(target.http)
    target.client.diagnose(asset, [find_files(folders / part / "healthy")[0] for part in ("lab", "field")], READING)
    after = metrics_of(target.http)
    for key in (("faultferry_diagnoses_total", label) for label in ("healthy", "UNFAMILIAR")):
        assert after[key] == before.get(key, 0) + 1


def test_a_backup_of_a_live_site_is_whole_though_files_come_and_go(toy, tmp_path, monkeypatch, name):
    site, http = toy
    ok(http.post("/v1/datasets", json={"name": name}))
    doomed, kept = ok(upload(http, name, 100, 200))["added"]
    take_snapshot, added = backup._take_snapshot, []

    def change_after_the_first(*arguments):
        named = take_snapshot(*arguments)
        if not added:
            ok(http.delete(f"/v1/datasets/{name}/recordings/{doomed['id']}"))
            added.extend(ok(upload(http, name, 300))["added"])
        return named

    monkeypatch.setattr(backup, "_take_snapshot", change_after_the_first)
    file, home = tmp_path / "site.zip", tmp_path / "copy" / "home"
    run(app, "backup", file, "--home", site.folder / "home")
    assert list(tmp_path.iterdir()) == [file]
    assert "exists already" in run(app, "backup", file, "--home", site.folder / "home", status=1).stderr
    assert "not empty" in run(app, "restore", file, "--home", site.folder / "home", status=1).stderr
    assert "not the backup of a target" in run(target_app, "restore", file, "--home", home, status=1).stderr
    whole = file.read_bytes()
    (tmp_path / "bad.zip").write_bytes(whole[:200] + bytes([whole[200] ^ 1]) + whole[201:])
    assert "damaged" in run(app, "restore", tmp_path / "bad.zip", "--home", home, status=1).stderr

    run(app, "restore", file, "--home", home)
    assert {stat.S_IMODE(path.stat().st_mode) for path in [file, home, *home.rglob("*")]} == {0o600, 0o700}
    assert (home / "signing.key").read_bytes() == (site.folder / "home" / "signing.key").read_bytes()
    with Deployment(home.parent) as copy:
        _, restored = copy.serve()
        assert restored.headers["Authorization"] == http.headers["Authorization"]
        assert listed(restored, f"/v1/datasets/{name}/recordings") == [kept, *added]
        with (state := copy.state()).sessions() as session:
            assert [len(each) for each in RecordingStore(state, session, find_dataset(session, name)).load()] == [
                200,
                300,
            ]
        job_when(restored, submit(restored), "succeeded")


def test_a_sweep_takes_only_old_files_that_no_row_names(toy, name):
    site, http = toy
    ok(http.post("/v1/datasets", json={"name": name}))
    ok(upload(http, name, 400))
    samples = (state := site.state()).recordings
    needed, stray = set(samples.written_at()), {"0" * 64, ".00.partial"}
    for each in (*stray, "notes.txt"):
        samples.put(each, b"")
    sweep_all(state, older_than=HOUR)
    assert set(samples.written_at()) == needed | stray | {"notes.txt"}
    sweep_all(state, older_than=0)
    assert set(samples.written_at()) == needed | {"notes.txt"}


def test_samples_that_a_sweep_takes_before_their_upload_has_the_lock_are_put_again(toy, name, monkeypatch):
    site, http = toy
    ok(http.post("/v1/datasets", json={"name": name}))
    state, recording = site.state(), ff.Recording(np.arange(99), 100)

    def put_and_lose_once(*arguments):
        monkeypatch.undo()
        Storage.put(*arguments)
        sweep_all(state, older_than=0)

    monkeypatch.setattr(Storage, "put", put_and_lose_once)
    with state.sessions.begin() as session:
        (store := RecordingStore(state, session, find_dataset(session, name))).add([recording], [])
        assert np.array_equal(store.load()[0].samples, recording.samples)


def test_no_secret_is_in_a_log_an_error_or_a_jobs_arguments(tmp_path, postgres, s3, folders):
    def deploy(kind):
        places = {"database_url": postgres.new_database(), "storage_url": s3.new_prefix()}
        return Deployment(tmp_path / kind, f"faultferry_{kind}", log_level="debug", **places)

    def upload_some(http, path, folder):
        found = find_files(folders / folder)[::3]
        files = [("files", (each.name, each.path.read_bytes())) for each in found]
        labels = {"label": [each.label for each in found]} if folder == "lab" else {}
        ok(http.post(f"/v1/{path}/recordings", files=files, data={"rate": READING.rate} | labels))

    with deploy("source") as source, deploy("target") as target:
        started = source.start("serve"), target.start("serve")
        owner, operator = source.connect(started[0]), target.connect(started[1])
        ok(owner.post("/v1/datasets", json={"name": "rig"}))
        upload_some(owner, "datasets/rig", "lab")
        job_when(owner, ok(owner.post("/v1/jobs", json={"dataset": "rig"}))["id"], "succeeded", seconds=120)
        ok(owner.post("/v1/models/rig/versions/1/publish", json={"override": "test data"}))
        invitation = ok(owner.post("/v1/partners", json={"name": "plant", "models": ["rig"]}))["invitation"]
        ok(operator.post("/v1/sources", json={"name": "maker", "invitation": invitation}))
        ok(operator.post("/v1/models/pull", json={"source": "maker", "name": "rig"}))
        ok(operator.post("/v1/assets", json={"name": "pump", "model": "rig"}))
        upload_some(operator, "assets/pump", "field")
        job_when(operator, ok(operator.post("/v1/jobs", json={"asset": "pump"}))["id"], "succeeded", seconds=120)
        staff = ok(operator.post("/v1/tokens", json={"name": "viewer", "role": "read-only"}))["token"]
        ok(owner.delete("/v1/partners/plant"))
        refusals = [
            operator.post("/v1/models/pull", json={"source": "maker", "name": "rig"}),
            operator.post("/v1/sources", json={"name": "maker", "invitation": invitation[:-9]}),
            operator.post("/v1/sources", json={"name": invitation, "invitation": [invitation]}),
            operator.post("/v1/jobs", json={"asset": "pump", "token": staff}),
            operator.get("/v1/audit", headers={"Authorization": f"Bearer {staff}"}),
            operator.get(f"/{staff}", params={"token": staff}),
            owner.get("/v1/jobs", headers=operator.headers),
        ]
        assert all(each.is_error for each in refusals)
        seen = source.log + target.log + "".join(each.text for each in refusals)
        assert len(source.log_entries()) > 10 < len(target.log_entries())
        for site, kind in ((source, "source"), (target, "target")):
            with site.state(kind).engine.connect() as connection:
                for table in ("jobs", "audit", "dbos.workflow_status"):
                    rows = connection.exec_driver_sql(f"SELECT * FROM {table}").all()
                    seen += str([tuple(row) for row in rows])
            for process in psutil.Process(started[kind == "target"].pid).children():
                seen += str(process.cmdline())
    secrets = [
        *(each.headers["Authorization"].split()[1] for each in (owner, operator)),
        staff,
        invitation[30:90],
        Invitation.decode(invitation).token,
        (tmp_path / "source" / "home" / "signing.key").read_text().splitlines()[1],
        postgres.password,
        s3.environment["AWS_SECRET_ACCESS_KEY"],
    ]
    assert "The job succeeded" in seen
    assert [each for each in secrets if each in seen] == []
