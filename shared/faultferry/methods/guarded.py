"""The default method: the paper's adaptation, made to hold when classes are not equally common."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from faultferry.methods.anchors import UNLABELLED
from faultferry.methods.graph import NeighbourGraph
from faultferry.methods.losses import adaptation_loss, centroid_labels
from faultferry.methods.method import BATCH, Adaptation, Target, descend, source_loss
from faultferry.models.manifest import Architecture, Manifest
from faultferry.models.network import Network, in_batches
from faultferry.models.spectral import SpectralCnn
from faultferry.progress import Progress

ROUNDS = 5
ONE_STATE = 0.35
DOMINANT_SHARE = 0.6
FAR = 2.0


class Guarded:
    architecture: Architecture = "spectral-cnn"

    def fit(self, network: Network, inputs: Tensor, labels: Tensor, progress: Progress) -> None:
        assert isinstance(network, SpectralCnn)
        network.features.fit_standardisation(inputs, _equalising_weights(labels))
        optimiser = torch.optim.AdamW(network.parameters(), 0.003, fused=True)
        for done in range(ROUNDS):
            descend(optimiser, source_loss(network, inputs, labels), _balanced_batches(labels, 30))
            progress((done + 1) / ROUNDS)
        network.features.spread[:] = in_batches(network.eval(), inputs).var(0).sum()

    def adapt(self, network: Network, manifest: Manifest, target: Target, progress: Progress) -> Adaptation:
        assert isinstance(network, SpectralCnn)
        inputs, classes = target.inputs, len(manifest.classes)
        if len(inputs) < 2 * classes:
            reason = f"There are {len(inputs)} windows, and adapting needs at least {2 * classes}."
            return Adaptation(False, reason, ["There is too little data to judge."])
        graph = NeighbourGraph(network.locate(inputs))
        distance = float(network.familiarity(network.locate(inputs)).median())
        if _spread(network, inputs, graph) < ONE_STATE:
            reason = "The recordings seem to show one state, and adapting to it would blur the others."
            return Adaptation(False, reason, ["One state cannot show whether the others would be told apart."])

        def anchored(probabilities: Tensor) -> Tensor:
            known = one_hot(target.anchors.clamp(min=0), classes)
            return torch.where(target.anchors[:, None] == UNLABELLED, probabilities, known)

        for _ in range(ROUNDS):
            probabilities = graph.smooth(anchored(in_batches(network, inputs).softmax(1)))
            if probabilities.argmax(1).bincount().max() < DOMINANT_SHARE * len(inputs):
                probabilities = _share_out(probabilities)
            network.features.fit_standardisation(inputs, _equalising_weights(probabilities.argmax(1)))
        labels = centroid_labels(
            in_batches(network.features, inputs), one_hot(probabilities.argmax(1), classes).float()
        )
        labels = anchored(graph.smooth(one_hot(labels, classes) + probabilities)).argmax(1)
        progress(0.5)

        def loss(rows: Tensor) -> Tensor:
            return adaptation_loss(network(inputs[rows]), labels[rows], label_weight=1.0, information_weight=0.1)

        optimiser = torch.optim.AdamW(network.features.train().parameters(), 0.003, fused=True)
        descend(optimiser, loss, _balanced_batches(labels, 80))
        doubts = ["The recordings lie far from the source's."] if distance > FAR else []
        return Adaptation(True, "The recordings show several states.", doubts)


def _spread(network: SpectralCnn, inputs: Tensor, graph: NeighbourGraph) -> float:
    """The variance of the logits that neighbours agree on, as a share of the source's."""
    logits = in_batches(network, inputs - inputs.mean(0) + network.features.mean)
    centred = logits - logits.mean(0)
    return float((centred * centred[graph.nearest[:, 1:]].mean(1)).sum(1).mean() / network.features.spread)


def _share_out(probabilities: Tensor) -> Tensor:
    """Sinkhorn balancing: rescale until every class holds the same share."""
    shared = probabilities.square() + 1e-9
    for _ in range(30):
        shared = shared / shared.sum(0)
        shared = shared / shared.sum(1, keepdim=True)
    return shared


def _equalising_weights(labels: Tensor) -> Tensor:
    return 1 / labels.bincount()[labels]


def _balanced_batches(labels: Tensor, count: int) -> Tensor:
    return torch.multinomial(_equalising_weights(labels), count * BATCH, replacement=True).view(count, BATCH)
