"""A full disk, and servers that go away."""

import re
import resource
import sqlite3
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from faultferry.errors import FaultFerryError
from faultferry.site.operations.starting import starting
from faultferry.site.settings import Places
from faultferry.site.store.reserve import RESERVE_FILE, RESERVE_MIB
from support import wait_for
from support.deployment import Deployment, job_when, listed, ok, submit, times_stored, upload, workers_of
from support.states import SITES


def test_a_full_disk_stores_nothing_and_the_site_recovers(tmp_path):
    with Deployment(tmp_path, log_level="warning") as site:
        process, http = site.serve()
        ok(http.post("/v1/datasets", json={"name": "rig"}))
        job = submit(http, gate=tmp_path / "gate")
        job_when(http, job, "running")

        def limit_files_to(size):
            for each in (process, *workers_of(process)):
                resource.prlimit(each.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        limit_files_to(50_000)  # the database's log is longer than that already
        # The disk fills as the body is spooled, as a file is read, and as the rows are committed.
        for lengths in ([1_000_000], [100, 100_000], [100, 200]):
            response = upload(http, "rig", *lengths)
            assert (response.status_code, "disk is full" in response.json()["detail"]) == (507, True)
        assert http.get("/readyz").status_code == 503
        (tmp_path / "gate").touch()
        wait_for(lambda: "The job waits" in site.log)
        assert listed(http, "/v1/datasets/rig/recordings") == []
        assert [
            path for folder in ("recordings", ".uploads-in-progress") for path in (tmp_path / "home" / folder).iterdir()
        ] == []

        limit_files_to(resource.RLIM_INFINITY)
        assert len(ok(upload(http, "rig", 100, 1_000_000))["added"]) == 2
        job_when(http, job, "succeeded")
        assert times_stored(http) == 1


@pytest.fixture
def small_disk(tmp_path):
    """32 MiB at tmp_path/home, for the commands that start with the launcher. Gives that, and the way in from here."""
    (home := tmp_path / "home").mkdir()
    script = 'unshare --map-root-user --mount sh -c \'mount -t tmpfs -o size=32m none "$0" && echo $$ && cat\' "$0"'
    with subprocess.Popen(["sh", "-c", script, home], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not (pid := holder.stdout.readline().decode().strip()):
            pytest.skip("this system does not let a user mount a disk of their own")
        yield (
            ["nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials"],
            Path(f"/proc/{pid}/root{home}"),
        )


def test_on_a_full_disk_a_site_is_not_ready_but_starts_and_deletes(tmp_path, small_disk):
    launcher, home = small_disk

    def fill_the_disk():
        with suppress(OSError), (home / "other").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**20))

    with Deployment(tmp_path, "faultferry_source", launcher, secrets=tmp_path / "secrets", workers=0) as site:
        process, http = site.serve()
        for name in ("rig", "spare"):
            ok(http.post("/v1/datasets", json={"name": name}))
        ok(http.post("/v1/tokens", json={"name": "viewer", "role": "read-only"}))
        first, second, third = ok(upload(http, "rig", 100, 200, 1_000_000))["added"]
        for path in (f"datasets/rig/recordings/{first['id']}", "tokens/viewer", "datasets/spare"):
            fill_the_disk()
            refusals = [http.get("/readyz"), http.post("/v1/datasets", json={"name": "more"})]
            assert [(each.status_code, "disk is full" in each.text) for each in refusals] == [(503, True), (507, True)]
            ok(http.delete(f"/v1/{path}"))

        process.kill()
        process.wait()
        fill_the_disk()
        http = site.connect(site.start("serve"), wait=False)
        token = http.headers["Authorization"].split()[1]
        page = http.post("/console/sign-in", data={"token": token}, follow_redirects=True)
        form = {"csrf": re.search(r'name="csrf" value="(\w+)"', page.text)[1]}
        for each in (second, third):
            fill_the_disk()
            removed = http.post(
                f"/console/datasets/rig/recordings/{each['id']}/remove", data=form, follow_redirects=True
            )
            assert removed.status_code == 200
        assert (listed(http, "/v1/datasets/rig/recordings"), http.get("/readyz").status_code) == ([], 200)
        assert (home / RESERVE_FILE).stat().st_size == RESERVE_MIB * 2**20


def test_a_site_waits_out_its_database_and_its_storage(tmp_path, postgres):
    files = tmp_path / "files"
    with Deployment(tmp_path, database_url=postgres.new_database(), storage_url=files) as site:
        _, http = site.serve()
        ok(http.post("/v1/datasets", json={"name": "rig"}))
        job = submit(http, gate=tmp_path / "gate")
        job_when(http, job, "running")

        postgres.stop()
        try:
            answers = [http.get("/readyz"), http.get("/v1/jobs"), upload(http, "rig", 100), http.get("/healthz")]
            assert [each.status_code for each in answers] == [503, 503, 503, 200]
            assert "database is unreachable" in answers[1].json()["detail"]
            assert site.start("worker").wait() == 1
            files.rename(tmp_path / "unmounted")
        finally:
            postgres.start()
        (tmp_path / "gate").touch()
        answers = [http.get("/readyz"), upload(http, "rig", 100)]
        assert [(each.status_code, "storage" in each.text) for each in answers] == [(503, True)] * 2
        wait_for(lambda: "The job waits: The site's storage" in site.log)
        assert (listed(http, "/v1/datasets/rig/recordings"), files.exists()) == ([], False)

        (tmp_path / "unmounted").rename(files)
        assert len(ok(upload(http, "rig", 100))["added"]) == 1
        job_when(http, job, "succeeded")
        job_when(http, submit(http), "succeeded")
        assert times_stored(http) == 2
        assert "Connection refused" in site.log
        assert postgres.password not in site.log


def test_an_old_sqlite_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with (
        pytest.raises(FaultFerryError, match=r"needs 3\.35 or newer"),
        starting(SITES["source"], Places(home=tmp_path)),
    ):
        pass
