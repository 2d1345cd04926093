"""The insides of a running site, and models with made-up reports."""

import itertools

from faultferry.models.model import Model
from faultferry.site.settings import Places
from faultferry.site.store.site import Site
from faultferry_source.definition import SITE as SOURCE
from faultferry_target.definition import SITE as TARGET

SITES = {"source": SOURCE, "target": TARGET}


def migrations_of(kind):
    return SITES[kind].folder / "migrations"


def state_of(running, kind="target"):
    given = dict(itertools.pairwise(running.process.args))
    places = Places(database_url=given.get("--database-url"), storage_url=given.get("--storage-url"))
    return Site(SITES[kind], running.home, places)


def reporting(model, **changes):
    manifest = model.manifest.model_copy(update={"report": model.report.model_copy(update=changes)})
    return Model(manifest, model.network, model.source)
