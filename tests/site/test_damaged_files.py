"""One stored file that cannot be read fails what needs it, with the reason, and holds nothing else up."""

import re
from pathlib import Path

import pytest

from faultferry.errors import SiteError
from faultferry.recordings import simulator
from faultferry.recordings.reading import find_files
from faultferry.service.target_schemas import BatchRequest
from faultferry_source.cli import app
from support import FIELD, READING, adapt, run
from support.deployment import Deployment, job_when, ok

STORED = Path(__file__).parents[1] / "stored" / "2"


def make_unreadable(path):
    path.unlink()
    path.symlink_to(path.name)  # a loop, since permissions do not stop root


DAMAGES = {
    "cannot be read": make_unreadable,
    "is not in the site's storage": Path.unlink,
    "have changed": lambda path: path.write_bytes(bytes(4) + path.read_bytes()[4:]),
}


@pytest.fixture(autouse=True)
def on_a_local_disk(request):
    if request.config.getoption("--cluster"):
        pytest.skip("it damages files in a home")


def test_a_damaged_recording_fails_its_job_and_uploading_it_again_mends_it(target, asset, tmp_path):
    simulator.save(simulator.simulate(FIELD, seed=1201)[::3], tmp_path)
    before = target.stored_files()
    target.client.upload(asset, files := find_files(tmp_path), READING)
    for cause, damage in DAMAGES.items():
        damage(target.home / min(target.stored_files() - before))
        batch = target.client.adapt_many(BatchRequest(assets=[asset]))
        (job,) = target.client.jobs(batch.id)
        assert re.search(f"recording .*csv, is damaged: .*{cause}", job_when(target.http, job.id, "failed")["error"])
        assert target.client.upload(asset, files, READING).already_stored == len(files)
    assert adapt(target, asset).number == 2


def test_a_damaged_model_is_never_handed_out(target, asset, tmp_path):
    simulator.save(simulator.simulate(FIELD, seed=1202)[::3], tmp_path)
    target.client.upload(asset, find_files(tmp_path), READING)
    path = target.home / "models" / adapt(target, asset).digest
    for damage in (lambda path: path.write_bytes(target.client.weights(asset, 1)), make_unreadable):
        damage(path)
        with pytest.raises(SiteError, match=r"is damaged: .* activate another model"):
            target.client.weights(asset, 2)
        with pytest.raises(SiteError, match="is damaged"):
            target.client.diagnose(asset, find_files(tmp_path), READING, model=2)
    target.client.delete_asset(asset)
    path.unlink(missing_ok=True)


def test_a_source_starts_with_damaged_files_and_says_which(tmp_path):
    run(app, "restore", STORED / "source.zip", "--home", home := tmp_path / "home")
    for path in (home / "models").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    make_unreadable(min((home / "recordings").iterdir()))
    (home / "admin.token").write_bytes(b"\xff")
    with Deployment(tmp_path, workers=0, module="faultferry_source") as site:
        _, http = site.serve()
        assert "rig version 1 cannot be pulled" in site.log
        for refused in (http.get("/v1/models/rig/versions/1/weights"), http.post("/v1/jobs", json={"dataset": "rig"})):
            assert (refused.status_code, "is damaged" in refused.text) == (422, True)
        assert ok(http.post("/v1/models/rig/versions/1/withdraw"))["withdrawn"]


def test_a_file_that_a_site_cannot_start_without_is_named(tmp_path):
    run(app, "restore", STORED / "source.zip", "--home", home := tmp_path / "home")
    with Deployment(tmp_path, "faultferry_source") as site:
        for name in ("signing.key", "source.db"):
            (home / name).write_bytes(b"junk" * 999)
            assert site.start("serve").wait() == 1
            assert f"Error: {home / name} is damaged" in site.log
