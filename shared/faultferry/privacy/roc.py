"""How well an attack's scores separate members from others, with intervals. Needs no torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.stats import binom, binomtest, norm

from faultferry.privacy.results import Estimate
from faultferry.recordings.windows import Indices

FALSE_POSITIVES = 0.01
ERROR = 0.05

Scores = NDArray[np.float64]


def area_over_folds(scores: Scores, folds: Indices) -> float:
    """The AUC, with each unit against the members of the shadow model that lacks it. `scores` has a row for each."""
    below = []
    for fold, own in enumerate(scores):
        members, others = np.sort(own[folds != fold]), own[folds == fold]
        below.append((members.searchsorted(others, "left") + members.searchsorted(others, "right")) / 2 / len(members))
    return float(1 - np.concatenate(below).mean())


def auc_interval(value: float, count: float, error: float = ERROR) -> Estimate:
    """Newcombe's, for `count` members and as many others. Unlike a bootstrap's, it is wide if a few separate fully."""

    def beyond(auc: float) -> float:
        variance = auc * (1 - auc) * (1 + (count - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))) / count**2
        return float(abs(value - auc) - norm.isf(error / 2) * variance**0.5)

    inside = min(max(value, 1e-9), 1 - 1e-9)
    low, high = (end if abs(value - end) < 1e-9 else brentq(beyond, inside, end) for end in (0.0, 1.0))
    return Estimate(value=value, low=min(low, value), high=max(high, value))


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
