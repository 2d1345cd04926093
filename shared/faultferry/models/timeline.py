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


def lasting_or_recurring(shown: Tensor, smoothed_out: Tensor, weak: Tensor, owners: Tensor, files: Tensor) -> Tensor:
    """The windows whose finding lasts into a neighbour, or comes more than once in their file, as `files` numbers it.

    It is `shown` after smoothing, `smoothed_out` where it is clear only before, and `weak` where it is only
    the likeliest class. One that is shown at the end of a recording counts too, since it may have only begun.
    """
    continues, found = owners[1:] == owners[:-1], shown | smoothed_out

    def before(flags: Tensor) -> Tensor:
        return pad(flags[:-1] & continues, (1, 0), value=False)

    lasts = before(found | weak) | pad((found | weak)[1:] & continues, (0, 1), value=False)
    recurs = files.bincount((found & ~before(found)).float())[files] > 1
    return found & (lasts | recurs) | shown & pad(~continues, (0, 1), value=True)


def at_an_end(owners: Tensor) -> Tensor:
    """The first and the last window of each recording."""
    changes = pad(owners[1:] != owners[:-1], (1, 1), value=True)
    return changes[1:] | changes[:-1]
