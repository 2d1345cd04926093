"""A network with its manifest: what `train` and `adapt` return."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from faultferry.errors import ModelFileError
from faultferry.files import write_atomically
from faultferry.models.architectures import Shape
from faultferry.models.diagnosis import diagnose
from faultferry.models.fault_naming import learn_fault, name_fault
from faultferry.models.file import ModelFile
from faultferry.models.manifest import Manifest
from faultferry.models.network import Network
from faultferry.models.results import Diagnosis, Examination, Report
from faultferry.models.site_faults import SiteFault
from faultferry.recordings.recording import Recording, as_list


class Model:
    """A fault classifier, as `train`, `adapt` and `load` return it.

    `manifest` gives its classes and the input that it takes. `source` is the network that an adapted model came from,
    since adapting again starts there. Only a model that has just been trained has an `examination`, since that is
    no part of its file.
    """

    def __init__(
        self,
        manifest: Manifest,
        network: Network,
        source: Network | None = None,
        *,
        examination: Examination | None = None,
    ) -> None:
        self.manifest = manifest
        self.network = network.cpu().eval()
        self.source = source
        self.examination = examination

    def __repr__(self) -> str:
        return f"<Model {self.manifest.method}: {', '.join(self.manifest.classes)}>"

    @property
    def report(self) -> Report | None:
        """What adaptation did. None for a source model."""
        return self.manifest.report

    @property
    def digest(self) -> str:
        """The SHA-256 of its manifest and tensors, in hex."""
        return self.to_file().digest

    def predict(
        self, recordings: Recording | Iterable[Recording], *, faults: Iterable[SiteFault] = ()
    ) -> list[Diagnosis]:
        """Return a diagnosis for each recording, in order. None depends on recordings from other files.

        One that is not cleared may get the name of one of `faults`. Those that do not suit the model are passed over.
        Raises `RecordingError` if a recording's channels, units, rate or length do not suit the model.
        """
        network, manifest = self.network, self.manifest
        suited = [fault for fault in faults if fault.suits(manifest)]
        findings = diagnose(network, manifest, as_list(recordings))
        return [name_fault(network, manifest, finding, suited) for finding in findings]

    def learn_fault(self, name: str, recordings: Recording | Iterable[Recording]) -> SiteFault:
        """Return a fault that the model has no class for, to give to `predict`. The model is not changed.

        Raises `RecordingError` if `name` is a class, the method is not `guarded`, or half of the recordings are
        cleared, stopped or broken.
        """
        findings = diagnose(self.network, self.manifest, as_list(recordings))
        return learn_fault(self.network, self.manifest, name, findings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an unsigned safetensors file atomically. Raises `OSError` if it cannot be written."""
        write_atomically(Path(path), self.to_file().to_bytes())

    def to_file(self) -> ModelFile:
        """Return its file in memory, unsigned."""
        return ModelFile.of(self.manifest, {key: value.numpy() for key, value in self._stored().items()})

    @classmethod
    def from_file(cls, file: ModelFile, name: str) -> "Model":
        """Return the model in `file`. Raises `ModelFileError`, calling it `name`, if its tensors do not fit."""
        manifest, shape = file.manifest, Shape.of(file.manifest)
        with torch.random.fork_rng(devices=[]):
            source = replace(shape, healthy_states=0).build().eval() if manifest.parent else None
            model = cls(manifest, shape.build(), source)
        blanks = model._stored()
        needed = {key: tensor.shape for key, tensor in blanks.items()}
        finite = all(np.isfinite(tensor).all() for tensor in file.tensors.values())
        if not finite or needed != {key: tensor.shape for key, tensor in file.tensors.items()}:
            raise ModelFileError(f"{name} holds tensors that do not fit its manifest. Copy, pull or train it again.")
        for key, blank in blanks.items():  # they share the network's memory
            blank.numpy()[...] = file.tensors[key]
        return model

    def _stored(self) -> dict[str, Tensor]:
        blank = tuple(f"source.{start}" if self.source else start for start in self.network.adapted_only)
        return {key: tensor for key, tensor in self._parts().state_dict().items() if not key.startswith(blank)}

    def _parts(self) -> nn.Module:
        parts = dict(self.network.named_children())
        return nn.ModuleDict(parts if self.source is None else parts | {"source": self.source})


def load(path: str | os.PathLike[str]) -> Model:
    """Return the model in a file, signed or not. Raises `ModelFileError` if that is missing, damaged or too new."""
    return Model.from_file(ModelFile.read(Path(path)), str(path))
