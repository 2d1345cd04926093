"""Deciding which class each of the target's clusters is, and so which classes are there at all."""

from dataclasses import dataclass

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import one_hot

from faultferry.methods.guarded.matching_cost import MatchingCost
from faultferry.models.guarded.settings import SETTINGS


@dataclass(frozen=True)
class Matching:
    classes: Tensor  # of each cluster
    gain: float  # how much cheaper it is than calling everything one state
    lead: float  # how much cheaper it is than any found that renames a state or adds a class


def match(cost: MatchingCost, cuts: Tensor) -> Matching:
    """The cheapest matching that a local search finds. Row n of `cuts` groups the clusters into n + 1 branches."""
    starts = _starts(cost, cuts)
    branches = one_hot(cuts).bool().mT.flatten(0, 1).unique(dim=0)
    tried = SETTINGS.matching_starts if len(cost.source) <= 2 * SETTINGS.few_classes else 1
    found = torch.stack([_descend(cost, branches, start) for start in starts[cost(starts).argsort()[:tried]]])
    best = found[cost(found).argmin()]
    one_state = torch.arange(len(cost.source))[:, None].expand(-1, len(best))
    moved = _moves(cost, branches, best)
    rivals = torch.cat([found, _swaps(cost, best), moved[(~torch.isin(moved, best)).any(1)]])
    adds_a_class = (~torch.isin(rivals, best)).any(1)
    windows = one_hot(best, len(cost.source)) * cost.sizes[:, None]
    renames = (rivals != best).float() @ windows > windows.sum(0) / 2
    behind = cost(rivals) - cost(best[None])
    return Matching(
        classes=best,
        gain=float(cost(one_state).min() - cost(best[None])),
        lead=float(behind[renames.any(1) | adds_a_class].min()),
    )


def _starts(cost: MatchingCost, cuts: Tensor) -> Tensor:
    """Nearest classes under several guesses at the shift, and one class for each branch of each cut."""
    target, source = cost.target, cost.source
    commonest = target[cost.sizes.argmax()]
    shifts = [0 * commonest, target.mean(0) - source.mean(0), *(commonest - source)]
    starts = [cost.from_source(target - shift).argmin(1) for shift in shifts]
    for cut in cuts[1 : len(source)]:
        branches = cost.centres_of(one_hot(cut))
        for shift in (0 * commonest, branches.mean(0) - source.mean(0)):
            for _ in range(2):
                classes = torch.from_numpy(linear_sum_assignment(cost.from_source(branches - shift))[1])
                shift = branches.mean(0) - source[classes].mean(0)
            starts.append(classes[cut])
    distinct: Tensor = torch.stack(starts).unique(dim=0)
    return distinct


def _descend(cost: MatchingCost, branches: Tensor, matching: Tensor) -> Tensor:
    """Move a branch to another class, or swap two classes, for as long as that is cheaper."""
    while True:
        options = torch.cat([_moves(cost, branches, matching), _swaps(cost, matching)])
        options = torch.cat([matching[None], options[(options != matching).any(1)]])
        costs = cost(options)
        if not costs.min() < costs[0] - 1e-3:
            return matching
        matching = options[costs.argmin()]


def _moves(cost: MatchingCost, branches: Tensor, matching: Tensor) -> Tensor:
    near = _near_classes(cost, cost.centres_of(branches.T))
    return torch.where(branches[:, None], near[..., None], matching).flatten(0, 1)


def _swaps(cost: MatchingCost, matching: Tensor) -> Tensor:
    near = _near_classes(cost, cost.source)
    pairs = torch.stack([torch.arange(len(near))[:, None].expand_as(near), near], -1).flatten(0, 1)
    first, second = pairs.sort().values.unique(dim=0).T[..., None]
    return torch.where(matching == first, second, torch.where(matching == second, first, matching))


def _near_classes(cost: MatchingCost, points: Tensor) -> Tensor:
    return cost.from_source(points).argsort()[:, : max(3, SETTINGS.few_classes**2 // len(cost.source))]
