"""A fault's signature: the direction in which it leaves the healthy state, and the part at which it shows impacts.

Like assets differ in where their healthy state lies, and a fault grows. The direction depends little on either.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from faultferry.models.guarded.network import SpectralCnn
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import TINY, ViewSpace
from faultferry.models.manifest import Manifest
from faultferry.models.site_faults import SiteFault


def signature_of(network: SpectralCnn, manifest: Manifest, examples: Tensor) -> tuple[Tensor, Tensor, str | None]:
    """The views of the examples' mean and of its healthy state, and the part. `examples` are the network's inputs."""
    features, mean = network.features, examples.mean(0, keepdim=True)
    healthy = _healthy_point(network, manifest, features.describe(mean).points)
    return mean[0, :, : features.widths[0]], features.space.restored(healthy)[0], None


def best_match(
    network: SpectralCnn, manifest: Manifest, inputs: Tensor, known: int | None, faults: Sequence[SiteFault]
) -> tuple[SiteFault, float] | None:
    space = network.features.space
    point = network.features.describe(inputs[None]).points
    healthy = _healthy_point(network, manifest, point)
    views = torch.cat([torch.frombuffer(each.packed, dtype=torch.float32) for each in faults])
    faulty, theirs = space(views.view(-1, *space.mean.shape)).unflatten(0, (-1, 2)).unbind(1)
    similarity, number = _similarities(space, point - healthy, faulty - theirs).max(0)
    return (faults[int(number)], min(float(similarity), 1)) if similarity > SETTINGS.least_similarity else None


def _healthy_point(network: SpectralCnn, manifest: Manifest, point: Tensor) -> Tensor:
    features, number = network.features, manifest.healthy_number
    return (features.asset if features.asset.seen[number] else features.source).points[number, None]


def _similarities(space: ViewSpace, departure: Tensor, others: Tensor) -> Tensor:
    """The cosines, averaged over the views."""
    lengths = (space.squared_norms(departure) * space.squared_norms(others)).sqrt() + TINY**2
    return torch.stack([view.sum(1) for view in space.views(departure * others)], 1) / lengths @ space.votes
