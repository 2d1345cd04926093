"""Describing a recording as it was understood, or all that a model file holds."""

import os
from pathlib import Path

from faultferry.models.file import ModelFile
from faultferry.models.manifest import Manifest
from faultferry.models.results import Result
from faultferry.recordings.reading import read
from faultferry.recordings.recording import Recording


class RecordingSummary(Result):
    name: str
    label: str | None
    channels: tuple[str, ...]
    rate: float
    samples: int

    @classmethod
    def of(cls, recording: Recording) -> "RecordingSummary":
        return cls(
            name=recording.name,
            label=recording.label,
            channels=recording.channels,
            rate=recording.rate,
            samples=len(recording),
        )


class ModelSummary(Result):
    manifest: Manifest
    digest: str
    signature: str | None
    tensors: dict[str, str]

    @classmethod
    def of(cls, file: ModelFile) -> "ModelSummary":
        tensors = {name: f"{tensor.dtype.name} {list(tensor.shape)}" for name, tensor in sorted(file.tensors.items())}
        return cls(manifest=file.manifest, digest=file.digest, signature=file.signature, tensors=tensors)


def inspect(
    path: str | os.PathLike[str], *, rate: float | None = None, channels: str | None = None
) -> ModelSummary | list[RecordingSummary]:
    """Describe a `.safetensors` model file, a recording, or a folder of recordings."""
    if Path(path).suffix.lower() == ".safetensors":
        return ModelSummary.of(ModelFile.read(Path(path)))
    return [RecordingSummary.of(recording) for recording in read(path, rate=rate, channels=channels)]
