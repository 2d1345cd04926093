"""Checking the source's own recordings for a baseline. Needs no torch, so a site can check a request with it."""

from collections.abc import Sequence
from typing import get_args

from faultferry.errors import OptionError, RecordingError, map_all
from faultferry.methods.training_set import TrainingSet, required_label
from faultferry.models.manifest import Manifest
from faultferry.options import BaselineName, MethodName
from faultferry.recordings.names import key
from faultferry.recordings.overlaps import in_fixed_order
from faultferry.recordings.recording import Recording, Samples


def check_non_private(method: MethodName, *, has_source: bool, acknowledged: bool) -> None:
    """Raise `OptionError` unless a baseline has the source's recordings and consent, or a private method has none."""
    baselines = get_args(BaselineName)
    if method in baselines and not (has_source and acknowledged):
        raise OptionError(
            f"The {method} method is non-private: it trains on the source's own recordings. Give them with `source` "
            "(at a site, upload them as the asset's source recordings) and acknowledge that with `non_private`, or "
            "use a private method."
        )
    if method not in baselines and has_source:
        raise OptionError(
            f"The {method} method uses no source recordings. Leave them and `non_private` out, or give `method` one "
            f"of: {', '.join(baselines)}."
        )


def source_set(recordings: Sequence[Recording], manifest: Manifest) -> TrainingSet:
    """In the model's classes, channels and rate. Raises `RecordingError` if they do not suit those."""
    recordings = in_fixed_order(recordings)
    labels = map_all(required_label, recordings)
    classes = {key(label): label for label in manifest.classes}
    if {key(label) for label in labels} != set(classes):
        raise RecordingError(
            f"The source recordings hold {', '.join(sorted(set(labels))) or 'nothing'}. "
            f"Give recordings of the model's classes, and no others: {', '.join(manifest.classes)}."
        )
    signals: dict[str, list[Samples]] = {label: [] for label in manifest.classes}
    for label, signal in zip(labels, manifest.layout.conform(recordings), strict=True):
        signals[classes[key(label)]].append(signal)
    return TrainingSet(manifest.layout, manifest.healthy, signals)
