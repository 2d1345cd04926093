"""The default network's parts, on signals whose answers are known."""

import math

import pytest
import torch

from faultferry.models.guarded.amplitudes import KERNELS, LevelShares
from faultferry.models.guarded.centres import Centres
from faultferry.models.guarded.classifier import EvidenceClassifier
from faultferry.models.guarded.damping import undamped
from faultferry.models.guarded.front_end import FrontEnd
from faultferry.models.guarded.orders import LINES, UNKNOWN, OrderConvolution, order_lines
from faultferry.models.guarded.view_space import ViewSpace, nuisance_directions
from faultferry.models.guarded.views import VIEWS, SpectralViews

ORDERS = 3.585, 5.415


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        yield


def views_of(signal):
    views = SpectralViews(len(signal))
    return dict(zip(VIEWS, views(signal[None, None])[0, 0].split(views.sizes), strict=True))


def lines_of(order, *, turns=32, gain=1, slip=0.0):
    """The lines at ORDERS, of noise with impacts at this order."""
    steps = torch.full([1, 8192], turns / 8192)
    passes = (steps.cumsum(1) * order * (1 - slip)).floor()
    signal = torch.randn(1, 8192) + 20 * passes.diff(prepend=torch.zeros(1, 1))
    return order_lines(gain * signal[None], steps, torch.tensor([ORDERS]))


def test_a_tone_peaks_in_its_own_bin_and_has_a_sines_shape():
    views = views_of(torch.sin(2 * math.pi * 9 / 64 * torch.arange(256)))
    assert views["mean"].argmax() == views["typical"].argmax() == 9
    assert views["shape"][:3].tolist() == pytest.approx([0, math.log(0.5**0.5), math.log(1.5)], abs=1e-3)


def test_a_gain_raises_the_spectra_evenly_and_an_offset_moves_only_the_level():
    noise = torch.randn(256)
    plain, louder, offset = views_of(noise), views_of(10 * noise), views_of(noise + 5)
    assert torch.allclose(louder["mean"] - plain["mean"], torch.tensor(math.log(100)), atol=1e-3)
    assert [name for name in VIEWS if not torch.allclose(plain[name], offset[name], atol=1e-2)] == ["level"]


def test_the_front_end_leaves_lines_unknown():
    front_end = FrontEnd(2, 64, slow=True, parts=3)
    *_, lines = front_end(torch.randn(5, 2, 64)).split(front_end.widths, -1)
    assert torch.equal(lines, torch.full([5, 2, 3 * LINES], UNKNOWN))


def test_the_thresholds_divide_the_sources_levels_evenly():
    levels, windows = LevelShares(1), torch.randn(64, 1, 128)
    levels.fit(windows)
    above = levels(windows).mean(0).view(KERNELS, 16) + 0.5
    assert torch.allclose(above, (torch.arange(16).flip(0) + 0.5) / 16, atol=0.01)


def test_damping_shrinks_only_the_direction_that_varies_and_can_be_undone():
    residuals = torch.randn(64, 8) * torch.tensor([1, *[0.001] * 7])
    nuisance = nuisance_directions(residuals, 1)
    damped = residuals - residuals @ nuisance @ nuisance.T
    assert (damped.std(0) / residuals.std(0)).tolist() == pytest.approx([0.1, *[1] * 7], abs=0.05)
    assert torch.allclose(undamped(damped, nuisance), residuals, atol=1e-4)


def test_a_change_is_novel_only_in_its_own_channel():
    space = ViewSpace(2, [4] * len(VIEWS))
    centres, inputs, labels = Centres(1, space), torch.randn(200, 2, 24), torch.zeros(200, dtype=torch.long)
    centres.fit_limits(space, space(inputs), labels, margins=torch.zeros(1))
    assert (centres.log_novelty(space, space(inputs), labels) > 0).float().mean() == pytest.approx(0.05, abs=0.01)
    inputs[:, 1] += 3
    novel = centres.log_novelty(space, space(inputs), labels) > 0
    assert novel.float().mean(0).tolist() == pytest.approx([0.05, 1], abs=0.01)


@pytest.mark.parametrize("change", [{}, {"gain": 1e-3}, {"slip": 0.04}, {"turns": 20}])
@pytest.mark.parametrize(("order", "shown"), [(0, 0), (ORDERS[0], 1), (ORDERS[1], 2)])
def test_impacts_are_put_down_to_their_own_part(order, shown, change):
    assert OrderConvolution(1, 2)(lines_of(order, **change))[0, shown] > 0.9


def test_too_few_turns_leave_the_lines_unknown():
    assert (lines_of(ORDERS[0], turns=4) == UNKNOWN).all()


def test_a_baselines_own_lines_no_longer_count_as_impacts():
    orders, baseline = OrderConvolution(1, 2), torch.cat([lines_of(ORDERS[0]) for _ in range(4)])
    orders.fit_floor(baseline)
    assert (orders.scores(baseline) < 0).all()
    assert orders.scores(lines_of(ORDERS[1]))[0, 0, 1] > 0


def test_clear_impacts_overrule_the_spectra_which_still_choose_within_a_part():
    classifier = EvidenceClassifier(3, slow=False, parts=1)
    classifier.part_chances = torch.tensor([[1, 1e-4], [1e-4, 1], [1e-4, 1]])
    no_impacts, impacts = [0, -100, -50, 1, 0], [0, -100, -50, 0, 1]
    assert classifier(torch.tensor([no_impacts, impacts]).float()).argmax(1).tolist() == [0, 2]
