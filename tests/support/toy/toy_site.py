"""A source site whose jobs do as a test says. It starts quickly, since it needs no torch."""

from dataclasses import replace

from fastapi import APIRouter

from faultferry.cli.commands import new_app
from faultferry.cli.server_commands import add_server_commands
from faultferry.site.http.app import create_app
from faultferry.site.http.dependencies import Work
from faultferry.site.jobs import queue
from faultferry_source import app as source
from faultferry_source.datasets import routes as datasets
from faultferry_source.definition import SITE
from faultferry_source.versions.signing import ensure_signing_key
from toy_task import Order

router = APIRouter()


@router.post("/jobs", status_code=202)
def start_job(work: Work, order: Order):
    return queue.submit(work, "toy", order, None, lambda: None)


def build_app(site):
    ensure_signing_key(site)
    return create_app(site, [datasets.router, router], source.PERMISSIONS, source.FILE_ROUTES)


if __name__ == "__main__":
    toy = replace(SITE, app="__main__:build_app", task="toy_task:task")
    add_server_commands(app := new_app("A toy site."), toy)
    app()
