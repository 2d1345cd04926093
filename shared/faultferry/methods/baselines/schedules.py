"""Each paper's schedule: the epochs on the source alone, and then those on both domains."""

import math
from typing import NamedTuple


class Epoch(NamedTuple):
    rate: float  # as a share of the learning rate
    weight: float = 0  # of the loss terms


Stages = tuple[list[Epoch], list[Epoch]]


def equal_stages(epochs: int, adapts: bool) -> Stages:
    """As many epochs for each stage as the source-free method has."""
    return [Epoch(1)] * epochs, _ramped([1.0] * epochs * adapts)


def thirds(epochs: int, adapts: bool) -> Stages:
    """Transformer-JMMD's: the source alone for the first third, and a tenth of the rate for the last."""
    rates = [1 if epoch < 2 * epochs / 3 else 0.1 for epoch in range(epochs)]
    alone = epochs // 3 if adapts else epochs
    return list(map(Epoch, rates[:alone])), _ramped(rates[alone:])


def _ramped(rates: list[float]) -> list[Epoch]:
    """Over 100 epochs, this is equation 38 of the Transformer-JMMD paper."""
    return [Epoch(rate, 2 / (1 + math.exp(-10 * done / len(rates))) - 1) for done, rate in enumerate(rates, 1)]
