"""How often each class shows impacts at each part, from noisy means alone. That is all a model needs of the orders."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from faultferry.models.guarded.orders import LINES, OrderConvolution
from faultferry.models.guarded.settings import SETTINGS
from faultferry.privacy.budget import Budget, Units

THRESHOLD, HEALTHY_THRESHOLD = 1.0, 3.0  # deviations of the noise by which a part's share must stand out


@torch.no_grad()
def part_shares(orders: OrderConvolution, lines: Tensor, healthy: int | None, units: Units, budget: Budget) -> Tensor:
    """For each class, the share of its signal with no impacts, and then with each part's. It spends all the budget."""
    chances = orders(lines)
    kinds = chances.shape[1]
    # The corners of a simplex around 0 lie further apart in the unit ball than plain ones and zeros do.
    corners = normalize(torch.eye(kinds) - 1 / kinds)
    length = (1 - 1 / kinds) ** 0.5
    rows = units.means(one_hot(chances.argmax(1), kinds).float() @ corners)
    shares = budget.means(1, *torch.split(rows, units.counts)) * length
    shares = shares - shares.mean(1, keepdim=True) + 1 / kinds
    noise = torch.tensor([[length * budget.noise(1, count)] for count in units.counts])
    # Noise must not make impacts usual for the healthy class, which would then clear a fault.
    is_healthy = torch.tensor([[label == healthy] for label in range(len(shares))])
    shown = torch.where(shares > noise * torch.where(is_healthy, HEALTHY_THRESHOLD, THRESHOLD), shares, 0)
    shown[:, 0] = torch.where(
        is_healthy[:, 0] | (shown.sum(1) == 0), (1 - shown[:, 1:].sum(1)).clamp(min=0), shown[:, 0]
    )
    return normalize(shown, 1)


def synthetic_lines(shares: Tensor, count: int) -> Tensor:
    """`count` rows for each class in turn, shaped (rows, parts * LINES), that show impacts in these shares."""
    kinds = torch.searchsorted(shares.cumsum(1), ((torch.arange(count) + 0.5) / count).repeat(len(shares), 1))
    shown = one_hot(kinds.flatten(), shares.shape[1])[:, 1:]
    return 2 * SETTINGS.line_limit * shown.repeat_interleave(LINES, 1)
