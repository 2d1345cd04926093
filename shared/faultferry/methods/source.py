"""Training a source model, and measuring it on data that it has not seen."""

import torch

from faultferry.methods.devices import seeded
from faultferry.methods.method import Method
from faultferry.methods.training_set import MAX_WINDOWS_A_CLASS, TrainingSet
from faultferry.models.architectures import Shape
from faultferry.models.manifest import Architecture, Guarantee, Manifest
from faultferry.models.model import Model
from faultferry.models.network import Network, in_batches
from faultferry.models.results import Examination, HeldOut, Split
from faultferry.options import AdaptOptions, MethodName, TrainOptions
from faultferry.progress import Progress, stretch
from faultferry.recordings.windows import Windows


def train_model(
    name: MethodName, method: Method, data: TrainingSet, options: TrainOptions | AdaptOptions, progress: Progress
) -> Model:
    """One network trains on part of the data, and is tested on the rest. The model has a second, trained on all."""
    data = data.suited_to(method.architecture)
    with seeded(options.seed, options.device) as device:
        kept, held, split = data.hold_out(options.seed)
        examination = Examination(confusion={}, split=split)
        if any(held.signals.values()):
            examination = _examine(fit_network(method, kept, device, stretch(progress, 0, 0.5)), held, split)
        network = fit_network(method, data, device, stretch(progress, 0.5, 1))
    accuracy = examination.accuracy and round(examination.accuracy, 2)
    held_out = HeldOut(accuracy=accuracy, untested=examination.untested, cautions=data.warnings())
    return Model(source_manifest(name, method.architecture, data, held_out), network, examination=examination)


def source_manifest(
    name: MethodName, architecture: Architecture, data: TrainingSet, held_out: HeldOut, privacy: Guarantee | None = None
) -> Manifest:
    return Manifest(
        architecture=architecture,
        method=name,
        classes=tuple(data.signals),
        healthy=data.healthy,
        channels=data.layout.channels,
        units=dict(data.layout.units),
        rate=data.layout.rate,
        window=data.layout.window,
        parts=data.layout.parts,
        held_out=held_out,
        privacy=privacy,
    )


def fit_network(method: Method, data: TrainingSet, device: torch.device, progress: Progress) -> Network:
    network = Shape.of_layout(method.architecture, data.layout, [*data.signals], data.healthy).build()
    windows, classes = data.windows()
    network.calibrate(windows, torch.tensor([channel in data.confounded_channels for channel in data.layout.channels]))
    inputs, labels = network.to(device).prepare(windows), torch.from_numpy(classes).to(device)
    method.fit(network, inputs, labels, progress)
    network.eval().fit_familiarity(inputs, labels)
    return network


def _examine(network: Network, held: TrainingSet, split: dict[str, Split]) -> Examination:
    confusion = {}
    for label, signals in held.signals.items():
        if signals:
            windows = Windows.covering(signals, held.layout.window).with_spans(held.spans_of(label))
            called = in_batches(network, network.prepare(windows.only(windows.evenly(MAX_WINDOWS_A_CLASS)))).argmax(1)
            confusion[label] = dict(zip(split, called.bincount(minlength=len(split)).tolist(), strict=True))
    return Examination(confusion=confusion, split=split)
