"""The table of methods, and `train` and `adapt`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch

from faultferry.errors import OptionError
from faultferry.methods.guarded import Guarded
from faultferry.methods.method import Method
from faultferry.methods.sfuda import SHOT, Sfuda
from faultferry.methods.source import fit_network, measure_held_out
from faultferry.methods.target import adapt_network
from faultferry.methods.training_set import TrainingSet
from faultferry.models.manifest import Manifest
from faultferry.models.model import Model
from faultferry.options import AdaptOptions, MethodName, TrainOptions
from faultferry.progress import Progress, silent, stretch
from faultferry.recordings.recording import Recording, as_list

METHODS: dict[MethodName, Method] = {"guarded": Guarded(), "sfuda": Sfuda(), "shot": SHOT}


def train(recordings: Iterable[Recording], *, progress: Progress = silent, **options: object) -> Model:
    """Train a source model on labelled recordings. The options are `method`, `window`, `healthy`, `seed` and `device`.

    One network is trained with some data held out, to measure accuracy. The model is a second, trained on all of it.
    """
    chosen = TrainOptions.parse(**options)
    method, data = METHODS[chosen.method], TrainingSet.of(as_list(recordings), chosen)
    with _seeded(chosen) as device:
        held_out = measure_held_out(method, data, chosen.seed, device, stretch(progress, 0, 0.5))
        network = fit_network(method, data, device, stretch(progress, 0.5, 1))
    manifest = Manifest(
        architecture=method.architecture,
        method=chosen.method,
        classes=tuple(data.signals),
        healthy=data.healthy,
        channels=data.layout.channels,
        units=dict(data.layout.units),
        rate=data.layout.rate,
        window=data.layout.window,
        held_out=held_out,
    )
    return Model(manifest, network)


def adapt(
    model: Model, recordings: Recording | Iterable[Recording], *, progress: Progress = silent, **options: object
) -> Model:
    """A new model for these recordings, with a `report`. The options are `method`, `seed` and `device`.

    Recordings that have labels count as anchors. An adapted model starts again from its source model.
    """
    chosen = AdaptOptions.parse(**options)
    name = chosen.method or model.manifest.method
    if METHODS[name].architecture != model.manifest.architecture:
        raise OptionError(
            f"The {name} method needs another network than this model's, which was made by {model.manifest.method}. "
            f"Leave the method out, or train with {name} too."
        )
    source = model.source or model.network
    with _seeded(chosen) as device:
        network, report = adapt_network(METHODS[name], source, model.manifest, as_list(recordings), device, progress)
    progress(1)
    changes = {"method": name, "parent": model.manifest.parent or model.digest, "report": report}
    return Model(model.manifest.model_copy(update=changes), network, source)


@contextmanager
def _seeded(options: TrainOptions | AdaptOptions) -> Iterator[torch.device]:
    """Choose the device and seed torch, leaving the caller's random state as it was."""
    cuda = options.device != "cpu" and torch.cuda.is_available()
    if options.device == "cuda" and not cuda:
        raise OptionError("This machine has no CUDA device that torch can use. Use --device auto or cpu.")
    with (
        torch.random.fork_rng(devices=[torch.cuda.current_device()] if cuda else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        torch.enable_grad(),
    ):
        torch.manual_seed(options.seed)
        yield torch.device("cuda" if cuda else "cpu")
