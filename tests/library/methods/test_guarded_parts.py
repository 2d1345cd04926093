"""The default method's steps, one at a time, on points that are placed by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from faultferry.methods.anchors import UNLABELLED
from faultferry.methods.guarded import naming, verdict
from faultferry.methods.guarded.clusters import Clusters, find_clusters
from faultferry.methods.guarded.matching import match
from faultferry.methods.guarded.matching_cost import MatchingCost
from faultferry.methods.guarded.naming import Basis, Survey, name_states
from faultferry.methods.guarded.outliers import find_outliers
from faultferry.methods.guarded.placement import place_asset, place_source
from faultferry.methods.guarded.suggestions import worth_labelling
from faultferry.methods.method import Target
from faultferry.models.guarded.network import SpectralCnn
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import group_means
from faultferry.models.manifest import Manifest
from faultferry.models.results import HeldOut

CLASSES = ("healthy", "jam", "spall", "wear")
EACH = 30
MANIFEST = Manifest(
    architecture="spectral-cnn",
    method="guarded",
    classes=CLASSES,
    healthy="healthy",
    channels=("x",),
    rate=2000,
    window=64,
    held_out=HeldOut(accuracy=1, untested=[], cautions=[]),
)
WIDTH = sum(SpectralCnn(1, 64, 4).front_end.widths)
# One more centre than there are classes, for an unknown fault, and then a direction to shift in.
*CENTRES, SHIFT = torch.randn(6, 1, WIDTH, generator=torch.Generator().manual_seed(0))


def inputs_of(states, shift=0.0):
    """What the front end might give for EACH windows of each state, and their states."""
    truth = torch.tensor(states).repeat_interleave(EACH)
    return torch.stack(CENTRES)[truth] + shift * SHIFT + 0.1 * torch.randn(len(truth), 1, WIDTH), truth


def target_of(states, shift=0.0):
    """Each window is a recording of its own, with no label."""
    inputs, truth = inputs_of(states, shift)
    rows, none = torch.arange(len(truth)), torch.full_like(truth, UNLABELLED)
    return Target(inputs, none, rows, 3.0 * rows, none, len(truth), 0.0 * rows), truth


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        yield


@pytest.fixture
def network(seeded):
    network = SpectralCnn(1, 64, len(CLASSES))
    place_source(network, *inputs_of([0, 1, 2, 3]))
    return network


def one_cluster_each(network, target):
    """A cluster for each run of EACH windows."""
    features, of_window = network.features, torch.arange(len(target.inputs)) // EACH
    centres = group_means(features.describe(target.inputs).points, of_window)
    return Clusters(of_window, centres, features.source.spreads[0], torch.zeros(1, len(centres), dtype=torch.long))


def terms_of(network, target, *matchings):
    return MatchingCost(one_cluster_each(network, target), network.features, target, 0)._terms(torch.tensor(matchings))


def test_each_cluster_holds_one_state_and_the_tree_rejoins_them(network):
    target, truth = target_of([0, 1, 2, 3], shift=1)
    clusters = find_clusters(network.features.describe(target.inputs).points, network.features.space, 4)
    assert len(clusters.centres) == 2 * 4 + 4
    for groups, count in [(clusters.of_window, 12), (clusters.cuts[3][clusters.of_window], 4)]:
        assert len(torch.stack([groups, truth], 1).unique(dim=0)) == count


def test_averaging_before_clustering_stays_within_a_recording():
    points, times = torch.tensor([[0.0], [3], [6], [100]]), torch.tensor([0.0, 1, 2, 10])
    assert naming._with_neighbours(points, times)[:, 0].tolist() == [1.5, 3, 4.5, 100]


@pytest.mark.parametrize(
    ("term", "wrong"),
    [("scatter", [0, 0, 1, 2]), ("fit", [0, 2, 1, 3]), ("inconsistency", [0, 2, 1, 3])],
)
def test_a_cost_term_prefers_the_true_matching(network, term, wrong):
    true, other = terms_of(network, target_of([0, 1, 2, 3], shift=1)[0], [0, 1, 2, 3], wrong)[term]
    assert true + 1 < other


def test_the_scatter_and_fit_terms_follow_their_equations(network):
    target, _ = target_of([0, 1, 1, 3], shift=1)
    matching, space, source = [0, 1, 1, 3], network.features.space, network.features.source
    terms, clusters = terms_of(network, target, matching), one_cluster_each(network, target).centres
    of_class = group_means(clusters, torch.tensor(matching))
    expected = of_class[[0, 1, 3]].mean(0) + 0.7 * (source.points - source.points[[0, 1, 3]].mean(0))
    for term, centres in [("scatter", of_class), ("fit", expected)]:
        value = space.pooled(space.squared_norms(clusters - centres[matching]) + source.spreads[0].sum(1)).sum()
        assert float(terms[term]) == pytest.approx(float(value), abs=0.01)


def test_each_class_has_a_price_and_even_shares_are_cheaper(network):
    terms = terms_of(network, target_of([0, 1, 2, 3])[0], [0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 1])
    assert (terms["classes"] / terms["classes"][0]).tolist() == pytest.approx([1, 2, 2])
    assert terms["imbalance"].tolist() == pytest.approx([0, 0.75 * np.log(0.75) + 0.25 * np.log(0.25), np.log(0.5)])


def test_naming_a_fault_healthy_costs_only_if_a_healthy_state_is_passed_over(network):
    right, swapped, absent = terms_of(network, target_of([0, 1])[0], [0, 1], [1, 0], [2, 1])["healthy_misassignment"]
    assert right == absent == 0
    assert swapped > 1


def test_consecutive_windows_are_cheaper_in_one_class(network):
    target, _ = target_of([0, 0])
    following = torch.cat([torch.arange(EACH, 2 * EACH), torch.full([EACH], UNLABELLED)])
    together, apart = terms_of(network, replace(target, following=following), [0, 0], [0, 1])["time"]
    assert together < apart == 0


def test_each_class_whose_anchors_are_kept_is_rewarded(network):
    target, truth = target_of([0, 1])
    terms = terms_of(network, replace(target, anchors=truth), [0, 1], [0, 2], [1, 0])
    assert terms["anchors"].tolist() == [-2, -1, 0]


def test_the_search_finds_the_true_matching_after_a_shift(network):
    target, truth = target_of([2, 0, 3, 1], shift=2)
    clusters = Survey.of(network, target).clusters
    matching = match(MatchingCost(clusters, network.features, target, 0), clusters.cuts)
    assert torch.equal(matching.classes[clusters.of_window], truth)
    assert matching.gain > SETTINGS.least_gain
    assert matching.lead > SETTINGS.clear_lead


@pytest.mark.parametrize(
    ("states", "labelled", "basis"),
    [([0, 1, 2, 3], False, Basis.MATCHING), ([1, 1], False, Basis.ONE_STATE), ([0, 1], True, Basis.ANCHORS)],
)
def test_states_are_named_on_the_best_basis(network, states, labelled, basis):
    target, truth = target_of(states, shift=0.1)
    target = replace(target, anchors=truth) if labelled else target
    found, labels, _ = name_states(network, Survey.of(network, target), target, 0)
    assert found is basis
    assert torch.equal(labels, truth)


def test_an_unknown_fault_under_a_known_name_is_an_outlier_unless_it_is_labelled_so(network):
    target, truth = target_of([0, 0, 1, 4])
    clusters, labels = one_cluster_each(network, target), truth % 4
    assert torch.equal(find_outliers(network.features, clusters, labels, target), truth == 4)
    assert not find_outliers(network.features, clusters, labels, replace(target, anchors=labels)).any()


def test_absent_classes_move_by_the_shared_shift_and_get_a_wider_spread(network):
    features, (inputs, truth) = network.features, inputs_of([0, 1, 2, 3], shift=1)
    points, present = features.describe(inputs).points, truth < 2
    place_asset(features, points[present], truth[present], 0)
    asset, means = features.asset, group_means(points, truth)
    assert asset.seen.tolist() == [1, 1, 0, 0]
    assert torch.allclose(asset.points[:2], means[:2], atol=1e-5)
    assert (asset.points - means)[2:].norm() < 0.1 * (features.source.points - means)[2:].norm()
    assert (asset.spreads[2] > asset.spreads[0]).all()


def test_a_shifted_state_becomes_familiar_only_once_its_class_is_accepted(network):
    features, (inputs, truth) = network.features, inputs_of([0], shift=1)
    place_asset(features, features.describe(inputs).points, truth, 0)
    later = features.describe(inputs_of([0], shift=1)[0]).points
    assert (features.log_novelty(later, truth) > 0).all()
    features.asset.vouched[0] = 1
    assert (features.log_novelty(later, truth) <= 0).float().mean() > 0.9


@pytest.mark.parametrize(("states", "explained"), [([0, 1, 2, 3], True), ([0, 1, 2, 4], False), ([0, 1, 2], False)])
def test_a_shift_explains_only_a_full_set_of_known_states(network, states, explained):
    inputs, truth = inputs_of(states, shift=1)
    points = network.features.describe(inputs).points
    assert verdict.is_explained_by_shift(network.features, points, truth.clamp(max=3)) == explained


@pytest.fixture
def well_named(network):
    """All classes, as at the source, and the outcome of naming them rightly."""
    target, truth = target_of([0, 1, 2, 3])
    survey = Survey.of(network, target)
    outcome = verdict.Outcome(
        Basis.MATCHING, 5, truth, truth, survey.probabilities, truth, truth < 0, 0 * truth - 1.0, False
    )
    return outcome, survey, target


def test_a_clear_matching_that_the_source_agrees_with_is_trusted(well_named):
    result = verdict.judge(*well_named, well_named[2].anchors, MANIFEST)
    assert (result.adapted, result.doubts) == (True, [])


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({"basis": Basis.UNCLEAR}, "Nothing here shows"),
        ({"lead": 1}, "in another way nearly as well"),
        ({"outliers": torch.arange(4 * EACH) < 6}, "5% of the windows are unlike the others"),
        ({"log_novelty": torch.arange(4 * EACH) - 3.0 * EACH}, "The states named wear are unlike"),
        ({"labels": torch.tensor([0, 2, 1, 3]).repeat_interleave(EACH)}, "names many of the windows otherwise"),
    ],
)
def test_each_flaw_gives_its_own_doubt(well_named, change, doubt):
    outcome, survey, target = well_named
    (found,) = verdict.judge(replace(outcome, **change), survey, target, target.anchors, MANIFEST).doubts
    assert doubt in found


def test_a_known_fault_that_is_labelled_healthy_is_reported(well_named):
    outcome, survey, target = well_named
    target = replace(target, anchors=torch.where(outcome.labels == 1, 0, UNLABELLED))
    result = verdict.judge(outcome, survey, target, target.anchors, MANIFEST)
    assert result.baseline_looks_faulty
    assert 'look like "jam"' in result.doubts[-1]


def test_one_recording_of_each_state_is_suggested_for_labelling(well_named):
    outcome, survey, target = well_named
    assert sorted(outcome.labels[worth_labelling(survey, outcome, target)].tolist()) == [0, 1, 2, 3]
