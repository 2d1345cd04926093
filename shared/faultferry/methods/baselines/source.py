"""The source's own recordings, checked against the model that a baseline is to stand in for."""

from collections.abc import Sequence

from faultferry.errors import RecordingError, map_all
from faultferry.methods.training_set import TrainingSet, required_label
from faultferry.models.manifest import Manifest
from faultferry.recordings.names import key
from faultferry.recordings.overlaps import in_fixed_order
from faultferry.recordings.recording import Recording, Samples


def source_set(recordings: Sequence[Recording], manifest: Manifest) -> TrainingSet:
    """In the model's classes, channels and rate. Needs no torch, so a site can check a request with it."""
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
