"""Describing a recording as it was understood, or all that a model file holds."""

import os
from pathlib import Path

from faultferry.models.file import ModelFile
from faultferry.models.manifest import Manifest
from faultferry.models.results import Result
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.plot import plot_recordings
from faultferry.recordings.reading import find_files, read_files
from faultferry.recordings.recording import Recording
from faultferry.recordings.rotation import Speed


class RecordingSummary(Result):
    name: str
    label: str | None
    channels: tuple[str, ...]
    rate: float
    samples: int
    units: dict[str, str]
    speed: Speed | None
    orders: dict[str, float]
    left_out: dict[str, str]
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, recording: Recording) -> "RecordingSummary":
        return cls(
            name=recording.name,
            label=recording.label,
            channels=recording.channels,
            rate=recording.rate,
            samples=len(recording),
            units=recording.units,
            speed=recording.speed,
            orders=recording.orders,
            left_out=recording.left_out,
            warnings=recording.warnings,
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
    path: str | os.PathLike[str], *, plot: str | os.PathLike[str] | None = None, **options: object
) -> ModelSummary | list[RecordingSummary]:
    """Return a summary of a `.safetensors` model file, or one of each recording that `read` would find at `path`.

    `options` are those of `read`, and `plot` is where to write a picture of the recordings.
    Raises `ModelFileError`, `RecordingError` or `OptionError`, as `load` and `read` do.
    """
    if Path(path).suffix.lower() == ".safetensors":
        return ModelSummary.of(ModelFile.read(Path(path)))
    recordings = read_files(find_files(Path(path)), ReadOptions.parse(**options), quietly=True)
    if plot:
        plot_recordings(recordings, Path(plot))
    return [RecordingSummary.of(recording) for recording in recordings]
