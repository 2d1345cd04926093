"""Anchors: the target recordings that have labels. Needs no torch."""

from collections.abc import Sequence

from faultferry.errors import RecordingError, map_all
from faultferry.models.manifest import Manifest
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording

UNLABELLED = -1


def class_named(label: str, manifest: Manifest, recording_name: str) -> str:
    """The model's own spelling of a recording's label. Raises `RecordingError` if it has no such class."""
    for name in manifest.classes:
        if key(name) == key(label):
            return name
    raise RecordingError(
        f'{recording_name} has the label "{label}", which the model does not know. '
        f"Give it no label, or one of: {', '.join(manifest.classes)}."
    )


def anchor_classes(recordings: Sequence[Recording], manifest: Manifest) -> list[int]:
    """Each recording's class number, or UNLABELLED."""

    def number(recording: Recording) -> int:
        if recording.label is None:
            return UNLABELLED
        return manifest.classes.index(class_named(recording.label, manifest, recording.name))

    return map_all(number, recordings)
