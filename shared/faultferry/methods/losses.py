"""The parts of source-free adaptation that every method shares (Wang, Zhang and Miao, 2023, section 2.3)."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot


def mutual_information(logits: Tensor) -> Tensor:
    """H(mean of p) - mean of H(p), in nats: high when each window is sure and the classes are used evenly."""
    log_p = logits.log_softmax(1)
    log_mean = log_p.logsumexp(0) - torch.tensor(len(logits)).log()
    return (log_p.exp() * log_p).sum(1).mean() - (log_mean.exp() * log_mean).sum()


def centroid_labels(features: Tensor, probabilities: Tensor) -> Tensor:
    """Double nearest-centroid filtering: centroids weighted by `probabilities`, then by the labels those give."""
    weights = probabilities
    for _ in range(2):
        similarity = features @ normalize(weights.T @ features).T
        labels = similarity.masked_fill(weights.sum(0) == 0, -torch.inf).argmax(1)
        weights = one_hot(labels, probabilities.shape[1]).to(features.dtype)
    return labels


def adaptation_loss(logits: Tensor, labels: Tensor, *, label_weight: float, information_weight: float) -> Tensor:
    """label_weight * CE(logits, labels) - information_weight * MI(logits)."""
    return label_weight * cross_entropy(logits, labels) - information_weight * mutual_information(logits)
