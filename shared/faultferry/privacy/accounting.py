"""Gaussian differential privacy (Dong, Roth and Su), whose one figure mu gives an epsilon for every delta. No torch."""

import math

from faultferry.models.manifest import Guarantee

LARGEST_DELTA = 1e-5


def delta_for(units: int) -> float:
    """Well under the chance of any one unit."""
    return min(LARGEST_DELTA, 10.0 ** -math.ceil(math.log10(10 * units)))


def mu_of(guarantee: Guarantee) -> float:
    """How far one unit may move all that is released, in deviations of its noise."""
    from scipy.optimize import brentq  # half a second to import, and seldom needed

    return float(brentq(lambda mu: _delta(guarantee.epsilon, mu) - 0.999 * guarantee.delta, 1e-6, 100))


def recording_epsilon(guarantee: Guarantee, windows: int) -> float:
    """For a recording of so many windows, at the same delta. Mu grows in step with them, and epsilon faster."""
    from scipy.optimize import brentq

    if guarantee.unit == "recording" or windows == 1:
        return guarantee.epsilon
    mu = windows * mu_of(guarantee)
    return float(brentq(lambda epsilon: _delta(epsilon, mu) - guarantee.delta, 0, mu * (mu / 2 + 10)))


def _delta(epsilon: float, mu: float) -> float:
    """The second term is in logarithms, since a long recording's exp(epsilon) would overflow."""
    from scipy.special import log_ndtr, ndtr

    return float(ndtr(mu / 2 - epsilon / mu) - math.exp(epsilon + log_ndtr(-mu / 2 - epsilon / mu)))
