"""Only the published file crosses between the sites, and nothing goes anywhere else."""

import os
import select
import socket
import socketserver
import threading

import numpy as np
import pytest

from faultferry.cli.local_sites import local_site
from faultferry.cli.story import DemoData, tell_story
from faultferry.errors import SiteError
from faultferry.options import TrainOptions
from faultferry.recordings.reading import find_files
from faultferry.service.schemas import Page
from faultferry.service.source_schemas import ModelVersion
from faultferry_source.cli import app as source_app
from faultferry_target.cli import app as target_app
from support import READING, Site, adapt, rerouted, run

MARKERS = {"lab": np.float32(1.2345678), "field": np.float32(2.3456788)}
# Python imports this at start-up, in a site and in its worker.
NO_NETWORK = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        with open({log!r}, "a") as log:
            print(event, [each for each in arguments if isinstance(each, str | tuple)][0], file=log)
        raise OSError("the network is down")

sys.addaudithook(refuse)
"""


@pytest.fixture
def proxy(source):
    """Passes connections on to the source site, and keeps the bytes of each direction."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", int(source.url.rpartition(":")[2]))) as upstream:
                ends = {self.request: (upstream, server.sent), upstream: (self.request, server.received)}
                while chunk := (ready := select.select(ends, [], [])[0][0]).recv(2**16):
                    other, kept = ends[ready]
                    kept += chunk
                    other.sendall(chunk)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.sent, server.received = bytearray(), bytearray()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def marked(recordings, marker, folder):
    for number, recording in enumerate(recordings):
        samples = recording.samples.copy()
        samples[::50] = marker
        (folder / recording.label).mkdir(parents=True, exist_ok=True)
        path = folder / recording.label / f"confidential-{number}.csv"
        np.savetxt(path, samples, "%.8g", ",", header=",".join(recording.channels), comments="")
    return find_files(folder)


def test_a_proxy_between_the_sites_sees_the_published_file_and_no_marker(
    source, target, proxy, lab, field, tmp_path, monkeypatch
):
    def invite_through_proxy(name, models, invite=source.client.invite):
        partner = invite(name, models)
        names.append(name)
        partner.invitation = rerouted(partner.invitation, url=f"http://127.0.0.1:{proxy.server_address[1]}")
        return partner

    names = []
    monkeypatch.setattr(source.client, "invite", invite_through_proxy)
    owned, operated = marked(lab, MARKERS["lab"], tmp_path / "lab"), marked(field, MARKERS["field"], tmp_path / "field")
    tell_story(
        source.client, target.client, DemoData("", "", owned, operated, operated, READING), TrainOptions(), "test data"
    )

    crossed = bytes(proxy.sent + proxy.received)
    assert b"confidential" not in crossed
    for site, marker in zip((source, target), MARKERS.values(), strict=True):
        assert any(marker.tobytes() in samples for samples in site.stored_samples())
        for form in (marker.tobytes(), np.float64(marker).tobytes(), str(marker)[:8].encode()):
            assert form not in crossed
    requests = bytes(proxy.sent).removesuffix(b"\r\n\r\n").split(b"\r\n\r\n")
    assert [each.split()[:2] for each in requests] == [
        [b"GET", b"/v1/models?offset=0&limit=50"],
        [b"GET", f"/v1/models/{names[0]}/versions/1/weights".encode()],
    ]
    _, offer, weights = (each.partition(b"\r\n\r\n")[2] for each in bytes(proxy.received).split(b"HTTP/1.1 200 OK"))
    assert weights == source.client.weights(names[0], 1)
    assert Page[ModelVersion].model_validate_json(offer, extra="forbid").items == [source.client.model(names[0], 1)]


@pytest.mark.deployment
def test_a_target_with_no_network_imports_adapts_and_diagnoses(source, published, folders, name, tmp_path, monkeypatch):
    carried, attempts = tmp_path / "rig.safetensors", tmp_path / "attempts"
    run(source_app, "download", published, 1, "-o", carried, "--home", source.home)
    (tmp_path / "sitecustomize.py").write_text(NO_NETWORK.format(log=str(attempts)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with local_site("target", tmp_path / "home") as local:
        target, files = Site(local), find_files(folders / "field")
        target.client.add_source("maker", source.client.invite(name, [published]).invitation)
        run(target_app, "import", "maker", carried, "--home", target.home)
        target.client.create_asset("pump", published)
        target.client.upload("pump", files, READING)
        target.client.activate("pump", adapt(target, "pump").number)
        assert len(target.client.diagnose("pump", files, READING).diagnoses) == len(files)
        assert not attempts.exists()
        with pytest.raises(SiteError, match="network is down"):
            target.client.offered("maker")
        assert attempts.read_text() == "socket.getaddrinfo 127.0.0.1\n"
