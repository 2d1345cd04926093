"""The source's own recordings, checked against the model that a baseline is to stand in for."""

from collections.abc import Sequence

from faultferry.errors import RecordingError, map_all
from faultferry.methods.anchors import anchor_classes
from faultferry.methods.training_set import TrainingSet, required_label
from faultferry.models.manifest import Manifest
from faultferry.recordings.recording import Recording, Samples


def source_set(recordings: Sequence[Recording], manifest: Manifest) -> TrainingSet:
    """In the model's classes, channels and rate. Needs no torch, so a site can check a request with it."""
    map_all(required_label, recordings)
    signals: dict[str, list[Samples]] = {label: [] for label in manifest.classes}
    for number, signal in zip(anchor_classes(recordings, manifest), manifest.layout.conform(recordings), strict=True):
        signals[manifest.classes[number]].append(signal)
    if missing := [label for label, found in signals.items() if not found]:
        raise RecordingError(f"The source recordings hold no {', '.join(missing)}. Give some of each of the classes.")
    return TrainingSet(manifest.layout, manifest.healthy, signals)
