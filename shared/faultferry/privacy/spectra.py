"""The class spectra that anyone can read from a file of the default network. Needs no torch."""

import numpy as np

from faultferry.models.file import ModelFile
from faultferry.models.guarded.damping import undamped
from faultferry.models.guarded.settings import SETTINGS
from faultferry.privacy.results import ClassSpectra

HANN_POWER = 3 / 8


def spectra_of(file: ModelFile) -> ClassSpectra | None:
    """From the first of the views, as a partner would work them out."""
    manifest, tensors = file.manifest, file.tensors
    if manifest.architecture != "spectral-cnn":
        return None
    hertz = np.fft.rfftfreq(SETTINGS.segment(manifest.window), 1 / manifest.rate)
    mean, scale = (tensors[f"features.space.{name}"][:, : len(hertz)] for name in ("mean", "scale"))
    scaled = undamped(
        tensors["features.source.points"][:, : mean.size], tensors["features.space.nuisance"][: mean.size]
    )
    logs = (mean + scaled.reshape(-1, *mean.shape) / scale).astype(float)
    decibels = (10 * (logs + np.log(2 / HANN_POWER / manifest.rate)) / np.log(10)).round(1)
    by_channel = (dict(zip(manifest.classes, own.tolist(), strict=True)) for own in decibels.swapaxes(0, 1))
    return ClassSpectra(hertz=hertz.round(3).tolist(), decibels=dict(zip(manifest.channels, by_channel, strict=True)))
