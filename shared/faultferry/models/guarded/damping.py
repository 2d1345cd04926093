"""Undoing the damping of nuisance directions, for tensors and for arrays alike. Needs no torch."""

from typing import Any, TypeVar

Points = TypeVar("Points", bound=Any)


def undamped(view: Points, nuisance: Points) -> Points:
    """The inverse of `x - x N N'`, for orthogonal columns `N`."""
    restored: Points = view + (view @ nuisance / (1 - (nuisance**2).sum(0))) @ nuisance.T
    return restored
