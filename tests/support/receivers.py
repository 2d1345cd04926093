"""A webhook's receiver and an SMTP server on loopback, for the tests and the benchmarks."""

import email
import email.policy
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import standardwebhooks
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from support.servers import free_ports


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict[str, str]  # by their names in lower case
    body: bytes
    at: float  # time.time()

    @property
    def id(self):
        return self.headers["webhook-id"]

    @property
    def data(self):
        return json.loads(self.body)["data"]

    def verified(self, secret):
        return standardwebhooks.Webhook(secret).verify(self.body, self.headers)


class Webhook:
    """Keeps every request in `received`, and answers with `status`, `headers` and `body` while `answering` is set.

    Until it is up, its port refuses connections.
    """

    def __init__(self, *, up=True):
        self.received, self.status, self.headers, self.body = [], 200, {}, b""
        self.answering, self._is_up = threading.Event(), up
        self.answering.set()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.receiver, self._server.request_queue_size = self, 128
        self._server.server_bind()
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        if self._is_up:
            self.come_up()
        return self

    def __exit__(self, *_):
        self.answering.set()
        if self._is_up:
            self._server.shutdown()
        self._server.server_close()

    def come_up(self):
        self._is_up = True
        self._server.server_activate()
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, size = self.server.receiver, int(self.headers.get("Content-Length", 0))
        with suppress(OSError):  # the sender may have been killed
            if len(body := self.rfile.read(size)) < size:
                return
            headers = {name.lower(): value for name, value in self.headers.items()}
            receiver.received.append(Received(self.path, headers, body, time.time()))
            receiver.answering.wait()
            self.send_response(receiver.status)
            for name, value in (receiver.headers | {"Content-Length": len(receiver.body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(receiver.body)

    do_GET = do_POST  # which is what a followed redirect may become

    def log_message(self, *_):
        pass


class MailServer:
    """Keeps each e-mail in `received`, as an EmailMessage. `url` is Apprise's for it, and holds `PASSWORD`."""

    PASSWORD = "hunter2-of-the-mail"

    def __enter__(self):
        self.received, (port,) = [], free_ports(1)
        self.url = f"mailto://ferry:{self.PASSWORD}@127.0.0.1:{port}?from=ferry@example.com&to=crew@example.com"
        self._controller = Controller(
            self, "127.0.0.1", port, server_hostname="localhost", authenticator=self._check, auth_require_tls=False
        )
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def _check(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == self.PASSWORD, handled=False)
