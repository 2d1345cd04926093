"""Stored models, ready to run. `ff` loads torch only when it is needed, so that the site starts without it."""

from threading import Lock

from cachetools import LRUCache, cached

import faultferry as ff
from faultferry.models.results import Diagnosis
from faultferry.site.store.site import Site

MAX_BYTES_HELD = 2**29
BYTES_BESIDE_TENSORS = 2**17  # the modules and the manifest, as Python objects


def _bytes_in(model: "ff.Model") -> int:
    networks = filter(None, (model.network, model.source))
    return BYTES_BESIDE_TENSORS + sum(tensor.nbytes for each in networks for tensor in each.state_dict().values())


# A digest always means the same model, so each process may hold its own.
@cached(LRUCache(MAX_BYTES_HELD, _bytes_in), lock=Lock())
def load_model(site: Site, digest: str) -> "ff.Model":
    return ff.Model.from_file(site.model_file(digest), f"The stored model {digest}")


def is_plainly_healthy(diagnosis: Diagnosis, model: "ff.Model") -> bool:
    return diagnosis.label == model.manifest.healthy and not diagnosis.unfamiliar
