"""Train a fault classifier at one site, and adapt it to unlabelled recordings at another."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faultferry.api import adapt, audit, train
    from faultferry.errors import FaultFerryError
    from faultferry.exporting import export
    from faultferry.models.inspection import inspect
    from faultferry.models.model import Model, load
    from faultferry.models.results import Diagnosis, Report
    from faultferry.recordings.reading import read
    from faultferry.recordings.recording import Recording
    from faultferry.service.source_client import SourceClient
    from faultferry.service.target_client import TargetClient

__all__ = [
    "Diagnosis",
    "FaultFerryError",
    "Model",
    "Recording",
    "Report",
    "SourceClient",
    "TargetClient",
    "adapt",
    "audit",
    "export",
    "inspect",
    "load",
    "read",
    "train",
]

# Names load on first use, since torch takes over a second to import.
_MODULES = {
    "Diagnosis": "models.results",
    "FaultFerryError": "errors",
    "Model": "models.model",
    "Recording": "recordings.recording",
    "Report": "models.results",
    "SourceClient": "service.source_client",
    "TargetClient": "service.target_client",
    "adapt": "api",
    "audit": "api",
    "export": "exporting",
    "inspect": "models.inspection",
    "load": "models.model",
    "read": "recordings.reading",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'faultferry' has no attribute {name!r}")
    return getattr(import_module(f"faultferry.{_MODULES[name]}"), name)
