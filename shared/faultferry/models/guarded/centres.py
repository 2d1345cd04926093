"""Where each class lies in the view space, at the source or on one asset."""

import torch
from torch import Tensor, nn

from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import ViewSpace


class Centres(nn.Module):
    points: Tensor
    spreads: Tensor  # by class, view and channel: the mean squared distance of a window from its centre
    limits: Tensor  # by class and channel: the oddness beyond which a window is unfamiliar

    def __init__(self, classes: int, space: ViewSpace) -> None:
        super().__init__()
        self.register_buffer("points", torch.zeros(classes, sum(space.widths)))
        self.register_buffer("spreads", torch.ones(classes, len(space.widths), space.channels))
        self.register_buffer("limits", torch.zeros(classes, space.channels))

    def measured(self, space: ViewSpace, points: Tensor) -> Tensor:
        """The points as these centres see them."""
        return points

    def distances(self, space: ViewSpace, points: Tensor) -> Tensor:
        """Squared, in spreads, and shaped (points, classes, views)."""
        return space.distances(self.measured(space, points), self.measured(space, self.points)) / self.spreads.sum(2)

    def excess(self, space: ViewSpace, points: Tensor, labels: Tensor) -> Tensor:
        """By channel, since a new fault may show in only one, and over 0 where it is unfamiliar for that class."""
        return self._oddness(space, points, labels) - self.limits[labels]

    def fit_limits(self, space: ViewSpace, points: Tensor, labels: Tensor, margins: Tensor) -> None:
        """`margins` has one for each class."""
        oddness = self._oddness(space, points, labels)
        self.limits[:] = usual = oddness.quantile(0.95, dim=0)
        for label in labels.unique():
            own = oddness[labels == label]
            # A centre sits closer to the few windows that made it than it will to new ones.
            self.limits[label] = usual.maximum(own.quantile(0.95, dim=0)) + 2 / len(own)
        self.limits += margins[:, None]

    def _oddness(self, space: ViewSpace, points: Tensor, labels: Tensor) -> Tensor:
        # Not as `measured`: an asset's nuisance directions fit the windows that gave them far better than later ones.
        return space.oddness(points - self.points[labels], self.spreads[labels])


class AssetCentres(Centres):
    """An asset has its own ways of varying within a class, and these count for little too."""

    nuisance: Tensor
    seen: Tensor  # by class: 1 if the asset has shown it
    vouched: Tensor  # by class: 1 if what the asset showed is familiar, however far it lies from the source

    def __init__(self, classes: int, space: ViewSpace) -> None:
        super().__init__(classes, space)
        self.register_buffer("nuisance", torch.zeros(sum(space.widths), SETTINGS.nuisance_directions))
        self.register_buffer("seen", torch.zeros(classes))
        self.register_buffer("vouched", torch.zeros(classes))

    def measured(self, space: ViewSpace, points: Tensor) -> Tensor:
        return space.damp(points, self.nuisance)
