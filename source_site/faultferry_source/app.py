"""The source site, put together."""

from fastapi import FastAPI

from faultferry.service.schemas import MAX_UPLOAD_BYTES
from faultferry.site.console.app import mount_console
from faultferry.site.http.access import Permissions
from faultferry.site.http.app import create_app
from faultferry.site.store.site import Site
from faultferry_source.datasets import pages as dataset_pages
from faultferry_source.datasets import routes as dataset_routes
from faultferry_source.partners import pages as partner_pages
from faultferry_source.partners import routes as partner_routes
from faultferry_source.versions import pages as version_pages
from faultferry_source.versions import routes as version_routes
from faultferry_source.versions.signing import ensure_signing_key, sign_published_versions

ROUTERS = [dataset_routes.router, version_routes.router, partner_routes.router, version_routes.jobs]
FILE_ROUTES = {"/v1/datasets/[^/]+/recordings": MAX_UPLOAD_BYTES}
PAGES = [dataset_pages.pages, version_pages.pages, partner_pages.pages]
MENU = {"datasets": "Datasets", "models": "Models", "partners": "Partners"}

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
    return mount_console(create_app(site, ROUTERS, PERMISSIONS, FILE_ROUTES), "Owner", MENU, PAGES)
