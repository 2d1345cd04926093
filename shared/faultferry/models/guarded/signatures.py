"""A fault's signature: the direction in which it leaves the healthy state, and the part at which it shows impacts.

Like assets differ in where their healthy state lies, and a fault grows. The direction depends little on either.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from faultferry.models.guarded.features import Descriptors
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import TINY, ViewSpace
from faultferry.models.manifest import Manifest
from faultferry.models.site_faults import SiteFault
from faultferry.recordings.names import key

if TYPE_CHECKING:
    from faultferry.models.guarded.network import SpectralCnn


def signature_of(network: "SpectralCnn", manifest: Manifest, examples: Tensor) -> tuple[Tensor, Tensor, str | None]:
    """The views of the examples' mean and of its healthy state, and the part. `examples` are the network's inputs."""
    features, windows = network.features, network.features.describe(examples)
    healthy = _healthy_points(network, manifest, windows.points).mean(0, keepdim=True)
    parts = _parts(network, manifest, windows)
    part = next((each for each in parts if 2 * parts.count(each) > len(parts)), None)
    return examples.mean(0)[:, : features.widths[0]], features.space.restored(healthy)[0], part


def best_match(
    network: "SpectralCnn", manifest: Manifest, inputs: Tensor, faults: Sequence[SiteFault], *, unfamiliar: bool
) -> tuple[SiteFault, float] | None:
    """The fault that fits one window clearly better than any class does, with its similarity."""
    features, window = network.features, network.features.describe(inputs[None])
    space, healthy = features.space, _healthy_points(network, manifest, window.points)
    (part,) = _parts(network, manifest, window)
    if part:  # a fault at another part is another fault, however alike their spectra
        faults = [each for each in faults if key(each.part or "") == part or (unfamiliar and not each.part)]
    if not faults:
        return None
    views = torch.cat([torch.frombuffer(each.packed, dtype=torch.float32) for each in faults])
    faulty, theirs = space(views.view(-1, *space.mean.shape)).unflatten(0, (-1, 2)).unbind(1)
    # From our healthy state too, since the asset may have been commissioned after the fault was named on it.
    departure, directions = window.points - healthy, torch.cat([faulty - theirs, faulty - healthy])
    similarities = _similarities(space, departure, directions).view(2, -1).amax(0).clamp(0, 1)
    by_impacts = torch.tensor([unfamiliar and bool(each.part and part) for each in faults])
    number = int((similarities + by_impacts).argmax())
    fault, similarity = faults[number], float(similarities[number])
    if by_impacts[number]:  # which carry to machines whose spectra are unlike
        return fault, max(similarity, SETTINGS.least_similarity)

    source, asset, reference = features.source, features.asset, manifest.healthy_number
    origin = source.points[reference] if reference >= 0 else healthy
    # Adapting may have learned this very fault as one of the classes, which is then no rival to it.
    shown = (asset.points - healthy)[(asset.seen > 0) & (torch.arange(len(asset.seen)) != reference)]
    shown = shown[_similarities(space, faulty[number] - healthy, shown) < SETTINGS.same_direction]
    rival = float(_similarities(space, departure, torch.cat([source.points - origin, shown])).max())
    # Until an asset's healthy state is known, all that it records shares a departure from the source's.
    least = SETTINGS.least_similarity if reference >= 0 and asset.seen[reference] else SETTINGS.same_direction
    return (fault, similarity) if similarity > least and 1 - similarity < SETTINGS.clearer * (1 - rival) else None


def _healthy_points(network: "SpectralCnn", manifest: Manifest, points: Tensor) -> Tensor:
    """For each point. With no healthy class, the middle of the classes stands in for it."""
    if manifest.healthy is None:
        return network.features.source.points.mean(0).expand_as(points)
    return network.features.against(points, torch.full([len(points)], manifest.healthy_number))[1]


def _parts(network: "SpectralCnn", manifest: Manifest, windows: Descriptors) -> list[str | None]:
    """For each window, the key of the part that shows impacts most, unless a healthy machine shows them too."""
    if not network.features.orders:
        return [None] * len(windows.points)
    impacts = network.features.orders.scores(windows.lines)
    if manifest.healthy:
        impacts = network.unexpected(impacts, torch.full([len(impacts)], manifest.healthy_number))
    scores, numbers = (each.tolist() for each in impacts.amax(1).max(1))
    return [key(manifest.parts[number]) if score > 0 else None for score, number in zip(scores, numbers, strict=True)]


def _similarities(space: ViewSpace, departure: Tensor, others: Tensor) -> Tensor:
    """The cosines, averaged over the views."""
    lengths = (space.squared_norms(departure) * space.squared_norms(others)).sqrt() + TINY**2
    cosines: Tensor = (departure * others) @ space.view_of / lengths
    return cosines @ space.votes
