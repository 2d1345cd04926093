"""Anchors: the target recordings that have labels. Needs no torch."""

from collections.abc import Sequence

from faultferry.errors import RecordingError, map_all
from faultferry.models.manifest import Manifest
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording

UNLABELLED = -1


def anchor_classes(recordings: Sequence[Recording], manifest: Manifest) -> list[int]:
    """Each recording's class number, or UNLABELLED."""
    numbers = {key(label): number for number, label in enumerate(manifest.classes)}

    def number(recording: Recording) -> int:
        if recording.label is None:
            return UNLABELLED
        if key(recording.label) not in numbers:
            raise RecordingError(
                f'{recording.name} has the label "{recording.label}", which the model does not know. '
                f"Give it no label, or one of: {', '.join(manifest.classes)}."
            )
        return numbers[key(recording.label)]

    return map_all(number, recordings)
