"""Finished work, kept so that a benchmark can resume or be extended."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from faultferry.evaluation.options import Protocol
from faultferry.evaluation.results import Measurement, Trial
from faultferry.evaluation.trials import Trained, training_options
from faultferry.files import write_atomically
from faultferry.models.model import load
from faultferry.recordings.recording import Recording


def fingerprint(recordings: Sequence[Recording]) -> str:
    facts = ((r.label, r.rate, r.speed, r.orders, hashlib.sha256(r.samples.tobytes()).hexdigest()) for r in recordings)
    return _digest(sorted(map(_digest, facts)))


@dataclass(frozen=True)
class Store:
    """A file's name hashes its data, options and release, so it is reused only when all of them match."""

    folder: Path
    protocol: Protocol
    fingerprints: dict[str, str]  # by domain

    def model_path(self, trial: Trial) -> Path:
        options = training_options(trial)
        return self._path(options["method"], [trial.source], options).with_suffix(".safetensors")

    def measurement_path(self, trial: Trial) -> Path:
        return self._path(trial.variant.method, [trial.source, trial.target], trial.model_dump()).with_suffix(".json")

    def save_model(self, trial: Trial, trained: Trained) -> None:
        write_atomically(self.model_path(trial).with_suffix(".seconds"), str(trained.seconds).encode())
        trained.model.save(self.model_path(trial))

    def load_model(self, trial: Trial) -> Trained:
        path = self.model_path(trial)
        return Trained(load(path), float(path.with_suffix(".seconds").read_text()))

    def save_measurement(self, measurement: Measurement) -> None:
        write_atomically(self.measurement_path(measurement.trial), measurement.model_dump_json().encode())

    def load_measurement(self, trial: Trial) -> Measurement:
        return Measurement.model_validate_json(self.measurement_path(trial).read_bytes())

    def _path(self, method: str, domains: list[str], details: object) -> Path:
        data = [self.fingerprints[domain] for domain in domains]
        return self.folder / f"{method}_{_digest([version('faultferry'), dict(self.protocol), data, details])}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
