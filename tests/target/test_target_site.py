import gzip
import json
import pickle
import threading
import unicodedata
from contextlib import ExitStack, closing
from dataclasses import replace
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from faultferry.errors import SiteError
from faultferry.models.file import ModelFile
from faultferry.recordings.reading import find_files
from faultferry.service.invitation import Invitation
from faultferry.service.target_schemas import AdaptationRequest
from faultferry.site.limiters import AT_ONCE
from faultferry_target.cli import app
from support import READING, adapt, run, wait_for

KEY = Ed25519PrivateKey.generate()


@pytest.fixture
def mock_source(target, name):
    """A source that lists nothing, gives `server.content` as any weights, and notes what it was sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, dict(self.headers)))
            server.open.wait()
            self.send_response(server.status)
            self.send_header("Content-Encoding", server.encoding)
            self.send_header("Location", "/elsewhere")
            content = server.content if self.path.endswith("weights") else server.listing
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content[: server.cut_at])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.cut_at = [], 200, None
        server.encoding, server.open = "identity", threading.Event()
        server.open.set()
        server.listing = b'{"items": [], "next_offset": null}'
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        key = KEY.public_key().public_bytes_raw().hex()
        invitation = Invitation(url=f"http://127.0.0.1:{server.server_port}", token="secret", public_key=key)
        target.client.add_source(name, invitation.encode())
        yield server
        server.open.set()
        server.shutdown()


def version(model, name, number=1, **changes):
    manifest = model.manifest.model_copy(update={"name": name, "version": number, **changes})
    return ModelFile.of(manifest, model.to_file().tensors)


def test_the_source_is_sent_only_the_token_and_what_is_asked_for(target, mock_source, model, name, folders):
    mock_source.content = version(model, name).signed(KEY).to_bytes()
    assert target.client.pull(name, name, 1).size == len(mock_source.content)
    target.client.create_asset(name, name)
    target.client.upload(name, find_files(folders / "field"), READING)
    target.client.wait(target.client.adapt(AdaptationRequest(asset=name)).id)
    target.client.diagnose(name, find_files(folders / "field" / "jam"), READING)
    assert [path for path, _ in mock_source.requests] == [
        "/v1/models?offset=0&limit=50",
        f"/v1/models/{name}/versions/1/weights",
    ]
    for _, headers in mock_source.requests:
        assert headers["Authorization"] == "Bearer secret"
        assert set(headers) == {"Authorization", "Host", "Accept", "Accept-Encoding", "Connection", "User-Agent"}


def with_classes(model, name, ending):
    classes = tuple(each + ending for each in model.manifest.classes)
    return version(model, name, classes=classes, healthy=model.manifest.healthy + ending).signed(KEY)


def retuned(file):
    return replace(file, tensors={name: tensor + 1 for name, tensor in file.tensors.items()})


ABSURD = {"window": 65_536, "channels": tuple(map(str, range(64))), "classes": ("healthy", *map(str, range(63)))}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda model, name: version(model, name).to_bytes(), "not signed"),
        (lambda model, name: version(model, name).signed(Ed25519PrivateKey.generate()).to_bytes(), "not signed"),
        (lambda model, name: retuned(version(model, name).signed(KEY)).to_bytes(), "not signed"),
        (
            lambda model, name: replace(
                version(model, name, rate=9), signature=version(model, name).signed(KEY).signature
            ).to_bytes(),
            "not signed",
        ),
        (lambda model, name: version(model, name).signed(KEY).to_bytes()[:-1] + b"\xff", "digest"),
        (lambda model, name: pickle.dumps(model.to_file().tensors), "another kind"),
        (lambda model, name: version(model, name, **ABSURD).signed(KEY).to_bytes(), "far larger network"),
        (lambda model, name: version(model, name, channels=("a",)).signed(KEY).to_bytes(), "do not fit"),
        (lambda model, name: with_classes(model, name, "x" * 5000).to_bytes(), "name of over 200 characters"),
        (lambda model, name: with_classes(model, name, "x" * 2**20).to_bytes(), "header is over the limit"),
    ],
)
def test_a_wrong_file_is_neither_pulled_nor_imported(target, mock_source, model, name, tmp_path, content, message):
    mock_source.content, before = content(model, name), target.stored_files()
    (tmp_path / "carried").write_bytes(mock_source.content)
    with pytest.raises(SiteError, match=message):
        target.client.pull(name, name, 1)
    with pytest.raises(SiteError, match=message):
        target.client.import_model(name, tmp_path / "carried")
    assert target.stored_files() == before
    assert name not in [pulled.name for pulled in target.client.models()]


def test_another_version_than_was_asked_for_is_refused(target, mock_source, model, name):
    for file, message in [(version(model, name, 2), "is version 2"), (version(model, "other"), 'of "other"')]:
        mock_source.content = file.signed(KEY).to_bytes()
        with pytest.raises(SiteError, match=message):
            target.client.pull(name, name, 1)
    assert name not in [pulled.source for pulled in target.client.models()]


def test_an_interrupted_download_leaves_nothing_and_can_be_repeated(target, mock_source, model, name):
    file, before = version(model, name).signed(KEY), target.stored_files()
    mock_source.content, mock_source.cut_at = file.to_bytes(), 5000
    with pytest.raises(SiteError, match="did not answer"):
        target.client.pull(name, name, 1)
    assert target.stored_files() == before
    mock_source.cut_at = None
    assert target.client.pull(name, name, 1).digest == file.digest


def test_a_list_that_never_ends_is_given_up(target, mock_source, source, published, name):
    page = {"items": [source.client.model(published, 1).model_dump(mode="json")], "next_offset": 1}
    mock_source.listing = json.dumps(page).encode()
    with pytest.raises(SiteError, match="does not end"):
        target.client.offered(name)


@pytest.mark.parametrize("status", [200, 404])
def test_an_answer_is_never_unpacked_and_has_a_limit(target, mock_source, name, memory_cap, status):
    mock_source.status, mock_source.encoding = status, "gzip, gzip"
    mock_source.listing = gzip.compress(gzip.compress(b" " * 2**20) * 400)
    with pytest.raises(SiteError, match="did not answer as a FaultFerry source"):
        target.client.offered(name)
    mock_source.listing, mock_source.encoding = b'{"items": [' + b"{}," * 170_000 + b"{}]}", "identity"
    with pytest.raises(SiteError, match="did not answer as a FaultFerry source"):
        target.client.offered(name)
    mock_source.listing *= 2
    with pytest.raises(SiteError, match="over the limit of 512 KiB"):
        target.client.offered(name)


def test_a_sources_refusal_is_passed_on_short_and_clean(target, mock_source, name):
    problem = {"title": "Gone", "status": 404, "detail": "\x1b[2J\x9b2J" + "x" * 100_000}
    mock_source.status, mock_source.listing = 404, json.dumps(problem).encode()
    printed = run(app, "offered", name, "--home", target.home, status=1).stderr
    assert printed.endswith(f'Error: Source "{name}": ?[2J?2J{"x" * 993}\n')


def test_a_slow_source_holds_up_only_the_requests_that_need_it(target, mock_source, model, pulled, name, folders):
    mock_source.content, count = version(model, name).signed(KEY).to_bytes(), 45  # over the threads that all share
    target.client.create_asset(name, pulled.name, pulled.source)
    mock_source.open.clear()
    with ExitStack() as stack:
        waiting = [
            stack.enter_context(closing(HTTPConnection(target.url.removeprefix("http://")))) for _ in range(count)
        ]
        headers = {"Authorization": f"Bearer {target.token}", "Content-Type": "application/json"}
        for each in waiting:
            each.request("POST", "/v1/models/pull", json.dumps({"source": name, "name": name, "version": 1}), headers)
        wait_for(lambda: len(mock_source.requests) >= AT_ONCE)
        assert target.http.get("/readyz", timeout=20).is_success
        assert target.client.diagnose(name, find_files(folders / "lab" / "jam"), READING).diagnoses
        assert target.client.pull(pulled.source, pulled.name).digest == pulled.digest
        assert len(mock_source.requests) == AT_ONCE
        mock_source.open.set()
        assert [each.getresponse().status for each in waiting] == [201] * count


def test_a_pulled_models_names_never_steer_a_terminal(target, mock_source, model, name, folders, tmp_path):
    def printed(*command):
        return run(app, *command, "--home", target.home).output

    ending = "\x1b]0;owned\x07\x9b2J\u202e\r\nVerdict: forged"
    mock_source.content = with_classes(model, name, ending).to_bytes()
    target.client.pull(name, name, 1)
    target.client.create_asset(name, name)
    target.client.upload(name, find_files(folders / "field"), READING)
    adapt(target, name)
    diagnose = ("diagnose", name, folders / "field" / "jam", "--rate", READING.rate)
    commands = [("report", name, 2), diagnose, ("diagnoses", name), ("assets",)]
    outputs = [printed(*command, *more) for command in commands for more in ([], ["--json"])]
    printed("diagnoses", name, "-o", tmp_path / "out.csv")
    for output in (*outputs, (tmp_path / "out.csv").read_text()):
        assert "owned" in output
        assert {char for char in output if unicodedata.category(char) in ("Cc", "Cf")} == {"\n"}
        assert "\nVerdict: forged" not in output
    assert json.loads(outputs[3])[0]["label"] == f"jam{ending}", "a program gets the name as it is"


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
