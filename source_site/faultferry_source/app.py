"""The source site, put together."""

from pathlib import Path

from fastapi import FastAPI

from faultferry.site.http.access import Permissions
from faultferry.site.http.app import create_app
from faultferry.site.store.site import Site
from faultferry_source.console.app import with_console
from faultferry_source.datasets import rules as datasets
from faultferry_source.partners import rules as partners
from faultferry_source.versions import rules as models
from faultferry_source.versions import training
from faultferry_source.versions.signing import ensure_signing_key, sign_published_versions

MIGRATIONS = Path(__file__).parent / "migrations"
LIST_MODELS = "GET /v1/models(/*(/versions/*)?)?"
READ = [
    LIST_MODELS,
    "GET /v1/models/*/versions/*/disclosure",
    "GET /v1/jobs(/*)?",
    "GET /v1/datasets(/*(/recordings)?)?",
]
PERMISSIONS: Permissions = {
    "partner": [LIST_MODELS, "GET /v1/models/*/versions/*/weights"],
    "read-only": READ,
    "operator": [
        *READ,
        "POST /v1/jobs(/*/cancel)?",
        "POST /v1/datasets(/*/recordings)?",
        "DELETE /v1/datasets/*/recordings/*",
    ],
}


def build_app(site: Site) -> FastAPI:
    ensure_signing_key(site)
    sign_published_versions(site)
    routers = [datasets.router, models.router, partners.router, training.router]
    return with_console(create_app(site, routers, PERMISSIONS, "faultferry_source.versions.task:train_version"))
