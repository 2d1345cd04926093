import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.containers import BASE, CLUSTER, ROOT, Project, configuration

SITES = ("source", "target")


@pytest.fixture(params=[BASE, CLUSTER], ids=["base", "cluster"])
def project(request):
    return configuration(request.param)


def site_of(name):
    return name.split("-")[0]


def mounts(project):
    return [(name, mount) for name, service in project["services"].items() for mount in service["volumes"]]


def test_one_image_is_built_and_never_pulled(project):
    own = [service for name, service in project["services"].items() if not name.endswith("-database")]
    assert len({service["image"] for service in own}) == 1
    (builder,) = (service for service in own if "build" in service)
    assert Path(builder["build"]["context"], builder["build"]["dockerfile"]).is_file()
    assert all(service["pull_policy"] == ("build" if service is builder else "never") for service in own)


def test_no_container_is_root(project):
    dockerfile = (ROOT / "deploy" / "Dockerfile").read_text()
    users = {project["services"]["source"]["image"]: re.findall(r"^USER (\S+)", dockerfile, re.MULTILINE)[-1]}
    for service in project["services"].values():
        assert service.get("user", users.get(service["image"], "root")).split(":")[0] not in ("root", "0")
        assert service["cap_drop"] == ["ALL"]
        assert not service.keys() & {"privileged", "cap_add"}


def test_the_image_gives_its_user_each_folder_that_a_volume_covers(project):
    owned = " ".join(re.findall(r"--owner faultferry .*", (ROOT / "deploy" / "Dockerfile").read_text())).split()
    assert {mount["target"] for name, mount in mounts(project) if not name.endswith("-database")} <= set(owned)


def test_what_stays_up_has_a_health_check_that_others_wait_for(project):
    services = project["services"]
    assert set(SITES) <= services["demo"]["depends_on"].keys()
    for name, service in services.items():
        ends = name == "demo" or name.endswith("-password")
        assert ("healthcheck" in service, service.get("restart")) == (
            (False, None) if ends else (True, "unless-stopped")
        )
        for other, need in service.get("depends_on", {}).items():
            awaited = "service_healthy" if "healthcheck" in services[other] else "service_completed_successfully"
            assert need["condition"] == awaited


def test_a_site_has_its_volumes_to_itself_but_for_the_demo_reading_the_hand_over(project):
    assert {mount["type"] for _, mount in mounts(project)} == {"volume"}
    foreign = {
        (name, mount["source"], mount.get("read_only"))
        for name, mount in mounts(project)
        if site_of(name) != site_of(mount["source"])
    }
    assert foreign == {("demo", f"{site}-hand-over", True) for site in SITES}
    for site in SITES:
        service = project["services"][site]
        volumes = {mount["target"]: mount["source"] for mount in service["volumes"]}
        assert volumes[service["environment"]["FAULTFERRY_HOME"]] == site
        assert volumes[service["environment"]["FAULTFERRY_HAND_OVER"]] == f"{site}-hand-over"


def test_one_link_joins_the_sites_and_carries_tls(project):
    services = project["services"]
    members = {
        network: {name for name, service in services.items() if network in service.get("networks", {})}
        for network in project["networks"]
    }
    assert members.pop("link") == {*SITES, "demo"}
    assert {network: set(map(site_of, names)) for network, names in members.items()} == {s: {s} for s in SITES}
    assert project["networks"]["link"]["internal"]
    assert {service.get("network_mode") for service in services.values()} <= {None, "none"}
    for site in SITES:
        environment = services[site]["environment"]
        host = {"source": "source", "target": "localhost"}[site]  # as partners reach one, and browsers the other
        assert environment["FAULTFERRY_PUBLIC_URL"] == f"https://{host}:{environment['FAULTFERRY_PORT']}"
        assert f"https://{site}:{environment['FAULTFERRY_PORT']}" in services["demo"]["command"]
        assert "FAULTFERRY_BEHIND_PROXY" not in environment


def test_only_the_sites_publish_a_port_and_only_on_loopback(project):
    services = project["services"]
    published = [(name, p["host_ip"], p["target"]) for name in services for p in services[name].get("ports", [])]
    assert sorted(published) == [(s, "127.0.0.1", int(services[s]["environment"]["FAULTFERRY_PORT"])) for s in SITES]


@pytest.mark.parametrize("site", SITES)
def test_the_overlay_gives_a_site_its_own_database_and_workers_that_scale(site):
    services = configuration(CLUSTER)["services"]
    api, worker, database = (services[site + part] for part in ("", "-worker", "-database"))
    url = urlsplit(api["environment"]["FAULTFERRY_DATABASE_URL"])
    assert (url.hostname, url.username, url.password) == (f"{site}-database", "faultferry", None)
    assert database["environment"] == {"POSTGRES_USER": "faultferry", "POSTGRES_PASSWORD_FILE": "/login/password"}
    assert worker["command"] == [f"faultferry-{site}", "worker"]
    assert worker["environment"].keys() == {"FAULTFERRY_HOME", "FAULTFERRY_DATABASE_URL", "PGPASSFILE"}
    assert worker["environment"].items() <= api["environment"].items()
    assert all(mount in api["volumes"] for mount in worker["volumes"])
    assert "container_name" not in worker
    assert configuration(CLUSTER)["volumes"][site] != configuration(BASE)["volumes"][site]


def test_each_database_gets_a_password_of_its_own_once(tmp_path):
    project = Project(CLUSTER, tmp_path)

    def password(site):
        name, folder = f"{site}-password", tmp_path / f"{site}-login"
        assert project.run(name, project.services[name]["command"]).returncode == 0
        assert (folder / "pgpass").stat().st_mode & 0o777 == 0o600  # or libpq ignores it
        assert (folder / "pgpass").read_text() == f"*:*:*:*:{(folder / 'password').read_text()}"
        return (folder / "password").read_text()

    first = password("source")
    assert len(first) == 64
    assert password("target") != first == password("source")


def test_up_runs_the_demo_leaves_the_sites_up_and_can_be_repeated(tmp_path):
    with Project(BASE, tmp_path) as project:
        assert not project.is_healthy("source")
        for _ in range(2):
            assert re.search(r"after adapting +accuracy", project.up()["demo"])
            assert all(project.is_healthy(site) for site in SITES)
        assert len(json.loads(project.run("target", ["faultferry-target", "assets", "--json"]).stdout)) == 4
    for site in SITES:
        assert {path.name for path in (tmp_path / f"{site}-hand-over").iterdir()} == {"admin.token", "site.crt"}
