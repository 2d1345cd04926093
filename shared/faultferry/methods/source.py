"""Training a source model, and measuring it on data that it has not seen."""

import torch

from faultferry.methods.method import Method
from faultferry.methods.training_set import MAX_WINDOWS_A_CLASS, TrainingSet
from faultferry.models.architectures import build_network
from faultferry.models.network import Network, in_batches
from faultferry.models.results import Examination, HeldOut, Split
from faultferry.progress import Progress, stretch
from faultferry.recordings.recording import Samples
from faultferry.recordings.windows import Windows


def train_network(
    method: Method, data: TrainingSet, seed: int, device: torch.device, progress: Progress
) -> tuple[Network, HeldOut, Examination]:
    """One network trains on part of the data, and is tested on the rest. The result is a second, trained on all."""
    kept, held, split = data.hold_out(seed)
    examination = Examination(confusion={}, split=split)
    if any(held.values()):
        examination = examine(
            fit_network(method, kept, device, stretch(progress, 0, 0.5)), held, split, data.layout.window
        )
    accuracy = examination.accuracy and round(examination.accuracy, 2)
    held_out = HeldOut(accuracy=accuracy, untested=examination.untested, cautions=data.warnings())
    return fit_network(method, data, device, stretch(progress, 0.5, 1)), held_out, examination


def blank_network(method: Method, data: TrainingSet) -> Network:
    return build_network(method.architecture, len(data.layout.channels), data.layout.window, len(data.signals))


def fit_network(method: Method, data: TrainingSet, device: torch.device, progress: Progress) -> Network:
    network = blank_network(method, data)
    windows, classes = data.windows()
    network.ranges.fit(map(torch.from_numpy, windows.batches()))
    inputs, labels = network.to(device).prepare(windows), torch.from_numpy(classes).to(device)
    method.fit(network, inputs, labels, progress)
    network.eval().fit_familiarity(inputs, labels)
    return network


def examine(network: Network, held: dict[str, list[Samples]], split: dict[str, Split], window: int) -> Examination:
    confusion = {}
    for label, signals in held.items():
        if signals:
            windows = Windows.covering(signals, window)
            called = in_batches(network, network.prepare(windows.only(windows.evenly(MAX_WINDOWS_A_CLASS)))).argmax(1)
            confusion[label] = dict(zip(held, called.bincount(minlength=len(held)).tolist(), strict=True))
    return Examination(confusion=confusion, split=split)
