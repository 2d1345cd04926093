"""The two steps of a trial: train a source model, then adapt and score it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from faultferry import api
from faultferry.evaluation.features import project
from faultferry.evaluation.results import FeatureMap, Measurement, Score, Trial
from faultferry.evaluation.tasks import Source, Task
from faultferry.methods.baselines.table import BASELINES
from faultferry.methods.table import source_method
from faultferry.models.model import Model
from faultferry.models.network import in_batches
from faultferry.options import Device, Schedule
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import Windows

MAPPED_WINDOWS = 100  # of each domain


@dataclass(frozen=True)
class Trained:
    model: Model
    seconds: float


def training_options(trial: Trial) -> dict[str, Any]:
    """Trials from one source that agree in these share a source model."""
    schedule = {option: value for option, value in trial.variant.settings.items() if option in Schedule.model_fields}
    return {"method": source_method(trial.variant.method), "seed": trial.seed, **schedule}


def train(trial: Trial, source: Source, device: Device) -> Trained:
    start, data = time.perf_counter(), source.data
    options = training_options(trial)
    model = api.train(source.recordings, window=data.layout.window, healthy=data.healthy, device=device, **options)
    return Trained(model, time.perf_counter() - start)


def measure(trial: Trial, trained: Trained, source: Source, task: Task, device: Device) -> Measurement:
    start, variant = time.perf_counter(), trial.variant
    options = dict(variant.settings)
    if variant.method in BASELINES:
        options |= {"source": source.recordings, "non_private": True}
    adapted = api.adapt(trained.model, task.adapting, method=variant.method, seed=trial.seed, device=device, **options)
    seconds = time.perf_counter() - start
    assert adapted.report is not None

    def score(model: Model) -> Score:
        return Score.of(task.truth, [found.label for found in model.predict(task.testing)], model.manifest.classes)

    def feature_map(source_model: Model, target_model: Model) -> FeatureMap:
        windows, labels = source.sample(MAPPED_WINDOWS, trial.seed)
        features = torch.cat([_features(source_model, windows), _features(target_model, task.testing[:MAPPED_WINDOWS])])
        points = project(features, trial.seed)
        return FeatureMap(points=points, labels=labels + task.truth[:MAPPED_WINDOWS], sources=len(windows))

    # A source-free method moves the target's features to where the source model put the source's.
    reference = adapted if adapted.report.non_private else trained.model
    return Measurement(
        trial=trial,
        before=score(trained.model),
        after=score(adapted),
        source_accuracy=trained.model.manifest.held_out.accuracy,
        outcome=adapted.report.outcome,
        trusted=adapted.report.trusted,
        non_private=adapted.report.non_private,
        adapting_windows=len(task.adapting),
        train_seconds=trained.seconds,
        adapt_seconds=seconds,
        maps=(feature_map(trained.model, trained.model), feature_map(reference, adapted)),
    )


def _features(model: Model, recordings: Sequence[Recording]) -> torch.Tensor:
    """The features of each recording's first window."""
    windows = Windows.spread(model.manifest.layout.conform(recordings), model.manifest.window, [1] * len(recordings))
    return in_batches(model.network.features, model.network.prepare(windows))
