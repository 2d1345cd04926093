"""Training a source model, and measuring it on data that it has not seen."""

import torch

from faultferry.methods.method import Method
from faultferry.methods.training_set import MAX_WINDOWS_A_CLASS, TrainingSet
from faultferry.models.architectures import Shape
from faultferry.models.network import Network, in_batches
from faultferry.models.results import Examination, HeldOut, Split
from faultferry.progress import Progress, stretch
from faultferry.recordings.windows import Windows


def train_network(
    method: Method, data: TrainingSet, seed: int, device: torch.device, progress: Progress
) -> tuple[Network, HeldOut, Examination]:
    """One network trains on part of the data, and is tested on the rest. The result is a second, trained on all."""
    kept, held, split = data.hold_out(seed)
    examination = Examination(confusion={}, split=split)
    if any(held.signals.values()):
        examination = examine(fit_network(method, kept, device, stretch(progress, 0, 0.5)), held, split)
    accuracy = examination.accuracy and round(examination.accuracy, 2)
    held_out = HeldOut(accuracy=accuracy, untested=examination.untested, cautions=data.warnings())
    return fit_network(method, data, device, stretch(progress, 0.5, 1)), held_out, examination


def blank_network(method: Method, data: TrainingSet) -> Network:
    return Shape.of_layout(method.architecture, data.layout, [*data.signals], data.healthy).build()


def fit_network(method: Method, data: TrainingSet, device: torch.device, progress: Progress) -> Network:
    network = blank_network(method, data)
    windows, classes = data.windows()
    network.calibrate(windows, torch.tensor([channel in data.giveaways for channel in data.layout.channels]))
    inputs, labels = network.to(device).prepare(windows), torch.from_numpy(classes).to(device)
    method.fit(network, inputs, labels, progress)
    network.eval().fit_familiarity(inputs, labels)
    return network


def examine(network: Network, held: TrainingSet, split: dict[str, Split]) -> Examination:
    confusion = {}
    for label, signals in held.signals.items():
        if signals:
            windows = Windows.covering(signals, held.layout.window).with_spans(held.spans_of(label))
            called = in_batches(network, network.prepare(windows.only(windows.evenly(MAX_WINDOWS_A_CLASS)))).argmax(1)
            confusion[label] = dict(zip(split, called.bincount(minlength=len(split)).tolist(), strict=True))
    return Examination(confusion=confusion, split=split)
