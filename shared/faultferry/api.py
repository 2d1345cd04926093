"""The table of methods, and `train` and `adapt`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch

from faultferry.baselines.source import source_set
from faultferry.baselines.table import BASELINES
from faultferry.errors import OptionError
from faultferry.methods.guarded import Guarded
from faultferry.methods.method import Method
from faultferry.methods.sfuda import SHOT, Sfuda
from faultferry.methods.source import fit_network, measure_held_out
from faultferry.methods.target import adapt_network
from faultferry.methods.training_set import TrainingSet
from faultferry.models.manifest import LONGEST_WINDOWS, Manifest
from faultferry.models.model import Model
from faultferry.options import MAX_WINDOW, AdaptOptions, Device, MethodName, TrainOptions, Tuning
from faultferry.progress import Progress, silent, stretch
from faultferry.recordings.recording import Recording, as_list

METHODS: dict[MethodName, Method] = {"guarded": Guarded(), "sfuda": Sfuda(), "shot": SHOT, **BASELINES}


def train(recordings: Iterable[Recording], *, progress: Progress = silent, **options: object) -> Model:
    """Train a source model on labelled recordings. The options are those of `TrainOptions`.

    One network is trained with some data held out, to measure accuracy. The model is a second, trained on all of it.
    """
    chosen = TrainOptions.parse(**options)
    return _train(chosen.method, TrainingSet.of(as_list(recordings), chosen), chosen, progress)


def adapt(
    model: Model,
    recordings: Recording | Iterable[Recording],
    *,
    source: Iterable[Recording] | None = None,
    progress: Progress = silent,
    **options: object,
) -> Model:
    """A new model for these recordings, with a `report`. The options are those of `AdaptOptions`.

    Recordings that have labels count as anchors. An adapted model starts again from its source model.
    A baseline also needs the labelled `source` recordings, and `non_private=True` to acknowledge that.
    """
    chosen = AdaptOptions.parse(**options)
    name, recordings = chosen.method or model.manifest.method, as_list(recordings)
    _check_privacy(name, chosen, has_source=source is not None)
    method, parent = _tuned(name, chosen), model.manifest.parent or model.digest
    if source is not None:
        data = source_set(as_list(source), model.manifest)
        if source_method(model.manifest.method) != source_method(name):
            model.manifest.layout.conform(recordings)  # before the long work, not after it
            model = _stand_in(model, name, data, chosen, stretch(progress, 0, 0.5))
            progress = stretch(progress, 0.5, 1)
        method = replace(method, source=replace(data, layout=model.manifest.layout))
    if method.architecture != model.manifest.architecture:
        raise OptionError(
            f"The {name} method needs another network than this model's, which was made by {model.manifest.method}. "
            f"Leave the method out, or train with {name} too."
        )
    start = model.source or model.network
    with _seeded(chosen) as device:
        network, report = adapt_network(method, start, model.manifest, recordings, device, progress)
    progress(1)
    mark = {"non_private": source is not None or model.manifest.non_private}
    changes = {"method": name, "parent": parent, "report": report.model_copy(update=mark), **mark}
    return Model(model.manifest.model_copy(update=changes), network, start)


def source_method(name: MethodName) -> MethodName:
    """The method that trains this one's source model. Methods that give the same answer can share one."""
    return (name in BASELINES and BASELINES[name].starts_from) or name


def takes(name: MethodName, option: str) -> bool:
    """Whether a method has this one of the options in `Tuning`."""
    return hasattr(METHODS[name], option)


def choose_device(wanted: Device) -> torch.device:
    cuda = wanted != "cpu" and torch.cuda.is_available()
    if wanted == "cuda" and not cuda:
        raise OptionError("This machine has no CUDA device that torch can use. Use --device auto or cpu.")
    return torch.device("cuda" if cuda else "cpu")


def _train(name: MethodName, data: TrainingSet, options: TrainOptions | AdaptOptions, progress: Progress) -> Model:
    method = _tuned(name, options)
    window = min(data.layout.window, LONGEST_WINDOWS.get(method.architecture, MAX_WINDOW))
    data = replace(data, layout=replace(data.layout, window=window))
    with _seeded(options) as device:
        held_out = measure_held_out(method, data, options.seed, device, stretch(progress, 0, 0.5))
        network = fit_network(method, data, device, stretch(progress, 0.5, 1))
    manifest = Manifest(
        architecture=method.architecture,
        method=name,
        classes=tuple(data.signals),
        healthy=data.healthy,
        channels=data.layout.channels,
        units=dict(data.layout.units),
        rate=data.layout.rate,
        window=data.layout.window,
        held_out=held_out,
    )
    return Model(manifest, network)


def _stand_in(model: Model, name: MethodName, data: TrainingSet, options: AdaptOptions, progress: Progress) -> Model:
    """The source model that a baseline starts from, under the name and version of the one that it replaces."""
    trained = _train(name, data, options, progress)
    identity = model.manifest.model_dump(include={"name", "version"})
    return Model(trained.manifest.model_copy(update=identity), trained.network)


def _check_privacy(name: MethodName, options: AdaptOptions, *, has_source: bool) -> None:
    if name in BASELINES and not (has_source and options.non_private):
        raise OptionError(
            f"The {name} method is non-private: it trains on the source's own recordings. Give them with --source and "
            "acknowledge that with --non-private (in Python, source= and non_private=True), or use a private method."
        )
    if has_source and name not in BASELINES:
        raise OptionError(
            f"The {name} method uses no source recordings. Leave them out, or give --method one of: "
            f"{', '.join(BASELINES)}."
        )


def _tuned(name: MethodName, options: TrainOptions | AdaptOptions) -> Any:
    changes = options.model_dump(include=set(Tuning.model_fields), exclude_none=True)
    if unknown := [option for option in changes if not takes(name, option)]:
        raise OptionError(f"The {name} method has no {' or '.join(unknown)}. Leave that out, or use another --method.")
    method: Any = METHODS[name]
    return replace(method, **changes) if changes else method


@contextmanager
def _seeded(options: TrainOptions | AdaptOptions) -> Iterator[torch.device]:
    """Choose the device and seed torch, leaving the caller's random state as it was."""
    device = choose_device(options.device)
    with (
        torch.random.fork_rng(devices=[torch.cuda.current_device()] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        torch.enable_grad(),
    ):
        torch.manual_seed(options.seed)
        yield device
