"""A full disk, and servers that go away."""

import resource

from deployment import Deployment, job_when, listed, ok, submit, times_stored, upload, workers_of
from support import wait_for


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
