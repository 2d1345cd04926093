"""The owner's console, put together."""

from fastapi import FastAPI

from faultferry.console.app import mount_console
from faultferry_source.console import datasets, models, partners

MENU = {"datasets": "Datasets", "models": "Models", "partners": "Partners"}


def with_console(app: FastAPI) -> FastAPI:
    return mount_console(app, "Owner", __package__, MENU, [datasets.pages, models.pages, partners.pages])
