import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax

from faultferry.methods.losses import adaptation_loss, centroid_labels, mutual_information
from faultferry.models.published.waveform import QuickPReLU


def logits_of(probabilities):
    return torch.tensor(probabilities).log().clamp(min=-80)


@pytest.mark.parametrize(
    ("probabilities", "nats"),
    [
        ([[1.0, 0.0], [0.0, 1.0]], math.log(2)),  # sure, and even
        ([[1.0, 0.0], [1.0, 0.0]], 0),  # sure, but all one class
        ([[0.5, 0.5], [0.5, 0.5]], 0),  # even, but unsure
        ([[0.9, 0.1], [0.3, 0.7]], 0.673012 - (0.325083 + 0.610864) / 2),  # H(0.6) - mean of H(0.9) and H(0.3)
    ],
)
def test_mutual_information_of_worked_cases(probabilities, nats):
    assert mutual_information(logits_of(probabilities)).item() == pytest.approx(nats, abs=1e-5)


@given(st.integers(0, 999), st.integers(1, 30), st.integers(2, 6))
def test_mutual_information_is_the_divergence_of_the_joint_from_its_marginals(seed, windows, classes):
    logits = np.random.default_rng(seed).normal(scale=3, size=(windows, classes))
    joint = softmax(logits, axis=1) / windows
    expected = np.sum(joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0))))
    assert mutual_information(torch.tensor(logits)).item() == pytest.approx(expected, abs=1e-5)


def test_the_loss_weighs_cross_entropy_against_information():
    logits, labels = logits_of([[0.9, 0.1], [0.3, 0.7]]), torch.tensor([0, 1])
    loss = adaptation_loss(logits, labels, label_weight=1, information_weight=0.1)
    assert loss.item() == pytest.approx(-(math.log(0.9) + math.log(0.7)) / 2 - 0.1 * 0.205038, abs=1e-5)


def test_the_second_round_of_centroids_corrects_the_first():
    # The first centroids lie at 0 and 55.4 degrees, so 30 goes to class 1. The second lie at 12.5 and 70.9.
    angles = torch.tensor([0.0, 25, 30, 90, 90]).deg2rad()
    features = torch.stack([angles.cos(), angles.sin()], 1)
    probabilities = torch.tensor([[1.0, 0], [0, 1], [0, 1], [0, 1], [0, 0.7]])
    assert centroid_labels(features, probabilities).tolist() == [0, 0, 0, 1, 1]


def test_a_class_with_no_weight_gets_no_window():
    features = torch.tensor([[1.0, 0], [1, 0], [-1, 0]])
    assert centroid_labels(features, torch.tensor([[0.0, 1]] * 3)).tolist() == [1, 1, 1]


@given(st.integers(0, 999))
def test_centroid_labels_match_a_plain_computation(seed):
    rng = np.random.default_rng(seed)
    features, probabilities = rng.normal(size=(40, 5)), softmax(rng.normal(scale=2, size=(40, 3)), axis=1)
    soft = [np.average(features, axis=0, weights=column) for column in probabilities.T]
    first = cdist(features, soft, "cosine").argmin(1)
    present = np.unique(first)
    second = present[cdist(features, [features[first == k].mean(0) for k in present], "cosine").argmin(1)]
    assert centroid_labels(torch.tensor(features), torch.tensor(probabilities)).tolist() == second.tolist()


@given(st.integers(0, 999), st.floats(-2, 2))
def test_the_quick_prelu_has_torchs_values_and_gradients(seed, slope):
    inputs, weights = torch.tensor(np.random.default_rng(seed).normal(size=(2, 3, 4, 5))).float().requires_grad_()

    def results(layer):
        return (outputs := layer(inputs)), *torch.autograd.grad(outputs, [inputs, layer.weight], weights)

    torch.testing.assert_close(results(QuickPReLU(init=slope)), results(torch.nn.PReLU(init=slope)))
