"""How a client reaches a site: through proxies, and within a deadline."""

import os
import socketserver
import threading
import time
from contextlib import closing, contextmanager, suppress

import anyio
import httpx
import pytest

from faultferry.errors import SiteError
from faultferry.service.deadline import Deadline
from faultferry.service.proxies import proxy_for
from faultferry.service.source_client import SourceClient
from faultferry.site import limiters
from faultferry.site.operations.certificates import server_tls
from faultferry.site.settings import Settings

OK = b"HTTP/1.1 200 OK\r\n"
NO_MODELS = OK + b'\r\n{"items": [], "next_offset": null}'


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return server_tls(Settings(), tmp_path_factory.mktemp("tls"))


@contextmanager
def serving(answer):
    """Gives the address of a server that calls `answer` with each connection."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                answer(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("start", "drop"),
    [
        pytest.param(OK + b"Slow: ", b"x", id="a header"),
        pytest.param(b"", b"HTTP/1.1 102 Processing\r\n\r\n", id="interim answers"),
        pytest.param(OK + b"Content-Length: 999999\r\n\r\n", b"x", id="a file"),
        pytest.param(OK + b"\r\n", b"x", id="a file of unstated length"),
        pytest.param(b"HTTP/1.1 404 Not Found\r\nContent-Length: 999999\r\n\r\n", b" ", id="a refusal"),
    ],
)
def test_an_answer_that_trickles_is_given_up(tls, start, drop):
    def trickle(plain):
        with tls[0].wrap_socket(plain, server_side=True) as connection:
            connection.sendall(start)
            while True:
                connection.sendall(drop)
                time.sleep(0.01)

    with (
        serving(trickle) as address,
        closing(Deadline(0.15)) as deadline,
        SourceClient(f"https://{address}", "token", certificate=tls[1], deadline=deadline) as client,
        pytest.raises(SiteError, match="did not finish its answer within"),
    ):
        client.weights("rig", 1)


def test_a_request_that_waits_too_long_for_its_turn_is_refused_and_those_at_work_finish(monkeypatch):
    monkeypatch.setattr(limiters, "WAIT_SECONDS", 0.1)
    gate, ends = threading.Event(), []

    async def request():
        try:
            ends.append(await limiters.run_limited("tests", gate.wait))
        except SiteError as error:
            ends.append(error.status)
            gate.set()

    async def one_too_many():
        async with anyio.create_task_group() as requests:
            for _ in range(limiters.AT_ONCE + 1):
                requests.start_soon(request)

    anyio.run(one_too_many)
    assert ends == [503] + [True] * limiters.AT_ONCE


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("[::1], [2001:db8::1]", "[2001:db8::1]:8710", "[2001:db8::2]"),
        ("192.0.2.0/25", "192.0.2.7", "192.0.2.200"),
        ("2001:db8::/64,fe80::/10", "[2001:db8::7]", "192.0.2.7"),
        (".lab.invalid", "a.lab.invalid:8710", "alab.invalid"),
        ("lab.invalid:8710", "lab.invalid:8710", "lab.invalid:8720"),
        ("https://lab.invalid", "lab.invalid:8710", "plant.invalid"),
        ("", "[::1]:8710", "lab.invalid"),
    ],
)
def test_no_proxy_takes_names_addresses_and_ranges(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(httpx.URL(f"https://{direct}")) is None
    assert proxy_for(httpx.URL(f"https://{proxied}")).url == "http://127.0.0.1:3128"


@pytest.mark.parametrize(
    ("variable", "scheme", "greetings"),
    [
        ("HTTPS_PROXY", "http", [OK + b"\r\n"]),
        ("ALL_PROXY", "socks5h", [b"\5\0", b"\5\0\0\1" + bytes(6)]),
    ],
)
def test_a_site_is_reached_through_a_proxy(monkeypatch, tls, variable, scheme, greetings):
    """The proxy then answers as the site itself."""
    heard = []

    def answer(plain):
        for greeting in greetings:
            heard.append(plain.recv(4096))
            plain.sendall(greeting)
        with tls[0].wrap_socket(plain, server_side=True) as connection:
            connection.recv(4096)
            connection.sendall(NO_MODELS)

    with serving(answer) as address:
        monkeypatch.setenv(variable, f"{scheme}://{address}")
        monkeypatch.setenv("NO_PROXY", "[::1],fd00::/8")
        with SourceClient("https://lab.invalid", "secret", certificate=tls[1]) as client:
            assert client.models() == []
    assert b"lab.invalid" in heard[-1]
    assert b"secret" not in b"".join(heard)


def test_unsound_surroundings_are_explained(monkeypatch, tmp_path):
    with serving(lambda connection: connection.sendall(connection.recv(4096) + b"no SOCKS")) as address:
        monkeypatch.setenv("ALL_PROXY", f"socks5://{address}")
        with SourceClient("https://lab.invalid", "token") as client, pytest.raises(SiteError, match="did not answer"):
            client.models()
        monkeypatch.setenv("ALL_PROXY", f"socks4://user:secret@{address}")
        with pytest.raises(SiteError, match="ALL_PROXY is not an http, https or socks5 address") as caught:
            SourceClient("https://lab.invalid", "token")
        assert "secret" not in str(caught.value)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(SiteError, match="SSL_CERT_FILE cannot be used"):
        SourceClient("https://lab.invalid", "token")
