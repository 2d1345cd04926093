"""The membership audit: can an attacker with the file tell which windows, or which recordings, trained it?

A model has trained on all of its data, so shadow models are attacked instead. Each is trained in the same way without
one fold, which is like the rest in every other way. If they leak nothing, an attack scores 0.5.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor

from faultferry.methods.training_set import MAX_WINDOWS_A_CLASS, TrainingSet
from faultferry.models.network import Network, in_batches
from faultferry.privacy.results import FOLDS, Estimate, MembershipAudit
from faultferry.privacy.roc import ERROR, Scores, area_over_folds, auc_interval, true_positives
from faultferry.privacy.units import joined, separate_windows, stretches_of
from faultferry.progress import Progress, stretch
from faultferry.recordings.windows import Indices, Windows

Attack = Callable[[int, Tensor], Tensor]  # high for what looks like a training window of that class
Fit = Callable[[TrainingSet, Progress], Network]


def _confidence(network: Network, label: int, inputs: Tensor) -> Tensor:
    logits: Tensor = network(inputs)
    return logits[:, label] - logits.index_fill(1, torch.tensor([label]), -torch.inf).logsumexp(1)


def _familiarity(network: Network, label: int, inputs: Tensor) -> Tensor:
    return -network.assess(inputs)[1]


def _nearness(distances: Callable[[Tensor], Tensor], label: int, inputs: Tensor) -> Tensor:
    return -distances(inputs)[:, label]


def _attacks_on(network: Network) -> dict[str, Attack]:
    return {
        "the model's confidence": partial(_confidence, network),
        "how familiar a window looks": partial(_familiarity, network),
        **{name: partial(_nearness, distances) for name, distances in network.class_distances().items()},
    }


def audit_membership(data: TrainingSet, fit: Fit, progress: Progress) -> MembershipAudit:
    # A held-out window that shares samples with a training window would hide the leak.
    signals = map(joined, data.signals.values(), data.places.values())
    windows = [separate_windows(own, data.layout.window, MAX_WINDOWS_A_CLASS) for own in signals]
    singles = [np.arange(len(own)) for own in windows]
    recordings = [np.unique(own.owners, return_inverse=True)[1] for own in windows]
    counts = {label: int(own.max()) + 1 for label, own in zip(data.signals, recordings, strict=True)}
    total = sum(map(len, windows))
    longest = max(len(signal) for own in windows for signal in own.signals) // data.layout.window
    audit = MembershipAudit(members=total, others=total, recordings=counts, longest_recording=longest)
    if total == len(windows):  # one of each class
        return audit
    by_recording = min(counts.values()) >= FOLDS
    folds = _folds(recordings if by_recording else singles)
    attacks, scores = _attack_shadow_models(data, windows, folds, fit, progress)
    attack, auc, rate = _best(attacks, scores, folds, singles)
    audit = audit.model_copy(update={"attack": attack, "auc": auc, "true_positives": rate})
    if by_recording:
        attack, auc, _ = _best(attacks, scores, folds, recordings)
        audit = audit.model_copy(update={"recording_attack": attack, "recording_auc": auc})
    return audit


def _folds(units: list[Indices]) -> list[Indices]:
    """Each window's fold, by class. They do not depend on the seed, so training again gives the same verdict."""
    rng = np.random.default_rng(0)
    return [(rng.permutation(own.max() + 1)[own] + number) % FOLDS for number, own in enumerate(units)]


def _attack_shadow_models(
    data: TrainingSet, windows: list[Windows], folds: list[Indices], fit: Fit, progress: Progress
) -> tuple[list[str], list[Scores]]:
    """The attacks' names, and for each class their scores, shaped (attacks, shadow models, windows)."""
    # An attacker can leave out the speed, and then meets the spectra at their full weight.
    layout, scores = replace(data.layout, parts=()), []
    for fold in range(FOLDS):
        # Every shadow model needs every class, so a lone window is never held out.
        members = [stretches_of(w.only((f != fold) | (len(w) == 1))) for w, f in zip(windows, folds, strict=True)]
        kept = TrainingSet(layout, data.healthy, dict(zip(data.signals, members, strict=True)))
        shadow = fit(kept, stretch(progress, fold / FOLDS, (fold + 1) / FOLDS)).cpu()
        attacks = _attacks_on(shadow)
        scores.append(
            [
                np.stack([in_batches(partial(attack, label), inputs) for attack in attacks.values()])
                for label, inputs in enumerate(map(shadow.prepare, windows))
            ]
        )
    return list(attacks), [np.stack(own, 1) for own in zip(*scores, strict=True)]


def _best(
    attacks: list[str], scores: list[Scores], folds: list[Indices], units: list[Indices]
) -> tuple[str, Estimate, Estimate | None]:
    """The best attack, its AUC and the highest true-positive rate. A unit's score is the mean of its windows'."""
    aucs, inside, outside = [], [], []
    for of_windows, window_folds, numbers in zip(scores, folds, units, strict=True):
        _, firsts, lengths = np.unique(numbers, return_index=True, return_counts=True)
        own, rows = window_folds[firsts], np.arange(len(firsts))
        if len(rows) == 1:
            continue
        # As ranks within the class, since the attacker knows that.
        ranks = rankdata(np.add.reduceat(of_windows, firsts, -1) / lengths, axis=-1) / (len(rows) + 1)
        aucs.append([area_over_folds(each, own) for each in ranks])
        inside.append(ranks[:, (own + 1) % FOLDS, rows])
        outside.append(ranks[:, own, rows])
    error = ERROR / len(attacks)  # the best of several is lucky more often than one
    # Classes count equally, so a rare fault cannot hide behind plenty of healthy data.
    means, count = np.mean(aucs, 0), len(aucs) ** 2 / sum(1 / own.shape[1] for own in inside)
    rates = filter(None, map(partial(true_positives, error=error), np.hstack(inside), np.hstack(outside)))
    highest = max(rates, key=lambda rate: rate.value, default=None)
    return attacks[means.argmax()], auc_interval(means.max(), count, error), highest
