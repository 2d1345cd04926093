"""Letting neighbouring windows inform each other. `owners` numbers each window's recording; both are in order."""

import torch
from torch import Tensor
from torch.nn.functional import pad

# Together they weigh less than the window itself, so a short fault that is clear stays visible.
NEIGHBOUR_WEIGHTS = (0.3, 0.15)


def smooth_in_time(values: Tensor, owners: Tensor) -> Tensor:
    """A weighted mean of each row and its neighbours in the same recording."""
    rows = pad(values, (0, 1), value=1)
    sums = rows.clone()
    for gap, weight in enumerate(NEIGHBOUR_WEIGHTS, 1):
        linked = weight * torch.eq(owners[gap:], owners[:-gap])[:, None]
        sums[gap:] += linked * rows[:-gap]
        sums[:-gap] += linked * rows[gap:]
    return sums[:, :-1] / sums[:, -1:]


def lasting(flags: Tensor, owners: Tensor) -> Tensor:
    """The flags that stand in a run, or at the end of a recording, where a run may have only begun."""
    continues = owners[1:] == owners[:-1]
    before = pad(flags[:-1] & continues, (1, 0), value=False)
    after = pad(flags[1:] | ~continues, (0, 1), value=True)
    return flags & (before | after)
