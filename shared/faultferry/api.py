"""The table of methods, and `train`, `audit` and `adapt`."""

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch

from faultferry.errors import OptionError, RecordingError
from faultferry.methods.baselines.source import source_set
from faultferry.methods.baselines.table import BASELINES
from faultferry.methods.guarded.method import Guarded
from faultferry.methods.method import Method
from faultferry.methods.sfuda import SHOT, Sfuda
from faultferry.methods.source import fit_network, train_network
from faultferry.methods.target import adapt_network
from faultferry.methods.training_set import TrainingSet
from faultferry.models.manifest import LONGEST_WINDOWS, Guarantee, Manifest
from faultferry.models.model import Model
from faultferry.models.network import Network
from faultferry.models.results import Examination, HeldOut
from faultferry.options import MAX_WINDOW, AdaptOptions, Device, MethodName, TrainOptions, Tuning
from faultferry.privacy.budget import Budget, Entropy
from faultferry.privacy.cuts import cuts_of
from faultferry.privacy.results import SANE_EPSILON, MembershipAudit
from faultferry.privacy.training import fit_privately, guarantee_for, train_privately
from faultferry.privacy.units import training_set
from faultferry.progress import Progress, silent, stretch
from faultferry.recordings.notes import collecting_into
from faultferry.recordings.overlaps import in_fixed_order
from faultferry.recordings.recording import Recording, as_list

METHODS: dict[MethodName, Method] = {"guarded": Guarded(), "sfuda": Sfuda(), "shot": SHOT, **BASELINES}


def train(recordings: Iterable[Recording], *, progress: Progress = silent, **options: object) -> Model:
    """Train a source model on labelled recordings. The options are those of `TrainOptions`."""
    chosen = TrainOptions.parse(**options)
    data = training_set(recordings := as_list(recordings), chosen)
    if not chosen.epsilon:
        return _train(chosen.method, data, chosen, progress)
    method, guarantee = _tuned(chosen.method, chosen), guarantee_for(data, chosen.epsilon, chosen.privacy_unit)
    with _seeded(chosen):
        trained = train_privately(method, data, recordings, guarantee, chosen.seed, progress)
    return _model(chosen.method, data, *trained, guarantee)


def audit(recordings: Iterable[Recording], *, progress: Progress = silent, **options: object) -> MembershipAudit:
    """How well the windows and recordings that trained a model can be told from others. Give it what `train` was given.

    Neither the seed nor the recordings' order changes the AUCs, so training again does not draw another verdict.
    """
    from faultferry.privacy.membership import audit_membership  # scipy.stats takes half a second to import

    chosen = TrainOptions.parse(**options).model_copy(update={"seed": 0})
    method, recordings = _tuned(chosen.method, chosen), as_list(recordings)
    data, entropy = _suited(training_set(in_fixed_order(recordings), chosen), method), random.Random(0).randbytes

    def fit(members: TrainingSet, progress: Progress) -> Network:
        if chosen.epsilon:
            budget = Budget.of(guarantee_for(data, chosen.epsilon, chosen.privacy_unit), entropy)
            return fit_privately(method, members, cuts_of(members, chosen.privacy_unit), budget, progress)
        return fit_network(method, members, device, progress)

    with _seeded(chosen) as device:
        found = audit_membership(data, fit, stretch(progress, 0, 0.9))
        if found.verdict != "passes":
            found = found.model_copy(update={"private_accuracy": _private_accuracy(recordings, chosen, entropy)})
    progress(1)
    return found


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
    # The guarantee does not cover what was learned here.
    changes = {"method": name, "parent": parent, "privacy": None, "report": report.model_copy(update=mark), **mark}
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
        raise OptionError("This machine has no CUDA device that torch can use. Use `device` auto or cpu.")
    return torch.device("cuda" if cuda else "cpu")


def _train(name: MethodName, data: TrainingSet, options: TrainOptions | AdaptOptions, progress: Progress) -> Model:
    method = _tuned(name, options)
    data = _suited(data, method)
    with _seeded(options) as device:
        return _model(name, data, *train_network(method, data, options.seed, device, progress))


def _model(
    name: MethodName,
    data: TrainingSet,
    network: Network,
    held_out: HeldOut,
    examination: Examination,
    guarantee: Guarantee | None = None,
) -> Model:
    manifest = Manifest(
        architecture=METHODS[name].architecture,
        method=name,
        classes=tuple(data.signals),
        healthy=data.healthy,
        channels=data.layout.channels,
        units=dict(data.layout.units),
        rate=data.layout.rate,
        window=data.layout.window,
        parts=data.layout.parts,
        held_out=held_out,
        privacy=guarantee,
    )
    return Model(manifest, network, examination=examination)


def _private_accuracy(recordings: list[Recording], chosen: TrainOptions, entropy: Entropy) -> float | None:
    """What a guarantee would cost an owner whose model has not passed. None if these recordings can have none."""
    options = TrainOptions(window=chosen.window, healthy=chosen.healthy, epsilon=SANE_EPSILON)
    try:
        with collecting_into([]):  # its notes have been told
            data = training_set(recordings, options)
    except RecordingError:
        return None
    guarantee = guarantee_for(data, SANE_EPSILON, chosen.privacy_unit)
    return train_privately(METHODS["guarded"], data, recordings, guarantee, options.seed, silent, entropy)[2].accuracy


def _suited(data: TrainingSet, method: Method) -> TrainingSet:
    window = min(data.layout.window, LONGEST_WINDOWS.get(method.architecture, MAX_WINDOW))
    return replace(data, layout=replace(data.layout, window=window))


def _stand_in(model: Model, name: MethodName, data: TrainingSet, options: AdaptOptions, progress: Progress) -> Model:
    """The source model that a baseline starts from, under the name and version of the one that it replaces."""
    trained = _train(name, data, options, progress)
    identity = model.manifest.model_dump(include={"name", "version"})
    return Model(trained.manifest.model_copy(update=identity), trained.network)


def _check_privacy(name: MethodName, options: AdaptOptions, *, has_source: bool) -> None:
    if name in BASELINES and not (has_source and options.non_private):
        raise OptionError(
            f"The {name} method is non-private: it trains on the source's own recordings. Give them with `source` and "
            "acknowledge that with `non_private`, or use a private method."
        )
    if has_source and name not in BASELINES:
        raise OptionError(
            f"The {name} method uses no source recordings. Leave them out, or give `method` one of: "
            f"{', '.join(BASELINES)}."
        )


def _tuned(name: MethodName, options: TrainOptions | AdaptOptions) -> Any:
    changes = options.model_dump(include=set(Tuning.model_fields), exclude_none=True)
    if unknown := [option for option in changes if not takes(name, option)]:
        raise OptionError(f"The {name} method has no {' or '.join(unknown)}. Leave that out, or use another `method`.")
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
