import socket
import ssl

import httpx
import pytest
import trustme

from faultferry.cli.local_sites import local_site
from faultferry.errors import OptionError, SiteError
from faultferry.recordings.reading import find_files
from faultferry.service.invitation import Invitation
from faultferry.service.source_client import SourceClient
from faultferry.service.source_schemas import TrainingRequest
from faultferry.site.operations.certificates import server_tls
from faultferry.site.settings import Settings
from faultferry_source.cli import app
from support import READING, Site, rerouted, run, wait_for
from support.deployment import Deployment


@pytest.mark.deployment
def test_a_site_is_pinned_by_its_invitation_and_outlives_its_keys(target, folders, name, tmp_path):
    """The second start has lost the signing key, and serves a certificate of the user's."""
    home, shared = tmp_path / "home", tmp_path / "hand-over"
    with (
        local_site("source", home, "--public-url", "https://lab.invalid", "--hand-over", str(shared)) as local,
        (source := Site(local)).client,
    ):
        assert {path.name for path in shared.iterdir()} == {"admin.token", "site.crt"}
        assert "PRIVATE" not in (shared / "site.crt").read_text()
        run(app, "create-dataset", name, "--url", source.url, "--token-file", shared / "admin.token")
        as_curl_would = ssl.create_default_context(cafile=shared / "site.crt")
        assert httpx.get(f"{source.url}/healthz", verify=as_curl_would, trust_env=False).is_success
        with pytest.raises(httpx.TransportError):
            httpx.get(f"{source.url.replace('https', 'http')}/healthz", trust_env=False)
        source.client.upload(name, find_files(folders / "lab")[::3], READING)
        source.client.publish(
            name, source.client.wait(source.client.train(TrainingRequest(dataset=name)).id), override="test data"
        )
        invitation = rerouted(source.client.invite(name, [name]).invitation, url=source.url)
        for certificate in (None, server_tls(Settings(), tmp_path)[1]):
            target.client.add_source(name, rerouted(invitation, certificate=certificate))
            with pytest.raises(SiteError, match="certificate that is not trusted"):
                target.client.pull(name, name)
        target.client.add_source(name, invitation)
        first = target.client.pull(name, name)

    (home / "signing.key").unlink()
    trustme.CA().issue_cert("lab.invalid").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "own.pem")
    with local_site("source", home, "--tls-certificate", str(own)) as local, (source := Site(local)).client:
        source.client.revoke_partner(name)
        invitation = source.client.invite(name, [name]).invitation
        assert Invitation.decode(invitation).certificate is None
        invitation = rerouted(invitation, certificate=(home / "site.crt").read_text())  # no authority knows the test's
        with pytest.raises(SiteError, match="`new_key`"):
            target.client.add_source(name, invitation)
        target.client.add_source(name, invitation, new_key=True)
        assert target.client.pull(name, name).digest == first.digest


def test_a_renewed_certificate_is_served_without_a_restart(tmp_path):
    def served(name):
        with (
            socket.create_connection(("127.0.0.1", port)) as plain,
            trusting.wrap_socket(plain, server_hostname=name) as connection,
        ):
            return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True))

    authority, certificate, key = trustme.CA(), tmp_path / "own.crt", tmp_path / "own.key"
    authority.configure_trust(trusting := ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    names = ("127.0.0.1", "localhost")  # a client sends no name for an address
    first, renewed = authority.issue_cert(*names), authority.issue_cert(*names, key_type=trustme.KeyType.RSA)
    first.cert_chain_pems[0].write_to_path(certificate)
    first.private_key_pem.write_to_path(key)
    with Deployment(tmp_path, tls_certificate=certificate, tls_key=key, workers=0) as site:
        port = site.connect(site.start("serve"), wait=False).base_url.port
        earlier = served("localhost")
        renewed.cert_chain_pems[0].write_to_path(certificate)
        wait_for(lambda: "goes on with its earlier certificate" in site.log, 20)
        assert served("localhost") == earlier
        renewed.private_key_pem.write_to_path(key)
        wait_for(lambda: served("localhost") != earlier, 20)
        assert [served(each) for each in names] == [certificate.read_text()] * 2
        run(app, "datasets", "--home", tmp_path / "home")  # which accepts only the home's site.crt


def test_off_loopback_only_a_stated_proxy_turns_tls_off():
    for host in ("0.0.0.0", "::", "192.0.2.1", "localhost.example"):
        assert Settings(host=host).serves_tls
        assert not Settings(host=host, behind_proxy=True, public_url="https://lab.invalid").serves_tls
    assert not Settings().serves_tls


def test_unsound_settings_are_explained(tmp_path):
    with pytest.raises(ValueError, match="proxy's https address"):
        Settings(behind_proxy=True)
    with pytest.raises(ValueError, match="must start with https"):
        Settings(public_url="http://lab.invalid")
    with pytest.raises(OptionError, match=r"absent\.pem and its key cannot be used"):
        server_tls(Settings(tls_certificate=tmp_path / "absent.pem"), tmp_path)


def test_no_token_goes_in_clear_off_loopback(source, target, published, name):
    for url in ("http://192.0.2.1", "http://127.0.0.1.invalid", "http://localhost@lab.invalid"):
        with pytest.raises(SiteError, match="in clear"):
            SourceClient(url, "token")
    with pytest.raises(SiteError, match="in clear"):
        target.client.add_source(
            name, rerouted(source.client.invite(name, [published]).invitation, url="http://lab.invalid")
        )
