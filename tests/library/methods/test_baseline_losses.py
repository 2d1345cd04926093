import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from faultferry.methods.baselines import losses
from faultferry.methods.baselines.schedules import equal_stages, thirds
from faultferry.methods.baselines.terms import Adversary, Batch


@st.composite
def domains(draw, fewest=1):
    """Source and target features, of unequal counts."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    return [rng.normal(n, 1 + n, (draw(st.integers(fewest, 12)), 4)) for n in range(2)]


def joined(source, target):
    return torch.tensor(np.concatenate([source, target]))


def kernel(points):
    scale = pdist(points, "sqeuclidean").mean()
    return np.mean([rbf_kernel(points, gamma=1 / (scale * 2.0**power)) for power in range(-2, 3)], 0)


@given(domains(fewest=2))
def test_coral_is_the_distance_between_covariances(pair):
    source, target = pair
    expected = np.linalg.norm(np.cov(source.T) - np.cov(target.T)) ** 2 / (4 * 4**2)
    assert losses.coral(joined(*pair), len(source)).item() == pytest.approx(expected)


@given(domains(), st.integers(1, 2))
def test_joint_mmd_is_the_mmd_of_the_product_of_the_layers_kernels(pair, depth):
    source, target = pair
    layers = [np.concatenate(pair), np.tanh(np.concatenate(pair))][:depth]
    signs = np.array([1 / len(source)] * len(source) + [-1 / len(target)] * len(target))
    expected = signs @ np.prod(list(map(kernel, layers)), 0) @ signs
    assert losses.joint_mmd(list(map(torch.tensor, layers)), len(source)).item() == pytest.approx(expected, abs=1e-6)


@given(domains())
def test_the_domain_loss_weighs_the_domains_equally(pair):
    logits, sizes = joined(*pair)[:, 0], list(map(len, pair))
    expected = log_loss(np.repeat([0, 1], sizes), expit(logits.numpy()), sample_weight=1 / np.repeat(sizes, sizes))
    assert losses.domain_loss(logits, sizes[0]).item() == pytest.approx(expected)


@given(domains(), st.integers(1, 4))
def test_the_triplet_loss_takes_each_windows_hardest_triplet(pair, classes):
    points = np.concatenate(pair)
    labels, distances = np.arange(len(points)) % classes, 2 * cdist(points, points, "cosine")
    hardest = [
        max([0, *(near - far + 1 for near in row[labels == label] for far in row[labels != label])])
        for row, label in zip(distances, labels, strict=True)
    ]
    assert losses.triplet(torch.tensor(points), torch.tensor(labels)).item() == pytest.approx(np.mean(hardest))


def test_the_losses_agree_with_skada():
    pytest.importorskip("skorch")  # which skada.deep needs
    import skada.deep as skada

    rng = np.random.default_rng(0)
    source, target = torch.tensor(rng.normal(size=(9, 5))).float(), torch.tensor(rng.normal(1, 2, (6, 5))).float()
    both = torch.cat([source, target])
    torch.testing.assert_close(losses.coral(both, 9), skada.losses.deepcoral_loss(source, target))
    # skada's kernel falls with the distance and not its square, so it checks the estimator and not our kernel.
    laplacian = (-torch.cdist(both, both) / 2).exp()
    torch.testing.assert_close(losses.discrepancy(laplacian, 9), skada.losses.dan_loss(source, target, sigmas=[2.0]))
    summed = skada.DANNLoss()(domain_pred_s=source[:, 0].sigmoid(), domain_pred_t=target[:, 0].sigmoid())
    torch.testing.assert_close(losses.domain_loss(both[:, 0], 9), summed / 2)


def test_the_features_work_against_the_discriminator():
    adversary, features = Adversary(), torch.randn(6, 256, requires_grad=True)
    inputs = [features, adversary.discriminator[0].weight]
    opposed = torch.autograd.grad(adversary(Batch(4, features, features, torch.zeros(6))), inputs)
    plain = torch.autograd.grad(losses.domain_loss(adversary.discriminator(features), 4), inputs)
    torch.testing.assert_close(opposed, (-plain[0], plain[1]))


@pytest.mark.parametrize(("rows", "sources"), [(2, 1), (5, 1), (5, 4), (4, 2)])
def test_lone_and_identical_windows_leave_the_gradients_finite(rows, sources):
    features = torch.ones(rows, 3, requires_grad=True)
    triplet = losses.triplet(features, torch.zeros(rows))
    (losses.coral(features, sources) + losses.joint_mmd([features, features], sources) + triplet).backward()
    assert features.grad.isfinite().all()


def test_the_schedules_are_the_papers():
    alone, together = thirds(150, True)
    assert alone == [(1, 0)] * 50
    assert [epoch.rate for epoch in together] == [1] * 50 + [0.1] * 50
    assert [epoch.weight for epoch in together] == pytest.approx([math.tanh((k - 50) / 20) for k in range(51, 151)])
    assert thirds(150, False) == ([(1, 0)] * 100 + [(0.1, 0)] * 50, [])
    assert list(map(len, equal_stages(30, True) + equal_stages(30, False))) == [30, 30, 30, 0]
