"""Training a source model, and measuring it on data that it has not seen."""

import numpy as np
import torch

from faultferry.methods.method import Method
from faultferry.methods.training_set import MAX_WINDOWS_A_CLASS, TrainingSet
from faultferry.models.architectures import build_network
from faultferry.models.network import Network, in_batches
from faultferry.models.results import HeldOut
from faultferry.progress import Progress
from faultferry.recordings.windows import Windows


def fit_network(method: Method, data: TrainingSet, device: torch.device, progress: Progress) -> Network:
    network = build_network(method.architecture, len(data.layout.channels), data.layout.window, len(data.signals))
    windows, classes = data.windows()
    network.ranges.fit(map(torch.from_numpy, windows.batches()))
    inputs, labels = network.to(device).prepare(windows), torch.from_numpy(classes).to(device)
    method.fit(network, inputs, labels, progress)
    network.eval().fit_familiarity(inputs, labels)
    return network


def measure_held_out(method: Method, data: TrainingSet, seed: int, device: torch.device, progress: Progress) -> HeldOut:
    """Train a network on part of the data, and test it on the rest."""
    kept, held, split = data.hold_out(seed)
    by_class, tested = {}, 0
    if any(held.values()):
        network = fit_network(method, kept, device, progress)
        for number, (label, signals) in enumerate(held.items()):
            if signals:
                windows = Windows.covering(signals, data.layout.window)
                windows = windows.only(windows.evenly(MAX_WINDOWS_A_CLASS))
                by_class[label] = float(
                    (in_batches(network, network.prepare(windows)).argmax(1) == number).double().mean()
                )
                tested += len(windows)
    accuracy = float(np.mean(list(by_class.values()))) if by_class else None
    return HeldOut(accuracy=accuracy, by_class=by_class, split=split, windows=tested, cautions=data.warnings())
