"""The owner's console, put together."""

from fastapi import FastAPI

from faultferry.site.console.app import mount_console
from faultferry_source.datasets import pages as datasets
from faultferry_source.partners import pages as partners
from faultferry_source.versions import pages as models

MENU = {"datasets": "Datasets", "models": "Models", "partners": "Partners"}


def with_console(app: FastAPI) -> FastAPI:
    return mount_console(app, "Owner", "faultferry_source", MENU, [datasets.pages, models.pages, partners.pages])
