"""Running a site's API, or only its workers."""

import gc
import os
import pkgutil
import signal
import socket
import sys
import threading
from functools import partial
from importlib import import_module
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from faultferry.errors import FaultFerryError, OptionError
from faultferry.files import write_atomically
from faultferry.service.addresses import is_loopback
from faultferry.service.connection import ADDRESS_FILE, CERTIFICATE_FILE, TOKEN_FILE
from faultferry.site.definition import SiteDefinition
from faultferry.site.jobs.supervisor import Supervisor
from faultferry.site.logs import log_as_json
from faultferry.site.operations.certificates import follow_renewals, server_tls
from faultferry.site.operations.starting import starting
from faultferry.site.settings import Settings, WorkerSettings
from faultferry.site.store.reserve import fill_reserve
from faultferry.site.store.site import Site
from faultferry.site.store.sweeping import keep_sweeping
from faultferry.site.store.tokens import ensure_admin_token

OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run_site(definition: SiteDefinition, settings: Settings) -> None:
    """Serve the API and the console, with workers beside them, until the process is stopped."""
    _set_up_logs_and_signals(settings)
    with starting(definition, settings) as site:
        listener = _listen(settings.host, definition.default_port if settings.port is None else settings.port)
        ensure_admin_token(site)
        with site.writing():  # so that processes that start together agree on one certificate
            context, certificate = server_tls(settings, site.secrets) if settings.serves_tls else (None, None)
        app: FastAPI = pkgutil.resolve_name(definition.app)(site)
    address = _own_address(settings, listener.getsockname()[1])
    app.state.public_url = settings.public_url or address
    for hook in definition.on_serving:
        pkgutil.resolve_name(hook)(site, str(app.state.public_url))
    # The user's own certificate is left to its authority, so that it can be renewed.
    app.state.pinned_certificate = None if settings.tls_certificate else certificate
    _write_if_changed(site.home / ADDRESS_FILE, address.encode())
    _write_client_files(site, settings, certificate)
    if site.is_embedded:
        fill_reserve(site.engine)
    if context and settings.tls_certificate:
        renewing = (context, settings, site.secrets, partial(_write_client_files, site, settings))
        threading.Thread(target=follow_renewals, args=renewing, daemon=True).start()
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ssl_context_factory=(lambda *_: context) if context else None,
        timeout_graceful_shutdown=5,  # or an idle TLS client holds the site up for half a minute
    )
    threading.Thread(target=keep_sweeping, args=(site,), daemon=True).start()
    with Supervisor(site, settings) as app.state.supervisor:
        print(f"The {site.kind} site is at {address}, with its token in {site.secrets / TOKEN_FILE}", flush=True)
        # Requests and workers already share the cores, and torch's threads spin while they wait for each other.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        threading.Thread(target=_import_ahead, args=(app.state.slow_imports,), daemon=True).start()
        uvicorn.Server(config).run([listener])


def run_workers(definition: SiteDefinition, settings: WorkerSettings) -> None:
    """Run jobs for a site on PostgreSQL, until the process is stopped."""
    if not (settings.database_url and settings.workers):
        raise OptionError(
            "Give the site's `database_url`, and at least one worker. A site on SQLite has only its own: "
            "give serve more `workers`."
        )
    _set_up_logs_and_signals(settings)
    with starting(definition, settings) as site:
        supervisor = Supervisor(site, settings)
    with supervisor:
        print(f"Running jobs for the {site.kind} site, {settings.workers} at a time", flush=True)
        threading.Event().wait()


def _set_up_logs_and_signals(settings: WorkerSettings) -> None:
    log_as_json(settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # which stops the workers on its way out


def _import_ahead(modules: list[str]) -> None:
    for module in modules:
        import_module(module)
    gc.freeze()  # or each full collection goes over all of torch, and holds requests up for a tenth of a second


def _own_address(settings: Settings, port: int) -> str:
    """Where commands on this machine reach the site."""
    host = OWN_ADDRESS.get(settings.host, settings.host)
    if settings.behind_proxy and not is_loopback(host):
        return str(settings.public_url)
    return f"{'https' if settings.serves_tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def _write_client_files(site: Site, settings: Settings, certificate: str | None) -> None:
    """All that a client needs, and nothing else."""
    for folder in filter(None, (site.home, settings.hand_over)):
        folder.mkdir(parents=True, exist_ok=True)
        _write_if_changed(folder / TOKEN_FILE, (site.secrets / TOKEN_FILE).read_bytes())
        if certificate:
            _write_if_changed(folder / CERTIFICATE_FILE, certificate.encode())
        else:
            (folder / CERTIFICATE_FILE).unlink(missing_ok=True)


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise FaultFerryError(f"Cannot listen on {host}:{port}: {error.strerror}. Give another `port`.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small response waits 40 ms
    return listener
