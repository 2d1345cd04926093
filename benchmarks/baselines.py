"""Times each baseline's training against a plain PyTorch version of it, on the same random windows.

    python benchmarks/baselines.py [METHOD...]

The plain versions are written here with stock layers, a DataLoader and stock Adam, and do the same arithmetic.
A ratio over 1 means that FaultFerry is faster.
"""

import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.optim.swa_utils import update_bn
from torch.utils.data import DataLoader, TensorDataset

from faultferry.methods.anchors import UNLABELLED
from faultferry.methods.baselines.table import BASELINES
from faultferry.methods.method import Target
from faultferry.methods.training_set import TrainingSet
from faultferry.models.architectures import PUBLISHED
from faultferry.progress import silent
from faultferry.recordings.layout import Layout

CLASSES = 4
REPEATS = 5
# Channels and window as in each paper, and enough epochs to time.
SIZES = {
    "waveform-cnn": (4, 256, 1),
    "small-cnn": (1, 128, 12),
    "basic-transformer": (1, 128, 1),
    "enhanced-transformer": (1, 128, 1),
}


class PlainEncoder(nn.Module):
    def __init__(self, enhanced):
        super().__init__()
        self.convolution = nn.Conv1d(1, 1, 3, padding=1) if enhanced else nn.Identity()
        self.linear, self.positions = nn.Sequential(nn.Linear(1, 16), nn.Dropout()), torch.rand(128, 16)
        activation = "gelu" if enhanced else "relu"
        layer = nn.TransformerEncoderLayer(16, 4, 32, 0.5, activation, batch_first=True, norm_first=enhanced)
        layer.self_attn.dropout = layer.dropout1.p = layer.dropout2.p = 0
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, x):
        return self.encoder(self.linear(self.convolution(x).transpose(1, 2)) * 4 + self.positions)


def plain_network(architecture):
    """The layers up to the last but one of the features, the last, and the classifier."""

    def convolution(inputs, outputs, kernel, activation):
        return nn.Sequential(nn.Conv1d(inputs, outputs, kernel), nn.BatchNorm1d(outputs), activation())

    def dense(inputs, outputs, activation):
        return nn.Sequential(nn.Linear(inputs, outputs), activation(), nn.Dropout())

    if architecture == "waveform-cnn":
        blocks = [convolution(*sizes, nn.PReLU) for sizes in [(1, 16, 15), (16, 32, 3), (32, 64, 3), (64, 128, 3)]]
        body = [nn.Flatten(), nn.Unflatten(1, (1, -1)), *blocks[:2], nn.MaxPool1d(2), *blocks[2:]]
        body += [nn.AdaptiveAvgPool1d(4), nn.Flatten(), nn.Linear(512, 256)]
        head = nn.Sequential(dense(256, 128, nn.PReLU), dense(128, 64, nn.PReLU), nn.Linear(64, CLASSES))
        return nn.Sequential(*body), nn.PReLU(), head
    if architecture == "small-cnn":
        body, size = [convolution(1, 8, 16, nn.ReLU), convolution(8, 16, 3, nn.ReLU), nn.AdaptiveMaxPool1d(4)], 64
    else:
        body, size = [PlainEncoder(architecture == "enhanced-transformer")], 128 * 16
    body += [nn.Flatten(), dense(size, 256, nn.GELU), dense(256, 256, nn.GELU)]
    return nn.Sequential(*body), dense(256, 256, nn.GELU), nn.Linear(256, CLASSES)


def plain_mmd(*layers):
    kernel, n = 1, len(layers[0][0])
    for source, target in layers:
        both = torch.cat([source, target])
        distances = torch.cdist(both, both) ** 2
        kernel = kernel * sum(torch.exp(-distances / (distances.mean().detach() * 2**k)) for k in range(-2, 3)) / 5
    return kernel[:n, :n].mean() + kernel[n:, n:].mean() - 2 * kernel[:n, n:].mean()


def plain_triplet(features, labels):
    unit, same = F.normalize(features), labels[:, None] == labels
    distances = torch.cdist(unit, unit) ** 2
    return F.relu((distances * same).amax(1) - (distances + 1e9 * same).amin(1) + 1).mean()


def train_plainly(name, layers, source, labels, target, epochs):
    body, last, head = layers
    terms = {term.__name__ for term in BASELINES[name].terms}
    judge = nn.Sequential(nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 1))
    optimiser = torch.optim.Adam(nn.ModuleList([*layers, judge]).parameters(), BASELINES[name].learning_rate)
    source_batches = DataLoader(TensorDataset(source, labels), 64, shuffle=True)
    target_batches = DataLoader(target, 64, shuffle=True) if terms else [None] * len(source_batches)
    for _ in range(epochs):
        for (xs, ys), xt in zip(source_batches, target_batches, strict=True):
            fs = last(hs := body(xs))
            loss = F.cross_entropy(head(fs), ys, label_smoothing=BASELINES[name].label_smoothing)
            if terms:
                ft = last(ht := body(xt))
            if "Coral" in terms:
                loss = loss + F.mse_loss(fs.T.cov(), ft.T.cov()) / 4
            if "Mmd" in terms:
                loss = loss + plain_mmd((fs, ft))
            if "JointMmd" in terms:
                loss = loss + plain_mmd((hs, ht), (fs, ft))
            if "Adversary" in terms:
                both = torch.cat([fs, ft])
                both.register_hook(torch.neg)
                domains = (torch.arange(len(both)) >= len(fs)).float()
                loss = loss + F.binary_cross_entropy_with_logits(judge(both)[:, 0], domains)
            if "SourceTriplet" in terms:
                loss = loss + plain_triplet(fs, ys)
            if "JointTriplet" in terms:
                loss = loss + plain_triplet(torch.cat([fs, ft]), torch.cat([ys, head(ft).argmax(1)]))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    if terms:
        update_bn([*source.split(64), *target.split(64)], body)


def compare(name):
    """The best seconds of each version, for the stage that takes a method longest."""
    architecture = BASELINES[name].architecture
    channels, window, epochs = SIZES[architecture]
    rng = np.random.default_rng(0)
    signals = {str(n): [rng.standard_normal((5000, channels), np.float32)] for n in range(CLASSES)}
    data = TrainingSet(Layout(tuple("abcd"[:channels]), 100, window), None, signals)
    windows, classes = data.windows()
    source, labels = torch.from_numpy(np.concatenate(list(windows.batches()))), torch.from_numpy(classes)
    target = torch.randn_like(source)

    method = replace(BASELINES[name], epochs=epochs, source=data)
    network = PUBLISHED[architecture](channels, window, CLASSES)
    if method.terms:
        none = torch.full([len(target)], UNLABELLED)
        rows = torch.arange(len(target))
        unlabelled = Target(network.front_end(target), none, rows, 3.0 * rows, none, len(target), 0.0 * rows)
        ours = partial(method.adapt, network, None, unlabelled, silent)
    else:
        ours = partial(method.fit, network, network.front_end(source), labels, silent)
    alone, together = method.schedule(epochs, bool(method.terms))
    plain = partial(train_plainly, name, plain_network(architecture), source, labels, target, len(together or alone))
    return np.min([[seconds(ours), seconds(plain)] for _ in range(REPEATS)], 0)


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    torch.set_num_threads(1)  # so that processor time is the time taken, whatever else is running
    print(f"{'method':22}{'ours, s':>9}{'plain, s':>10}{'ratio':>7}")
    for name in sys.argv[1:] or BASELINES:
        ours, plain = compare(name)
        print(f"{name:22}{ours:9.2f}{plain:10.2f}{plain / ours:7.2f}", flush=True)
