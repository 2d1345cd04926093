"""A source site whose jobs do as a test says. It starts quickly, since it needs no torch."""

import os
import signal
import time
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel

from faultferry.cli.commands import new_app
from faultferry.cli.server_commands import add_server_commands
from faultferry.service import jobs
from faultferry.service.app import create_app
from faultferry.service.dependencies import Audit, ThisSite
from faultferry_source import app as source
from faultferry_source import datasets
from faultferry_source.signing import ensure_signing_key

MIGRATIONS = source.MIGRATIONS
router = APIRouter()


class Order(BaseModel):
    gate: str | None = None  # works in silence until the file `gate`, or `gate` and its process id, exists
    freeze: str | None = None  # freezes while it has the write lock, unless this file exists, which it then makes
    crash: bool = False


@router.post("/jobs", status_code=202)
def start_job(site: ThisSite, audit: Audit, order: Order):
    return jobs.submit(site, audit, "toy", order, None, lambda: None)


def task(site, body, progress):
    order = Order(**body)
    if order.crash:
        os._exit(7)
    progress(0.5)
    while order.gate and not (Path(order.gate).exists() or Path(f"{order.gate}{os.getpid()}").exists()):
        time.sleep(0.02)
    site.storage.check()

    def store(session, audit):
        if order.freeze and not Path(order.freeze).exists():
            Path(order.freeze).touch()
            os.killpg(0, signal.SIGSTOP)
        audit.add("stored", "toy")
        return os.getpid()

    return store


def build_app(site):
    ensure_signing_key(site)
    return create_app(site, [datasets.router, router], source.PERMISSIONS, "toy_site:task")


if __name__ == "__main__":
    add_server_commands(app := new_app("A toy site."), "source", "toy_site")
    app()
