"""A source site whose jobs do as a test says. It starts quickly, since it needs no torch."""

from fastapi import APIRouter

from faultferry.cli.commands import new_app
from faultferry.cli.server_commands import add_server_commands
from faultferry.service import jobs
from faultferry.service.app import create_app
from faultferry.service.dependencies import Audit, ThisSite
from faultferry_source import app as source
from faultferry_source import datasets
from faultferry_source.signing import ensure_signing_key
from toy_task import Order

MIGRATIONS = source.MIGRATIONS
router = APIRouter()


@router.post("/jobs", status_code=202)
def start_job(site: ThisSite, audit: Audit, order: Order):
    return jobs.submit(site, audit, "toy", order, None, lambda: None)


def build_app(site):
    ensure_signing_key(site)
    return create_app(site, [datasets.router, router], source.PERMISSIONS, "toy_task:task")


if __name__ == "__main__":
    add_server_commands(app := new_app("A toy site."), "source", "toy_site")
    app()
