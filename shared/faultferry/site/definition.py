"""What a site tells the shared code about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from faultferry.service.connection import SiteKind


@dataclass(frozen=True)
class SiteDefinition:
    """Code is named as `module:name`, so that each process imports only what it runs."""

    kind: SiteKind
    default_port: int
    package: str  # has `migrations/`, and `templates/` in its features' folders
    tables: str  # the declarative base of its own tables
    app: str  # builds the web application from a `Site`
    task: str  # runs a job
    damaged_model_remedy: str
    chores: Sequence[str] = ()  # each takes a `Site`, and every worker calls it every few seconds
    # By their queue's name. Each makes an async DBOS workflow from a `Site`, which workers run beside their jobs.
    errands: Mapping[str, str] = field(default_factory=dict)
    on_serving: Sequence[str] = ()  # each takes a `Site` and its public URL, before the first request

    @property
    def folder(self) -> Path:
        return Path(str(files(self.package)))
