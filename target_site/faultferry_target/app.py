"""The target site, put together."""

from pathlib import Path

from fastapi import FastAPI

from faultferry.site.http.access import Permissions
from faultferry.site.http.app import create_app
from faultferry.site.store.site import Site
from faultferry_target.adaptation import batches
from faultferry_target.adaptation import rules as adaptation
from faultferry_target.assets import models as asset_models
from faultferry_target.assets import pools
from faultferry_target.assets import recordings as asset_recordings
from faultferry_target.assets import rules as assets
from faultferry_target.console.app import with_console
from faultferry_target.diagnoses import history
from faultferry_target.diagnoses import rules as diagnosis
from faultferry_target.sources import pulled
from faultferry_target.sources import rules as sources

MIGRATIONS = Path(__file__).parent / "migrations"
DIAGNOSE = "POST /v1/assets/*/diagnose(/samples)?"
READ = [
    "GET /v1/(sources|models|pools|(jobs|batches|assets)(/*)?)",
    "GET /v1/assets/*/(recordings|source-recordings|(models|diagnoses)(/*)?)",
]
PERMISSIONS: Permissions = {
    "diagnose-only": [DIAGNOSE],
    "read-only": READ,
    "operator": [
        *READ,
        DIAGNOSE,
        "GET /v1/sources/*/models",
        "POST /v1/(models/(pull|import)|(jobs|batches)(/*/cancel)?|assets)",
        "PATCH /v1/assets/*(/recordings/*)?",
        "GET /v1/assets/*/models/*/(weights|onnx)",
        "POST /v1/assets/*/(recordings|source-recordings|models/*/activate)",
        "DELETE /v1/assets/*/(recordings|source-recordings)/*",
    ],
}


def build_app(site: Site) -> FastAPI:
    parts = [sources, pulled, assets, asset_recordings, asset_models, diagnosis, history, adaptation, batches, pools]
    app = create_app(
        site, [part.router for part in parts], PERMISSIONS, "faultferry_target.adaptation.task:adapt_asset"
    )
    app.state.slow_imports = ["faultferry.models.model", "polars"]  # what the first diagnosis would wait for
    return with_console(app)
