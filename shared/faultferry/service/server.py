"""Starting a site."""

import os
import shutil
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import uvicorn
from dbos import DBOS
from fastapi import FastAPI

from faultferry.errors import FaultFerryError
from faultferry.files import write_atomically
from faultferry.service.addresses import is_loopback
from faultferry.service.certificates import server_tls
from faultferry.service.database import migrate
from faultferry.service.recordings import sweep_samples
from faultferry.service.settings import ADDRESS_FILE, CERTIFICATE_FILE, DEFAULT_PORTS, TOKEN_FILE, Settings, SiteKind
from faultferry.service.site import Site
from faultferry.service.tokens import ensure_admin_token

OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run_site(kind: SiteKind, settings: Settings, migrations: Path, build_app: Callable[[Site], FastAPI]) -> None:
    os.umask(0o077)  # all that a site writes is for its own user only
    listener = _listen(settings.host, DEFAULT_PORTS[kind] if settings.port is None else settings.port)
    site = Site(kind, settings.home_of(kind))
    migrate(site.engine, migrations)
    DBOS.migrate(site.engine.url.render_as_string())
    ensure_admin_token(site)
    sweep_samples(site)  # in case a crash cut a deletion or an upload short
    _keep_uploads_in(site.home / ".uploads-in-progress")
    context, certificate = server_tls(settings, site.home) if settings.serves_tls else (None, None)
    address = _own_address(settings, listener.getsockname()[1])
    app = build_app(site)
    app.state.public_url = settings.public_url or address
    # The user's own certificate is left to its authority, so that it can be renewed.
    app.state.pinned_certificate = None if settings.tls_certificate else certificate
    write_atomically(site.home / ADDRESS_FILE, address.encode())
    for folder in filter(None, (site.home, settings.hand_over)):
        _hand_over(folder, (site.home / TOKEN_FILE).read_bytes(), certificate)
    print(f"The {kind} site is at {address}, with its token in {site.home / TOKEN_FILE}", flush=True)
    config = uvicorn.Config(
        app,
        log_level="warning",
        ssl_context_factory=(lambda *_: context) if context else None,
        timeout_graceful_shutdown=5,  # or an idle TLS client holds the site up for half a minute
    )
    uvicorn.Server(config).run([listener])


def _own_address(settings: Settings, port: int) -> str:
    """Where commands on this machine reach the site."""
    host = OWN_ADDRESS.get(settings.host, settings.host)
    if settings.behind_proxy and not is_loopback(host):
        return str(settings.public_url)
    return f"{'https' if settings.serves_tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def _hand_over(folder: Path, token: bytes, certificate: str | None) -> None:
    """All that a client needs, and nothing else."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / TOKEN_FILE, token)
    if certificate:
        write_atomically(folder / CERTIFICATE_FILE, certificate.encode())
    else:
        (folder / CERTIFICATE_FILE).unlink(missing_ok=True)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise FaultFerryError(f"Cannot listen on {host}:{port}: {error.strerror}. Give another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small response waits 40 ms
    return listener


def _keep_uploads_in(folder: Path) -> None:
    """Uploads pass through temporary files, which must not leave recordings outside the home."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tempfile.tempdir = str(folder)
