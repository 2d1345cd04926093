"""The membership audit: can an attacker with the file tell which windows trained it?

A model has trained on all of its data, so a twin is attacked. Windows are held out of it at random, which makes them
like its training windows in every other way: a twin that leaks nothing scores 0.5.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.stats import binom, binomtest, norm, rankdata
from torch import Tensor

from faultferry.methods.training_set import HELD_OUT_SHARE, MAX_WINDOWS_A_CLASS, TrainingSet
from faultferry.models.guarded.network import SpectralCnn
from faultferry.models.network import Network, in_batches
from faultferry.privacy.results import Estimate, MembershipAudit
from faultferry.privacy.units import separate_windows, stretches_of
from faultferry.recordings.overlaps import places_of
from faultferry.recordings.recording import Samples

LEAST_OTHERS = 5
FALSE_POSITIVES = 0.01
ERROR = 0.05

Scores = NDArray[np.float64]
Attack = Callable[[Network, int, Tensor], Tensor]  # high for what looks like a training window of that class


def _confidence(network: Network, label: int, inputs: Tensor) -> Tensor:
    logits: Tensor = network(inputs)
    return logits[:, label] - logits.index_fill(1, torch.tensor([label]), -torch.inf).logsumexp(1)


def _familiarity(network: Network, label: int, inputs: Tensor) -> Tensor:
    return -network.assess(inputs)[1]


def _nearness(network: Network, label: int, inputs: Tensor) -> Tensor:
    assert isinstance(network, SpectralCnn)
    features = network.features
    return -features.source.distances(features.space, features.describe(inputs).points)[:, label, :2].sum(1)


ATTACKS: dict[str, Attack] = {"the model's confidence": _confidence, "how familiar a window looks": _familiarity}
SPECTRAL_ATTACKS = ATTACKS | {"the distance from a class's mean spectrum": _nearness}


def audit_membership(data: TrainingSet, fit: Callable[[TrainingSet], Network], seed: int) -> MembershipAudit:
    rng, size = np.random.default_rng(seed), data.layout.window
    windows = {k: separate_windows(_without_overlaps(v), size, MAX_WINDOWS_A_CLASS) for k, v in data.signals.items()}
    trained = {label: rng.permutation(len(own)) >= int(HELD_OUT_SHARE * len(own)) for label, own in windows.items()}
    is_member = np.concatenate([*trained.values()])
    audit = MembershipAudit(members=int(is_member.sum()), others=int((~is_member).sum()))
    if audit.others < LEAST_OTHERS:
        return audit
    members = {label: stretches_of(own.only(trained[label])) for label, own in windows.items()}
    twin = fit(TrainingSet(replace(data.layout, parts=()), data.healthy, members))  # a window is too short for orders
    twin.cpu()
    inputs = [twin.prepare(own) for own in windows.values()]
    attacks = SPECTRAL_ATTACKS if isinstance(twin, SpectralCnn) else ATTACKS
    scores = {name: _scores(attack, twin, inputs) for name, attack in attacks.items()}
    error = ERROR / len(attacks)  # the best of several is lucky more often than one
    aucs = {name: area_under_curve(each[is_member], each[~is_member], error) for name, each in scores.items()}
    rates = [true_positives(each[is_member], each[~is_member], error) for each in scores.values()]
    best = max(aucs, key=lambda name: aucs[name].value)
    highest = max(filter(None, rates), key=lambda rate: rate.value, default=None)
    return audit.model_copy(update={"attack": best, "auc": aucs[best], "true_positives": highest})


def area_under_curve(members: Scores, others: Scores, error: float = ERROR) -> Estimate:
    """With Newcombe's score interval, which unlike a bootstrap stays wide when a few windows separate perfectly."""
    m, n = len(members), len(others)
    value = float((rankdata(np.concatenate([members, others]))[:m].sum() - m * (m + 1) / 2) / (m * n))

    def beyond(auc: float) -> float:
        variance = auc * (1 - auc) * (1 + ((m + n) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))) / (m * n)
        return float(abs(value - auc) - norm.isf(error / 2) * variance**0.5)

    inside = min(max(value, 1e-9), 1 - 1e-9)
    low, high = (end if value == end else brentq(beyond, inside, end) for end in (0.0, 1.0))
    return Estimate(value=value, low=low, high=high)


def true_positives(members: Scores, others: Scores, error: float = ERROR) -> Estimate | None:
    """The interval allows for the threshold, too, having been set on few windows."""
    if len(others) < 1 / FALSE_POSITIVES:
        return None
    descending = np.sort(others)[::-1]
    fewest, most = map(int, binom.interval(1 - error / 2, len(others), FALSE_POSITIVES))

    def found(passing: int) -> Any:
        return binomtest(int((members > descending[passing]).sum()), len(members))

    low = found(fewest - 1).proportion_ci(1 - error / 2).low if fewest else 0
    value = found(int(FALSE_POSITIVES * len(others))).statistic
    return Estimate(value=value, low=low, high=found(most).proportion_ci(1 - error / 2).high)


def _scores(attack: Attack, twin: Network, inputs: list[Tensor]) -> Scores:
    """As ranks within each class, since the attacker knows a window's class."""
    ranks = [rankdata(in_batches(partial(attack, twin, label), own)) for label, own in enumerate(inputs)]
    return np.concatenate([own / (len(own) + 1) for own in ranks])


def _without_overlaps(signals: list[Samples]) -> list[Samples]:
    """A held-out window that shares samples with a training window would hide the leak."""
    kept, free_from = [], dict[int, int]()
    for (group, start), signal in sorted(zip(places_of(signals), signals, strict=True), key=lambda pair: pair[0]):
        if start >= free_from.get(group, 0):
            kept.append(signal)
            free_from[group] = start + len(signal)
    return kept
