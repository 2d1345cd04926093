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
from faultferry.service.database import migrate
from faultferry.service.recordings import sweep_samples
from faultferry.service.settings import ADDRESS_FILE, DEFAULT_PORTS, TOKEN_FILE, Settings, SiteKind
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
    host = OWN_ADDRESS.get(settings.host, settings.host)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    app = build_app(site)
    app.state.public_url = settings.public_url or address
    write_atomically(site.home / ADDRESS_FILE, address.encode())
    print(f"The {kind} site is at {address}, with its token in {site.home / TOKEN_FILE}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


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
