"""Differentially private training of the default network.

The windows give only noisy statistics. The method then trains as usual, on made-up inputs drawn from those.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from faultferry.methods.method import Method
from faultferry.methods.source import blank_network, examine
from faultferry.methods.training_set import MIN_WINDOWS, TrainingSet
from faultferry.models.guarded.network import SpectralCnn
from faultferry.models.manifest import Guarantee
from faultferry.models.network import Network
from faultferry.models.results import Examination, HeldOut, Split
from faultferry.privacy.budget import Budget, Entropy
from faultferry.privacy.estimates import Estimator, usual_magnitudes
from faultferry.privacy.units import separate_windows, stretches_of
from faultferry.progress import Progress, stretch
from faultferry.recordings.recording import Samples

MOST_WINDOWS = 100_000
LARGEST_DELTA = 1e-5
RANGE = 8  # times either side of a channel's usual magnitude, in place of its true least and most
ENOUGH = 1000  # windows of each class, times epsilon. docs/privacy.md has the measurement.


def guarantee_for(data: TrainingSet, epsilon: float) -> Guarantee:
    """Delta is well under the chance of any one window."""
    windows = sum(len(signal) // data.layout.window for signals in data.signals.values() for signal in signals)
    return Guarantee(epsilon=epsilon, delta=min(LARGEST_DELTA, 10.0 ** -math.ceil(math.log10(10 * windows))))


def train_privately(
    method: Method,
    data: TrainingSet,
    guarantee: Guarantee,
    seed: int,
    progress: Progress,
    entropy: Entropy | None = None,
) -> tuple[Network, HeldOut, Examination]:
    """No window is both trained and tested on, so each of the two may spend the whole budget."""
    kept, held, split = data.hold_out(seed)
    network = fit_privately(method, kept, Budget.of(guarantee, entropy), progress)
    size = data.layout.window
    tested = {label: _tested(data.signals[label], own, split[label], size) for label, own in held.signals.items()}
    examination = examine(network, replace(held, signals=tested, spans={}), split)
    cautions = data.missing_healthy() + _too_little(data, guarantee)
    accuracy = _least_accuracy(examination, Budget.of(guarantee))
    return network, HeldOut(accuracy=accuracy, untested=examination.untested, cautions=cautions), examination


def fit_privately(method: Method, data: TrainingSet, budget: Budget, progress: Progress) -> Network:
    network, size = blank_network(method, data), data.layout.window
    assert isinstance(network, SpectralCnn)
    most = MOST_WINDOWS // len(data.signals)
    groups = [separate_windows(signals, size, most) for signals in data.signals.values()]
    batches = (torch.from_numpy(batch) for windows in groups for batch in windows.batches())
    deviation, magnitude = usual_magnitudes(torch.cat([*map(_levels, batches)]), budget)
    network.ranges.low[:2] = torch.stack([magnitude, deviation]) / RANGE
    network.ranges.high[:] = torch.stack([RANGE * magnitude, 6 * RANGE * deviation, torch.ones_like(magnitude)])
    progress(0.2)

    views = network.front_end.views
    white_noise = views(deviation[:, None] * torch.randn(16, len(deviation), size)).mean(0)
    estimator = Estimator(views.sizes, budget)
    measured = [network.prepare(windows)[..., : sum(views.sizes)] for windows in groups]
    centres, deviations = estimator.classes(measured, white_noise, magnitude)
    labels = torch.arange(len(centres)).repeat(max(MIN_WINDOWS // len(centres), 100))
    made_up = centres[labels] + deviations * torch.randn(len(labels), *deviations.shape)
    # Only the views are estimated, so the layer that reads the levels stays blank.
    method.fit(
        network, torch.nn.functional.pad(made_up, (0, network.front_end.widths[1])), labels, stretch(progress, 0.7, 1)
    )
    return network.eval()


def _tested(whole: list[Samples], held: list[Samples], split: Split, size: int) -> list[Samples]:
    """Windows counted from their recording's start, or a change to one could turn two of the test's answers."""
    if split == "time":  # this moves back into the gap of one window that follows the training part
        held = [whole[0][(len(whole[0]) - len(held[0])) // size * size :]]
    return held and stretches_of(separate_windows(held, size, MOST_WINDOWS))


def _levels(windows: Tensor) -> Tensor:
    return torch.stack([windows.std(-1), windows.abs().amax(-1)], 1)


def _least_accuracy(examination: Examination, budget: Budget) -> float | None:
    """Less twice its noise, so that luck does not make a poor model look good."""
    tested = [(row[label], sum(row.values())) for label, row in examination.confusion.items()]
    if not tested:
        return None
    signs = [torch.where(torch.arange(total) < right, 1.0, -1.0)[:, None] for right, total in tested]
    noise = math.hypot(*(budget.noise(1, total) for _, total in tested)) / len(tested)
    return round(min(max((1 + float(budget.means(1, *signs).mean()) - 2 * noise) / 2, 0), 1), 2)


def _too_little(data: TrainingSet, guarantee: Guarantee) -> list[str]:
    needed = math.ceil(ENOUGH / guarantee.epsilon)
    if all(sum(len(s) // data.layout.window for s in signals) >= needed for signals in data.signals.values()):
        return []
    seconds = needed * data.layout.window / data.layout.rate
    return [
        f"At epsilon {guarantee.epsilon:g} the noise can drown a class with under about {needed:,} windows "
        f"({seconds:,.0f} s), and some have fewer. Add recordings, or train with a larger --epsilon."
    ]
