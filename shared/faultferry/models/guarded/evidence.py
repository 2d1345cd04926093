"""Which channels, bands and orders lie behind the default network's answer."""

import math

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d

from faultferry.models.guarded.view_space import TINY, ViewSpace
from faultferry.models.guarded.views import VIEWS
from faultferry.models.manifest import Manifest
from faultferry.models.results import MOST_EVIDENCE, Evidence


def band_evidence(
    space: ViewSpace, differences: Tensor, spreads: Tensor, strengths: Tensor, manifest: Manifest
) -> list[list[Evidence]]:
    """For each window, the two bands or the level in which each channel differs most from the healthy centre.

    `spreads` is shaped (windows, views, channels), and `strengths` (windows, channels).
    """
    parts, names = space.views(differences), [*VIEWS]

    def standard(view: str) -> Tensor:
        number = names.index(view)
        size = space.sizes[number]
        return torch.unflatten(parts[number], 1, (-1, size)) / (spreads[:, number, :, None] / size).sqrt()

    count = min(16, space.sizes[0])
    changes = torch.cat([adaptive_avg_pool1d(standard("mean"), count), standard("level")[..., :1]], 2)
    sizes, places = changes.abs().topk(2)
    weighted = (strengths[..., None] * sizes / (sizes[..., :1] + TINY)).flatten(1)
    strongest, picks = weighted.topk(min(MOST_EVIDENCE, weighted.shape[1]))
    rises = changes.gather(2, places).flatten(1).gather(1, picks) > 0

    def edge(number: int) -> float:
        return float(f"{manifest.rate / 2 * number / count:.3g}")

    def describe(strength: float, pick: int, place: int, rise: bool) -> Evidence:
        channel = manifest.channels[pick // 2]
        band = (edge(place), edge(place + 1)) if place < count else None
        change = f"at {band[0]:g}-{band[1]:g} Hz" if band else "in level"
        description = f"{channel}: {'higher' if rise else 'lower'} {change}"
        return Evidence(channel=channel, band=band, strength=strength, description=description)

    columns = (strongest, picks, places.flatten(1).gather(1, picks), rises)
    return [[*map(describe, *row)] for row in zip(*(column.tolist() for column in columns), strict=True)]


def order_evidence(scores: Tensor, manifest: Manifest) -> list[Evidence]:
    """The parts that show impacts in one window. `scores` is shaped (channels, parts)."""
    return [
        Evidence(channel=channel, order=part, strength=math.exp(height), description=f"{channel}: impacts at {part}")
        for channel, heights in zip(manifest.channels, scores.tolist(), strict=True)
        for part, height in zip(manifest.parts, heights, strict=True)
        if height > 0
    ]
