"""The default method: the paper's adaptation, made to hold whichever classes the target has, in whatever shares."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from faultferry.methods.anchors import UNLABELLED
from faultferry.methods.clusters import Clusters, find_clusters
from faultferry.methods.losses import adaptation_loss
from faultferry.methods.matching import match
from faultferry.methods.matching_cost import MatchingCost
from faultferry.methods.method import BATCH, Adaptation, PlainDescent, Target, descend
from faultferry.methods.placement import place_asset, place_source
from faultferry.methods.verdict import CLEAR_LEAD, judge_anchored, judge_kept, judge_matched, judge_too_little
from faultferry.methods.wear import strays
from faultferry.models.manifest import Architecture, Manifest
from faultferry.models.network import Network, in_batches
from faultferry.models.spectral import SpectralCnn
from faultferry.models.timeline import smooth_in_time
from faultferry.progress import Progress

SOURCE_STEPS, TARGET_STEPS, LEARNING_RATE = 40, 20, 0.005
LEAST_GAIN = 5.2  # of the best matching over one state, below which nothing is learned without labels
WINDOWS_A_CLASS = 3
FILTER_ROUNDS = 2
LEAST_VOTE, MOST_VOTE = 0.002, 4
VOTE = 0.25  # where every class is present
LABELS_HELD = 0.9
DOUBTED_RELIABILITY = 0.8


class Guarded:
    """Clusters the target, matches the clusters to classes, and adapts only where that is clear. It has no options."""

    architecture: Architecture = "spectral-cnn"

    def fit(self, network: Network, inputs: Tensor, labels: Tensor, progress: Progress) -> None:
        assert isinstance(network, SpectralCnn)
        points = place_source(network.features, inputs, labels)
        progress(0.5)
        descend(
            PlainDescent(network, LEARNING_RATE),
            lambda rows: cross_entropy(network.classify(points[rows]), labels[rows]),
            _balanced_batches(labels, SOURCE_STEPS),
        )
        progress(1)

    def adapt(self, network: Network, manifest: Manifest, target: Target, progress: Progress) -> Adaptation:
        assert isinstance(network, SpectralCnn)
        if target.length < (needed := WINDOWS_A_CLASS * len(manifest.classes)):
            return judge_too_little(target.length, needed, manifest)
        features, healthy, anchored = network.features, manifest.healthy_number, target.anchors != UNLABELLED
        points = in_batches(features.space, target.inputs)
        clusters = find_clusters(points, features.space, len(manifest.classes))
        progress(0.3)
        matching = match(MatchingCost(clusters, features, target, healthy), clusters.cuts)
        progress(0.6)
        if matching.gain >= LEAST_GAIN and (anchored.any() or not _one_familiar_state(network, clusters, target)):
            classes = matching.classes.to(points.device)
            learned = anchored | ~strays(features, clusters, classes, target.anchors, healthy)[clusters.of_window]
            matched = classes[clusters.of_window][learned]
            labels = _filter(network, points[learned], matched, target.anchors[learned], target.recordings[learned])
            _fine_tune(network, points[learned], labels)
            result = judge_matched(matching, matched, labels, learned)
            features.asset.vouched[:] = features.asset.seen
            if healthy >= 0 and matching.leads[healthy] < CLEAR_LEAD:
                features.asset.vouched[healthy] = 0
        elif anchored.any():
            _place(network, points[anchored], target.anchors[anchored], LEAST_VOTE)
            result = judge_anchored()
            features.asset.vouched[:] = features.asset.seen
        else:
            place_asset(features, points, in_batches(network.classify, points).argmax(1))
            result = judge_kept(manifest)
        if result.adapted and result.doubts:
            features.reliability[:] = DOUBTED_RELIABILITY
        return replace(result, telling=clusters.typical_windows(points, len(manifest.classes)))


def _one_familiar_state(network: SpectralCnn, clusters: Clusters, target: Target) -> bool:
    """A fault that varies a lot can look like several states, but not to a source that knows it."""
    return len(network.features.evidence(clusters.centres).argmax(1).unique()) == 1 and target.distance <= 1


def _filter(network: SpectralCnn, points: Tensor, labels: Tensor, anchors: Tensor, recordings: Tensor) -> Tensor:
    """Double nearest-centroid filtering, in the network's own measure of distance."""

    def place(labels: Tensor) -> Tensor:
        labels = torch.where(anchors == UNLABELLED, labels, anchors)
        _place(network, points, labels, VOTE * len(labels.unique()) / len(network.features.source.points))
        return labels

    labels = place(labels)
    for _ in range(FILTER_ROUNDS):
        labels = place(smooth_in_time(in_batches(network.classify, points).softmax(1), recordings).argmax(1))
    return labels


def _fine_tune(network: SpectralCnn, points: Tensor, labels: Tensor) -> None:
    """The paper's loss. Batches that hold the present classes equally make its assumption true."""
    present, numbers = labels.unique(return_inverse=True)

    def loss(rows: Tensor) -> Tensor:
        logits = network.classify(points[rows])[:, present]  # so that nothing pushes the absent classes away
        return adaptation_loss(logits, numbers[rows], label_weight=1.0, information_weight=0.1)

    descend(PlainDescent(network.features.train(), LEARNING_RATE), loss, _balanced_batches(labels, TARGET_STEPS))


def _place(network: SpectralCnn, points: Tensor, labels: Tensor, least_vote: float) -> None:
    """The asset's centres get the least vote that makes the labels hold, so they undo no more than they must."""
    place_asset(network.features, points, labels)
    weights = 1 / labels.bincount()[labels]
    vote = least_vote
    while vote < MOST_VOTE:
        network.features.vote[:] = vote
        right = in_batches(network.classify, points).argmax(1) == labels
        vote *= 2  # also after the last try, or the windows would lie right at the boundary
        if weights[right].sum() >= LABELS_HELD * weights.sum():
            break
    network.features.vote[:] = vote


def _balanced_batches(labels: Tensor, count: int) -> Tensor:
    return torch.multinomial(1 / labels.bincount()[labels], count * BATCH, replacement=True).view(count, BATCH)
