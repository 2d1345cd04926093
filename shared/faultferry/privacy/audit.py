"""Auditing a training run: how its shadow models are trained, and what a guarantee would cost if it does not pass."""

import random

from faultferry.errors import RecordingError
from faultferry.methods.devices import seeded
from faultferry.methods.source import fit_network
from faultferry.methods.table import configured_method
from faultferry.methods.training_set import TrainingSet
from faultferry.models.network import Network
from faultferry.options import TrainOptions
from faultferry.privacy.budget import Budget, Entropy
from faultferry.privacy.cuts import cuts_of
from faultferry.privacy.results import SANE_EPSILON, MembershipAudit
from faultferry.privacy.training import fit_and_examine, fit_privately, guarantee_for
from faultferry.privacy.units import training_set
from faultferry.progress import Progress, silent, stretch
from faultferry.recordings.notes import collecting_into
from faultferry.recordings.recording import Recording

SEED = 0  # never the user's, who could otherwise try seeds until one passes


def audit_training(
    data: TrainingSet, recordings: list[Recording], options: TrainOptions, progress: Progress
) -> MembershipAudit:
    """`data` is made of the `recordings` in their fixed order."""
    from faultferry.privacy.membership import audit_membership  # scipy.stats takes half a second to import

    method, entropy = configured_method(options.method, options), random.Random(SEED).randbytes
    data = data.suited_to(method.architecture)

    def fit(members: TrainingSet, progress: Progress) -> Network:
        if options.epsilon:
            budget = Budget.of(guarantee_for(data, options.epsilon, options.privacy_unit), entropy)
            return fit_privately(members, cuts_of(members, options.privacy_unit), budget, progress)
        return fit_network(method, members, device, progress)

    with seeded(SEED, options.device) as device:
        found = audit_membership(data, fit, stretch(progress, 0, 0.9))
        if found.verdict != "passes":
            found = found.model_copy(update={"private_accuracy": _private_accuracy(recordings, options, entropy)})
    progress(1)
    return found


def _private_accuracy(recordings: list[Recording], options: TrainOptions, entropy: Entropy) -> float | None:
    """The held-out accuracy of a trial model at SANE_EPSILON. None if these recordings cannot be trained privately."""
    trial = TrainOptions(window=options.window, healthy=options.healthy, epsilon=SANE_EPSILON)
    try:
        with collecting_into([]):  # the same notes again
            data = training_set(recordings, trial)
    except RecordingError:
        return None
    guarantee = guarantee_for(data, SANE_EPSILON, options.privacy_unit)
    return fit_and_examine(data, recordings, guarantee, SEED, silent, entropy)[2].accuracy
