"""The target site, put together."""

from pathlib import Path

from fastapi import FastAPI

from faultferry.service.app import create_app
from faultferry.service.site import Site
from faultferry_target import adaptation, asset_models, asset_recordings, assets, diagnosis, pulled, sources

MIGRATIONS = Path(__file__).parent / "migrations"


def build_app(site: Site) -> FastAPI:
    parts = [sources, pulled, assets, asset_recordings, asset_models, diagnosis, adaptation]
    return create_app(site, [part.router for part in parts], "faultferry_target.task:adapt_asset")
