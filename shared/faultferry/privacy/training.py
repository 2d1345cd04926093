"""Differentially private training of the default network.

The windows give only noisy statistics. The method then trains as usual, on synthetic inputs drawn from those.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from faultferry.methods.devices import seeded
from faultferry.methods.guarded.method import Guarded
from faultferry.methods.source import source_manifest
from faultferry.methods.training_set import MIN_WINDOWS, TrainingSet
from faultferry.models.architectures import Shape
from faultferry.models.guarded.network import SpectralCnn
from faultferry.models.guarded.orders import lines_of
from faultferry.models.manifest import Guarantee
from faultferry.models.model import Model
from faultferry.models.network import Network, in_batches
from faultferry.models.results import Examination, HeldOut
from faultferry.options import PrivacyUnit, TrainOptions
from faultferry.privacy.accounting import delta_for
from faultferry.privacy.budget import Budget, Entropy, Units
from faultferry.privacy.cuts import Cut, cuts_of
from faultferry.privacy.estimates import class_spectra, usual_magnitudes
from faultferry.privacy.impacts import part_shares, synthetic_lines
from faultferry.progress import Progress, stretch
from faultferry.recordings.recording import Recording

IMPACTS_SHARE = 0.6  # of the budget, where there are orders
RANGE = 8  # times either side of a channel's usual magnitude, in place of its true least and most
ENOUGH = 200  # units of each class, times epsilon, for one channel. docs/privacy.md has the measurement.


def guarantee_for(data: TrainingSet, epsilon: float, unit: PrivacyUnit) -> Guarantee:
    return Guarantee(unit=unit, epsilon=epsilon, delta=delta_for(sum(_counts(data, unit))))


def train_privately(
    data: TrainingSet, recordings: Sequence[Recording], options: TrainOptions, progress: Progress
) -> Model:
    """`options` must have an epsilon."""
    assert options.epsilon
    guarantee = guarantee_for(data, options.epsilon, options.privacy_unit)
    with seeded(options.seed, options.device):
        network, held_out, examination = fit_and_examine(data, recordings, guarantee, options.seed, progress)
    manifest = source_manifest(options.method, Guarded.architecture, data, held_out, guarantee)
    return Model(manifest, network, examination=examination)


def fit_and_examine(
    data: TrainingSet,
    recordings: Sequence[Recording],
    guarantee: Guarantee,
    seed: int,
    progress: Progress,
    entropy: Entropy | None = None,
) -> tuple[Network, HeldOut, Examination]:
    """No unit is both trained and tested on, so each of the two may spend the whole budget."""
    rng, kept, held, split = np.random.default_rng(seed), {}, {}, {}
    for label, cut in cuts_of(data, guarantee.unit, recordings).items():
        kept[label], held[label], split[label] = cut.hold_out(rng)
    network = fit_privately(data, kept, Budget.of(guarantee, entropy), progress)
    confusion, signs = {}, []
    for number, (label, cut) in enumerate(held.items()):
        if len(cut.windows):
            called = in_batches(network, network.prepare(cut.windows)).argmax(1)
            confusion[label] = dict(zip(split, called.bincount(minlength=len(split)).tolist(), strict=True))
            signs.append(Units([cut.line_units]).means(torch.where(called == number, 1.0, -1.0)[:, None]))
    examination = Examination(confusion=confusion, split=split)
    cautions = data.missing_healthy() + _too_little(data, guarantee)
    accuracy = _least_accuracy(signs, Budget.of(guarantee, entropy)) if signs else None
    return network, HeldOut(accuracy=accuracy, untested=examination.untested, cautions=cautions), examination


def fit_privately(data: TrainingSet, cuts: dict[str, Cut], budget: Budget, progress: Progress) -> Network:
    """Of `data`, only the layout and the classes are read."""
    network = Shape.of_layout(Guarded.architecture, data.layout, [*data.signals], data.healthy).build_spectral()
    each = max(MIN_WINDOWS // len(cuts), 100)
    # The levels are not estimated, so the layer that reads them stays blank.
    synthetic = torch.zeros(each * len(cuts), len(data.layout.channels), sum(network.front_end.widths))
    views, _, lines = torch.split(synthetic, network.front_end.widths, -1)
    if network.features.orders:
        for_impacts, budget = budget.divided(IMPACTS_SHARE)
        measured = torch.cat([lines_of(cut.windows, len(data.layout.parts)) for cut in cuts.values()])
        healthy = [*cuts].index(data.healthy) if data.healthy else None
        units = Units([cut.line_units for cut in cuts.values()])
        shares = part_shares(network.features.orders, measured, healthy, units, for_impacts)
        lines[:] = synthetic_lines(shares, each)[:, None]
    progress(0.3)
    centres, deviations = _spectra(network, [*cuts.values()], budget)
    labels = torch.arange(len(cuts)).repeat_interleave(each)
    views[:] = centres[labels] + deviations * torch.randn_like(views)
    Guarded().fit(network, synthetic, labels, stretch(progress, 0.7, 1))
    return network.eval()


def _spectra(network: SpectralCnn, cuts: list[Cut], budget: Budget) -> tuple[Tensor, Tensor]:
    """Each class's centre and the deviation around those. The channels' ranges are set on the way."""
    views, units, size = network.front_end.views, Units([cut.units for cut in cuts]), cuts[0].windows.size
    batches = (torch.from_numpy(batch) for cut in cuts for batch in cut.windows.batches())
    levels, measured = map(torch.cat, zip(*((_levels(batch), views(batch)) for batch in batches), strict=True))
    deviation, magnitude = usual_magnitudes(levels, units, budget)
    network.ranges.low[:2] = torch.stack([magnitude, deviation]) / RANGE
    network.ranges.high[:] = torch.stack([RANGE * magnitude, 6 * RANGE * deviation, torch.ones_like(magnitude)])
    white_noise = views(deviation[:, None] * torch.randn(16, len(deviation), size)).mean(0)
    return class_spectra(measured, views.sizes, white_noise, magnitude, units, budget)


def _levels(windows: Tensor) -> Tensor:
    return torch.stack([windows.std(-1), windows.abs().amax(-1)], 1)


def _least_accuracy(signs: list[Tensor], budget: Budget) -> float:
    """Less twice its noise, so that luck does not make a poor model look good. A sign is 1 for right, -1 for wrong."""
    noise = math.hypot(*(budget.noise(1, len(own)) for own in signs)) / len(signs)
    return round(min(max((1 + float(budget.means(1, *signs).mean()) - 2 * noise) / 2, 0), 1), 2)


def _counts(data: TrainingSet, unit: PrivacyUnit) -> list[int]:
    """Of each class's units."""
    size = data.layout.window
    return [len(own) if unit == "recording" else sum(len(s) // size for s in own) for own in data.signals.values()]


def _too_little(data: TrainingSet, guarantee: Guarantee) -> list[str]:
    needed = math.ceil(ENOUGH * math.sqrt(len(data.layout.channels)) / guarantee.epsilon)
    if min(_counts(data, guarantee.unit)) >= needed:
        return []
    seconds = f" ({needed * data.layout.window / data.layout.rate:,.0f} s)" * (guarantee.unit == "window")
    return [
        f"At epsilon {guarantee.epsilon:g} the noise can drown a class with under about {needed:,} {guarantee.unit}s"
        f"{seconds}, and some have fewer. Add recordings, or train with a larger `epsilon`."
    ]
