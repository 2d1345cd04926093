"""Stored models, ready to run."""

from functools import lru_cache

from faultferry.models.model import Model
from faultferry.service.site import Site


@lru_cache(maxsize=64)
def load_model(site: Site, digest: str) -> Model:
    return Model.from_file(site.model_file(digest), f"The stored model {digest}")
