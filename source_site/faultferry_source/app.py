"""The source site, put together."""

from pathlib import Path

from fastapi import FastAPI

from faultferry.service.app import create_app
from faultferry.service.site import Site
from faultferry_source import datasets, models, partners, training
from faultferry_source.signing import ensure_signing_key

MIGRATIONS = Path(__file__).parent / "migrations"


def build_app(site: Site) -> FastAPI:
    ensure_signing_key(site)
    routers = [datasets.router, models.router, partners.router, training.router]
    return create_app(site, routers, "faultferry_source.task:train_version")
