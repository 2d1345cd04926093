"""Training a source model, and measuring it on data that it has not seen."""

import numpy as np
import torch

from faultferry.methods.method import Method
from faultferry.methods.training_set import MAX_WINDOWS_A_CLASS, TrainingSet
from faultferry.models.architectures import ARCHITECTURES
from faultferry.models.network import Network, in_batches
from faultferry.models.results import HeldOut
from faultferry.progress import Progress
from faultferry.recordings.windows import Windows


def fit_network(method: Method, data: TrainingSet, device: torch.device, progress: Progress) -> Network:
    network = ARCHITECTURES[method.architecture](len(data.layout.channels), data.layout.window, len(data.signals))
    windows, classes = data.windows()
    inputs, labels = network.to(device).prepare(windows), torch.from_numpy(classes).to(device)
    method.fit(network, inputs, labels, progress)
    network.familiarity.fit(in_batches(network.eval().locate, inputs), labels)
    return network


def measure_held_out(method: Method, data: TrainingSet, seed: int, device: torch.device, progress: Progress) -> HeldOut:
    """Train a network on part of the data, and test it on the rest."""
    kept, held, split = data.hold_out(seed)
    if not any(held.values()):
        return HeldOut(accuracy=None, by_class={}, split=split, windows=0)
    network = fit_network(method, kept, device, progress)
    by_class, tested = {}, 0
    for number, (label, signals) in enumerate(held.items()):
        if signals:
            windows = Windows.covering(signals, data.layout.window).thinned(MAX_WINDOWS_A_CLASS)
            by_class[label] = float((in_batches(network, network.prepare(windows)).argmax(1) == number).double().mean())
            tested += len(windows)
    return HeldOut(accuracy=float(np.mean(list(by_class.values()))), by_class=by_class, split=split, windows=tested)
