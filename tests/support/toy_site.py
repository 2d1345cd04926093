"""A source site whose jobs do as a test says. It starts quickly, since it needs no torch."""

from fastapi import APIRouter

from faultferry.cli.commands import new_app
from faultferry.cli.server_commands import add_server_commands
from faultferry.site.http.app import create_app
from faultferry.site.http.dependencies import Audit, ThisSite
from faultferry.site.jobs import queue as jobs
from faultferry_source import app as source
from faultferry_source.datasets import rules as datasets
from faultferry_source.versions.signing import ensure_signing_key
from support.toy_task import Order

MIGRATIONS = source.MIGRATIONS
router = APIRouter()


@router.post("/jobs", status_code=202)
def start_job(site: ThisSite, audit: Audit, order: Order):
    return jobs.submit(site, audit, "toy", order, None, lambda: None)


def build_app(site):
    ensure_signing_key(site)
    return create_app(site, [datasets.router, router], source.PERMISSIONS, "support.toy_task:task")


if __name__ == "__main__":
    add_server_commands(app := new_app("A toy site."), "source", "support.toy_site")
    app()
