import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from faultferry.errors import SiteError
from faultferry.models.file import ModelFile
from faultferry.recordings.reading import find_files
from faultferry.service.invitation import Invitation
from faultferry.service.schemas import AdaptationRequest
from support import READING, adapt

KEY = Ed25519PrivateKey.generate()


@pytest.fixture
def mock_source(target, name):
    """A source that answers every request with `server.content`, and notes what it was sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, dict(self.headers)))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(server.content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        key = KEY.public_key().public_bytes_raw().hex()
        invitation = Invitation(url=f"http://127.0.0.1:{server.server_port}", token="secret", public_key=key)
        target.client.add_source(name, invitation.encode())
        yield server
        server.shutdown()


def version(model, name, number=1):
    return ModelFile.of(model.manifest.model_copy(update={"name": name, "version": number}), model.to_file().tensors)


def test_the_source_is_sent_only_the_token_and_what_is_asked_for(target, mock_source, model, name, folders):
    mock_source.content = version(model, name).signed(KEY).to_bytes()
    assert target.client.pull(name, name, 1).size == len(mock_source.content)
    target.client.create_asset(name, name)
    target.client.upload(name, find_files(folders / "field"), READING)
    target.client.wait(target.client.adapt(AdaptationRequest(asset=name)).id)
    target.client.diagnose(name, find_files(folders / "field" / "jam"), READING)
    ((path, headers),) = mock_source.requests
    assert (path, headers["Authorization"]) == (f"/v1/models/{name}/versions/1/weights", "Bearer secret")
    assert set(headers) == {"Authorization", "Host", "Accept", "Accept-Encoding", "Connection", "User-Agent"}


def retuned(file):
    return replace(file, tensors={**file.tensors, "classifier.bias": file.tensors["classifier.bias"] + 1})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda model, name: version(model, name).to_bytes(), "not signed"),
        (lambda model, name: version(model, name).signed(Ed25519PrivateKey.generate()).to_bytes(), "not signed"),
        (lambda model, name: retuned(version(model, name).signed(KEY)).to_bytes(), "not signed"),
        (lambda model, name: version(model, name).signed(KEY).to_bytes()[:-1] + b"?", "digest"),
        (lambda model, name: version(model, name, 2).signed(KEY).to_bytes(), "is version 2"),
        (lambda model, name: version(model, "other").signed(KEY).to_bytes(), 'of "other"'),
    ],
)
def test_a_wrong_file_is_refused_and_not_stored(target, mock_source, model, name, content, message):
    mock_source.content, before = content(model, name), target.stored_files()
    with pytest.raises(SiteError, match=message):
        target.client.pull(name, name, 1)
    assert target.stored_files() == before
    assert name not in [pulled.name for pulled in target.client.models()]


def test_a_redirect_is_not_followed(target, mock_source, name):
    mock_source.status, mock_source.content = 302, b""
    with pytest.raises(SiteError, match="did not answer as a FaultFerry source"):
        target.client.pull(name, name, 1)
    assert len(mock_source.requests) == 1


def test_a_cut_invitation_is_explained(target, source, published, name):
    invitation = source.client.invite(name, [published]).invitation
    with pytest.raises(SiteError, match="not a whole invitation"):
        target.client.add_source(name, invitation[:-12])
    assert target.client.add_source(name, f"{invitation[:70]}\r\n{invitation[70:]}\n").url == source.url
    assert Invitation.decode(invitation).token not in target.http.get("/v1/sources").text


def test_labels_count_only_as_anchors(target, asset, folders):
    files = find_files(folders / "field")
    target.client.upload(asset, files, READING)
    target.client.upload(asset, [], READING, anchors=files[:2])
    assert adapt(target, asset).report.anchors == 2
    with pytest.raises(SiteError, match='label "rust"'):
        target.client.upload(asset, [], READING, anchors=[replace(files[5], label="rust")])


@pytest.mark.parametrize("route", ["recordings", "diagnose"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n" + "1,2\n" * 300, 'has no channel "voltage"'),
        ("voltage,current,position_error,vibration\n" + "1,2,3,4\n" * 9, "is shorter than a window"),
    ],
)
def test_a_recording_that_does_not_suit_the_model_is_a_422(target, asset, route, text, message):
    response = target.http.post(f"/v1/assets/{asset}/{route}", files={"files": ("x.csv", text)}, data={"rate": 500})
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert f"x.csv {message}" in response.json()["detail"]
    assert target.client.recordings(asset) == []


def test_an_asset_with_no_recordings_cannot_adapt(target, asset):
    with pytest.raises(SiteError, match="Upload some first"):
        target.client.adapt(AdaptationRequest(asset=asset))
