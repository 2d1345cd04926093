import re
import stat

import pytest

from faultferry.errors import SiteError
from faultferry.service.invitation import Invitation
from faultferry_target.cli import app
from support import run, wait_for
from support.roles import BOTH, ROLES, WHO_MAY

HEALTH_CHECKS = {"/healthz", "/readyz"}


def statuses(site, token):
    paths = site.http.get("/openapi.json").json()["paths"]
    with site.http_with(token) as http:
        return {
            (method.upper(), path.removeprefix("/v1/")): http.request(method, re.sub(r"{\w+}", "1", path)).status_code
            for path in paths.keys() - HEALTH_CHECKS
            for method in paths[path]
        }


def test_every_route_but_health_and_docs_needs_this_sites_token(source, target):
    for site, other in [(source, target), (target, source)]:
        for token in (None, "guess", other.token):
            assert set(statuses(site, token).values()) == {401}
        assert {site.http_with(None).get(path).status_code for path in (*HEALTH_CHECKS, "/docs")} == {200}


@pytest.mark.parametrize(
    ("kind", "letter"), [*(("source", each) for each in "AORP"), *(("target", each) for each in "AORD")]
)
def test_each_role_may_call_just_the_routes_in_the_table(request, published, name, kind, letter):
    site = request.getfixturevalue(kind)
    if ROLES[letter] == "partner":
        token = Invitation.decode(site.client.invite(name, [published]).invitation).token
    else:
        token = site.client.create_token(name, ROLES[letter]).token
    rows = [line.split() for line in (BOTH + WHO_MAY[kind]).splitlines() if line.strip()]
    allowed = {route: status not in (401, 403) for route, status in statuses(site, token).items()}
    assert allowed == {(method, path): letter in who for method, path, who in rows}


def test_a_token_is_shown_once_and_can_be_revoked(target, name):
    token = run(app, "create-token", name, "--role", "read-only", "--days", 1, "--home", target.home).stdout.strip()
    assert target.http_with(token).get("/v1/assets").is_success
    listed = run(app, "tokens", "--home", target.home).stdout
    assert name in listed
    assert token not in listed + target.http.get("/v1/audit?limit=1000").text
    run(app, "revoke-token", name, "--home", target.home)
    assert target.http_with(token).get("/v1/assets").status_code == 401
    with pytest.raises(SiteError, match="lock you out"):
        target.client.revoke_token("admin")


def test_tokens_and_invitations_expire(source, published, name):
    staff = source.client.create_token(name, "administrator", days=1e-6).token
    partner = Invitation.decode(source.client.invite(f"{name}-2", [published], days=1e-6).invitation).token
    with source.http_with(staff) as first, source.http_with(partner) as second:
        wait_for(lambda: {http.get("/v1/models").status_code for http in (first, second)} == {401})


def test_an_error_does_not_quote_a_malformed_token(target, tmp_path):
    (tmp_path / "token").write_text(f"{target.token}\nand more")
    error = run(app, "assets", "--url", target.url, "--token-file", tmp_path / "token", status=1).stderr
    assert "not a token" in error
    assert target.token not in error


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
