"""Adapting with a baseline, which trains on the source's own recordings."""

from dataclasses import replace

from faultferry.methods.baselines.source import source_set
from faultferry.methods.source import train_model
from faultferry.methods.table import configured_method, source_method
from faultferry.methods.target import adapt_model
from faultferry.models.model import Model
from faultferry.options import AdaptOptions, MethodName
from faultferry.progress import Progress, stretch
from faultferry.recordings.recording import Recording


def adapt_non_privately(
    name: MethodName,
    model: Model,
    recordings: list[Recording],
    source: list[Recording],
    options: AdaptOptions,
    progress: Progress,
) -> Model:
    """If the baseline cannot start from `model`, it first trains its own source model, with that one's identity."""
    method, data = configured_method(name, options), source_set(source, model.manifest)
    changes: dict[str, object] = {"parent": model.manifest.parent or model.digest, "non_private": True}
    if source_method(model.manifest.method) != source_method(name):
        model.manifest.layout.conform(recordings)  # before the long work, not after it
        changes |= model.manifest.model_dump(include={"name", "version"})
        model = train_model(name, method, data, options, stretch(progress, 0, 0.5))
        progress = stretch(progress, 0.5, 1)
    start = Model(model.manifest.model_copy(update=changes), model.network, model.source)
    method = replace(method, source=replace(data, layout=start.manifest.layout))
    return adapt_model(name, method, start, recordings, options, progress)
