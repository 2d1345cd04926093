"""What it costs to give each of the target's clusters a class.

A matching is cheap when each class is compact, and when the classes present lie as they did at the source, after one
shift that they all share. docs/method.md gives each term's reason and what is lost without it.
"""

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from faultferry.methods.anchors import UNLABELLED
from faultferry.methods.clusters import Clusters
from faultferry.methods.method import Target
from faultferry.models.spectral import SpectralFeatures

WEIGHTS = {
    "scatter": 1.2,
    "fit": 0.55,
    "pattern": 1.0,
    "shift": 1.5,
    "classes": 0.6,
    "unconfirmed": 1.4,
    "unevenness": 3.2,
    "usurped": 3.0,
    "time": 1.8,
    "anchors": 20.0,
}
LIKENESS = 0.7  # how much of the source's pattern of classes is expected at the target
DRIFT = 0.25  # how far classes may stray from a shared shift, as a share of its square
TIE = 0.02  # distances this close confirm a class only by half
AT_ONCE = 128


class MatchingCost:
    """Points here are shaped (..., views, coordinates)."""

    def __init__(self, clusters: Clusters, features: SpectralFeatures, target: Target, healthy: int) -> None:
        count, classes = len(clusters.centres), len(features.source.points)
        # The centres span few dimensions, and their coordinates there keep every distance.
        together = torch.cat([clusters.centres, features.source.points]).cpu()
        factors = [torch.linalg.qr(view.T, mode="r").R.T for view in features.space.views(together - together.mean(0))]
        coordinates = torch.stack([pad(factor, (0, len(together) - factor.shape[1])) for factor in factors], 1)
        self.target, self.source = coordinates.split([count, classes])
        self.sizes, self._votes, self._healthy = clusters.sizes.float().cpu(), features.space.votes.cpu(), healthy
        self._target_spread, self._source_spread = clusters.spread.sum(1).cpu(), features.source.spreads[0].sum(1).cpu()
        self._separation = (self.from_source(self.source).sort().values[:, 1] - self._pool(self._source_spread)).mean()
        anchors = _count_pairs(clusters.of_window, target.anchors, count, classes)
        self._anchors = anchors / anchors.sum(0).clamp(min=1)
        followers = torch.where(target.following == UNLABELLED, UNLABELLED, clusters.of_window[target.following])
        self._steps = _count_pairs(clusters.of_window, followers, count, count) / self.sizes.sum()

    def __call__(self, matchings: Tensor) -> Tensor:
        terms = map(self._terms, matchings.split(AT_ONCE))
        return torch.cat([torch.stack([WEIGHTS[name] * some[name] for name in WEIGHTS]).sum(0) for some in terms])

    def centres_of(self, members: Tensor) -> Tensor:
        """`members` is shaped (..., clusters, groups)."""
        windows = members.mT * self.sizes
        return torch.einsum("...gc,cvd->...gvd", windows / windows.sum(-1, keepdim=True).clamp(min=1), self.target)

    def from_source(self, points: Tensor, slack: Tensor | float = 0) -> Tensor:
        """The distance of each point from each of the source's centres."""
        products = torch.einsum("...vd,kvd->...kv", points, self.source)
        squares = (_size(points)[..., None, :] - 2 * products + _size(self.source)).clamp(min=0)
        return self._pool(squares + self._source_spread + slack)

    def _terms(self, matchings: Tensor) -> dict[str, Tensor]:
        members = one_hot(matchings, len(self.source)).float()
        shares = self.sizes @ members / self.sizes.sum()
        present, centres = (shares > 0).float(), self.centres_of(members)
        count = present.sum(1)
        target_middle = torch.einsum("bk,bkvd->bvd", present / count[:, None], centres)[:, None]
        source_middle = torch.tensordot(present / count[:, None], self.source, 1)[:, None]
        shift, pattern = target_middle - source_middle, self.source - source_middle
        staying = (members * (self._steps @ members)).sum(1)
        slack = self._source_spread + DRIFT * _size(shift)
        between = _size(self.source - self.source.mean(0)).mean(0)
        strays = self._pool((_size(centres - self.source - shift) + slack) / (between + slack))
        return {
            "scatter": self._misfit(centres, matchings),
            "fit": self._misfit(target_middle + LIKENESS * pattern, matchings),
            "pattern": (strays * present).sum(1),
            "shift": self._pool(_size(shift) + self._source_spread)[:, 0],
            "classes": count * self._separation,
            "unconfirmed": (self._unconfirmed(centres, shift, count[:, None, None, None]) * present).sum(1),
            "unevenness": torch.xlogy(shares, shares).sum(1),
            "usurped": self._usurped(centres, present),
            # Staying in a class is rewarded, and more so in a class too rare to stay in by chance.
            "time": (torch.xlogy(staying, shares) - len(self.target) * staying).sum(1),
            "anchors": -(members * self._anchors).sum((1, 2)),
        }

    def _misfit(self, centres: Tensor, matchings: Tensor) -> Tensor:
        own = centres[torch.arange(len(matchings))[:, None], matchings]
        return self._pool(_size(self.target - own) + self._target_spread).sum(1)

    def _unconfirmed(self, centres: Tensor, shift: Tensor, count: Tensor) -> Tensor:
        """Near 1 for a class that the other classes' shift alone does not bring nearest to its own source centre."""
        others = (count * shift - (centres - self.source)) / (count - 1).clamp(min=1)
        apart = self.from_source(centres - others, DRIFT * _size(others)[:, :, None])
        nearest_other = apart.masked_fill(torch.eye(len(self.source), dtype=torch.bool), torch.inf).amin(2)
        return torch.sigmoid((apart.diagonal(dim1=1, dim2=2) - nearest_other) / TIE)

    def _usurped(self, centres: Tensor, present: Tensor) -> Tensor:
        """How much further from healthy the healthy class lies than a state that the source itself calls healthy."""
        if self._healthy < 0:
            return torch.zeros(len(centres))
        apart = self.from_source(centres)
        from_healthy = apart[..., self._healthy]
        claims = (apart.argmin(2) == self._healthy) * present * present[:, self._healthy, None]
        return ((from_healthy[:, self._healthy, None] - from_healthy) * claims).amax(1)

    def _pool(self, sizes: Tensor) -> Tensor:
        return sizes.log() @ self._votes


def _size(differences: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(differences, dim=-1)
    return lengths.square()


def _count_pairs(rows: Tensor, columns: Tensor, height: int, width: int) -> Tensor:
    cells = (rows * width + columns)[columns != UNLABELLED]
    return cells.bincount(minlength=height * width).view(height, width).float().cpu()
