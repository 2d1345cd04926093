"""Several API processes on PostgreSQL and S3."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from s3fs import S3FileSystem

from faultferry.errors import SiteError
from faultferry.site.store.storage import Storage
from faultferry_source.cli import app
from support import run
from support.deployment import Deployment, job_when, listed, ok, submit, upload
from support.servers import free_ports


@pytest.fixture(scope="module")
def places(tmp_path_factory, postgres, s3):
    secrets = tmp_path_factory.mktemp("secrets")
    return {"database_url": postgres.new_database(), "storage_url": s3.new_prefix(), "secrets": secrets}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, places):
    """With a client of each of its two API processes, which started at the same moment on an empty database."""
    with Deployment(tmp_path_factory.mktemp("cluster"), **places) as site:
        started = [site.start("serve", home=site.folder / name, workers=n) for n, name in enumerate(("one", "two"))]
        yield site, *map(site.connect, started)


def test_the_processes_are_one_site(cluster, places, name):
    site, one, two = cluster
    assert one.headers["Authorization"] == two.headers["Authorization"]
    assert {path.name for path in places["secrets"].iterdir()} == {"admin.token", "signing.key", "site.id"}
    ok(one.post("/v1/datasets", json={"name": name}))
    with ThreadPoolExecutor() as pool:
        uploads = list(pool.map(lambda http: ok(upload(http, name, 100, 300_000)), [one, two] * 2))
    assert sorted(len(each["added"]) for each in uploads) == [0, 0, 0, 2]
    samples = site.state().recordings
    assert sorted(len(samples.get(digest)) for digest in samples.written_at()) == [400, 1_200_000]
    job_when(two, submit(one), "succeeded")
    ok(two.delete(f"/v1/datasets/{name}"))
    assert (listed(one, "/v1/datasets"), samples.written_at()) == ([], {})


def test_what_postgresql_cannot_store_is_the_requests_fault(cluster, name):
    site, http, _ = cluster
    ok(http.post("/v1/datasets", json={"name": name}))
    files = {"files": ("a.csv", "x\n" + "".join(f"{n % 7}\n" for n in range(99)))}
    response = http.post(f"/v1/datasets/{name}/recordings", files=files, data={"rate": 1, "label": "a\0b"})
    assert (response.status_code, "NUL" in response.text) == (422, True)
    assert [http.get(f"/v1/{path}/a%00b").status_code for path in ("datasets", "jobs")] == [422, 422]
    assert site.state().recordings.written_at() == {}
    ok(http.delete(f"/v1/datasets/{name}"))


def test_another_sites_places_are_refused(cluster, places, postgres, tmp_path):
    fresh = {name: tmp_path / name for name in ("storage_url", "secrets")}
    cases = {
        "a source site's database": ("faultferry_target", places | fresh),
        "belongs to another site (source": ("faultferry_target", places | {"database_url": postgres.new_database()}),
        "Give the --storage-url": ("toy_site", places | {"storage_url": fresh["storage_url"]}),
        "Give the --secrets": ("toy_site", places | {"secrets": fresh["secrets"]}),
    }
    for number, (error, (module, settings)) in enumerate(cases.items()):
        with Deployment(tmp_path / str(number), module, **settings) as wrong:
            assert (wrong.start("serve").wait(), error in wrong.log) == (1, True), wrong.log
    assert cluster[1].get("/readyz").is_success


def test_an_unreachable_s3_server_is_an_outage(s3, monkeypatch):
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_ports(1)[0]}")
    monkeypatch.setattr(S3FileSystem, "cachable", False)  # or the client of the real server would be reused
    storage = Storage(s3.new_prefix())
    for call in (lambda: "a" in storage, lambda: storage.get("a"), lambda: storage.put("a", b"a"), storage.written_at):
        with pytest.raises(SiteError, match="storage is unreachable"):
            call()


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--database-url", "postgresql://me:hun@ter2@127.0.0.1/site"),
        ("--database-url", "postgresql://me:hun/ter2@127.0.0.1/site"),
        ("--database-url", "mysql://me:hunter2@127.0.0.1/site"),
        ("--storage-url", "s3://me:hunter2@bucket"),
        ("--storage-url", "ftp://me:hunter2@127.0.0.1"),
    ],
)
def test_an_unsound_url_is_explained_and_not_quoted(option, value, tmp_path):
    error = run(app, "worker", option, value, "--home", tmp_path, status=1).stderr
    assert "give " in error
    assert "ter2" not in error
