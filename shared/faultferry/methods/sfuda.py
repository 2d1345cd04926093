"""Source-free adaptation as published."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.optim.swa_utils import update_bn

from faultferry.methods.anchors import UNLABELLED
from faultferry.methods.losses import adaptation_loss, centroid_labels
from faultferry.methods.method import BATCH, Adaptation, Target, descend, source_loss
from faultferry.models.manifest import Architecture, Manifest
from faultferry.models.network import Network, in_batches
from faultferry.progress import Progress


def epoch_batches(windows: int, most: int | None) -> list[Tensor]:
    """Shuffled row numbers. The last batch may be as small as one."""
    return list(torch.randperm(windows)[:most].split(BATCH))


@dataclass(frozen=True)
class Sfuda:
    """Trains the feature network on the target, under the frozen classifier, to minimise

        label_weight * CE(p, pseudo-labels) - information_weight * (H(mean of p) - mean of H(p))

    where p is a window's softmax. Nearest-centroid filtering renews the pseudo-labels in each of the `epochs`, which
    draw at most `epoch_windows` windows. The defaults are the paper's.

    Wang, Zhang and Miao, "Source free unsupervised domain adaptation for electro-mechanical actuator fault
    diagnosis", Chinese Journal of Aeronautics, 2023.
    """

    label_weight: float = 1.0
    information_weight: float = 0.1
    learning_rate: float = 0.01
    epochs: int = 30
    epoch_windows: int | None = None
    architecture: Architecture = "waveform-cnn"

    def fit(self, network: Network, inputs: Tensor, labels: Tensor, progress: Progress) -> None:
        optimiser = torch.optim.Adam(network.parameters(), self.learning_rate, fused=True)
        for epoch in range(self.epochs):
            descend(optimiser, source_loss(network, inputs, labels), epoch_batches(len(inputs), self.epoch_windows))
            progress((epoch + 1) / self.epochs)

    def adapt(self, network: Network, manifest: Manifest, target: Target, progress: Progress) -> Adaptation:
        optimiser = torch.optim.Adam(network.features.parameters(), self.learning_rate, fused=True)
        for epoch in range(self.epochs):
            self._adapt_for_an_epoch(network, target, optimiser)
            progress((epoch + 1) / self.epochs)
        update_bn((target.inputs[rows] for rows in epoch_batches(len(target.inputs), None)), network.features)
        return Adaptation(
            adapted=True,
            reason="This method always adapts.",
            doubts=["This method assumes that every class is equally common, and has no check against harm."],
        )

    def _adapt_for_an_epoch(self, network: Network, target: Target, optimiser: torch.optim.Optimizer) -> None:
        # BatchNorm's running statistics lag far behind the weights, so the labels use those of shuffled batches.
        order = torch.randperm(len(target.inputs))
        features = in_batches(network.features.train(), target.inputs[order])[order.argsort()]
        guessed = centroid_labels(features, network.classifier(features).softmax(1))
        labels = torch.where(target.anchors == UNLABELLED, guessed, target.anchors)

        def loss(rows: Tensor) -> Tensor:
            logits = network(target.inputs[rows])
            return adaptation_loss(
                logits, labels[rows], label_weight=self.label_weight, information_weight=self.information_weight
            )

        descend(optimiser, loss, epoch_batches(len(labels), self.epoch_windows))


# Liang, Hu and Feng, "Do we really need to access the source data?", ICML 2020.
SHOT = Sfuda(label_weight=0.3, information_weight=1.0, learning_rate=0.001)
