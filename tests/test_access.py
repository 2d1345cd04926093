import re
import stat

import pytest

from faultferry.service.invitation import Invitation

HEALTH_CHECKS = {"/healthz", "/readyz"}


def routes(site):
    paths = site.http_with(None).get("/openapi.json").json()["paths"]
    return [(method, path) for path in paths.keys() - HEALTH_CHECKS for method in paths[path]]


def statuses(site, token):
    with site.http_with(token) as http:
        return {
            (method, path): http.request(method, re.sub(r"{\w+}", "1", path)).status_code
            for method, path in routes(site)
        }


def test_every_route_but_health_and_docs_needs_this_sites_token(source, target):
    for site, other in [(source, target), (target, source)]:
        for token in (None, "guess", other.token):
            assert set(statuses(site, token).values()) == {401}
        assert {site.http_with(None).get(path).status_code for path in (*HEALTH_CHECKS, "/docs")} == {200}


def test_a_partner_can_only_read_models(source, published, name):
    token = Invitation.decode(source.client.invite(name, [published]).invitation).token
    for (method, path), status in statuses(source, token).items():
        assert (status != 403) == (method == "get" and path.startswith("/v1/models")), (method, path)


def test_the_docs_load_nothing_from_elsewhere(source):
    anyone = source.http_with(None)
    links = re.findall(r'(?:src|href)="([^"]+)"', anyone.get("/docs").text)
    assert links
    assert all(link.startswith("/") and anyone.get(link).is_success for link in links)


@pytest.mark.usefixtures("pulled")
def test_tokens_are_stored_hashed_and_files_are_private(source, target, name):
    partner = Invitation.decode(source.client.invite(name, ["rig"]).invitation).token
    for site in (source, target):
        files = [path for path in site.home.rglob("*") if path.is_file()]
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
        holders = [
            path.name for path in files for token in (site.token, partner) if token.encode() in path.read_bytes()
        ]
        assert holders == ["admin.token"]
