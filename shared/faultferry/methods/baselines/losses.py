"""Distances between a batch's source and target windows. The first `sources` rows are the source's."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

BANDWIDTHS = (0.25, 0.5, 1, 2, 4)  # times the mean squared distance in the batch
MARGIN = 1.0


def coral(features: Tensor, sources: int) -> Tensor:
    """The distance between covariances (Sun and Saenko, 2016). Zero if a domain's one window gives it none."""
    source, target = features[:sources], features[sources:]
    if min(len(source), len(target)) < 2:
        return features.new_zeros(())
    return (source.T.cov() - target.T.cov()).square().mean() / 4


def joint_mmd(layers: Sequence[Tensor], sources: int) -> Tensor:
    """Squared joint maximum mean discrepancy (Long et al., 2017), which for one layer is the ordinary MMD."""
    return discrepancy(math.prod(map(gaussian_kernel, layers[1:]), start=gaussian_kernel(layers[0])), sources)


def discrepancy(kernel: Tensor, sources: int) -> Tensor:
    """The squared distance between the domains' means, in the space of this kernel matrix."""
    source, target = slice(sources), slice(sources, None)
    return kernel[source, source].mean() + kernel[target, target].mean() - 2 * kernel[source, target].mean()


def gaussian_kernel(features: Tensor) -> Tensor:
    distances = _squared_distances(features)
    scaled = distances / (distances.detach().sum() / (len(features) * (len(features) - 1)) + 1e-12)
    return torch.stack([(-scaled / bandwidth).exp() for bandwidth in BANDWIDTHS]).mean(0)


def domain_loss(logits: Tensor, sources: int) -> Tensor:
    """A discriminator's cross-entropy, with the target as class 1. Each domain counts for half, whatever its size."""
    source, target = logits[:sources], logits[sources:]
    return (
        binary_cross_entropy_with_logits(source, torch.zeros_like(source))
        + binary_cross_entropy_with_logits(target, torch.ones_like(target))
    ) / 2


def reverse_gradient(features: Tensor) -> Tensor:
    """The same values, with their gradient negated."""
    return 2 * features.detach() - features


def triplet(features: Tensor, labels: Tensor) -> Tensor:
    """On the unit sphere, each window's farthest classmate should be nearer, by MARGIN, than any other class."""
    distances, same = _squared_distances(normalize(features)), labels[:, None] == labels
    farthest_same = distances.masked_fill(~same, 0).amax(1)
    nearest_other = distances.masked_fill(same, torch.inf).amin(1)
    return (farthest_same - nearest_other + MARGIN).relu().mean()


def _squared_distances(points: Tensor) -> Tensor:
    centred = points - points.mean(0)  # or a large offset would swamp the differences in rounding
    products = centred @ centred.T
    return (products.diag()[:, None] + products.diag() - 2 * products).clamp(min=0)
