"""`train`, `audit` and `adapt`: they check the options, and hand over to `methods` or `privacy`."""

from collections.abc import Iterable

from faultferry.methods.baselines.adapting import adapt_non_privately
from faultferry.methods.baselines.source import check_non_private
from faultferry.methods.source import train_model
from faultferry.methods.table import configured_method
from faultferry.methods.target import adapt_model
from faultferry.methods.training_set import TrainingSet
from faultferry.models.model import Model
from faultferry.options import AdaptOptions, TrainOptions
from faultferry.privacy.audit import audit_training
from faultferry.privacy.results import MembershipAudit
from faultferry.privacy.training import train_privately
from faultferry.privacy.units import training_set
from faultferry.progress import Progress, silent, stretch
from faultferry.recordings.notes import collecting_into
from faultferry.recordings.overlaps import in_fixed_order
from faultferry.recordings.recording import Recording, as_list


def train(recordings: Iterable[Recording], *, progress: Progress = silent, **options: object) -> Model:
    """Return a source model, trained on labelled recordings of two or more classes.

    `options` are the fields of `TrainOptions`. `progress` is called with the share of the work that is done.
    Raises `OptionError` for a bad option, and `RecordingError` if the recordings cannot be trained on.
    """
    chosen, recordings = TrainOptions.parse(**options), as_list(recordings)
    return _train(training_set(recordings, chosen), recordings, chosen, progress)


def audit(recordings: Iterable[Recording], *, progress: Progress = silent, **options: object) -> MembershipAudit:
    """Return how well an attacker can tell the windows and recordings that trained a model from others.

    It takes and raises what `train` does. Neither the seed nor the recordings' order changes the AUCs, so training
    again cannot give another verdict.
    """
    chosen, recordings = TrainOptions.parse(**options), as_list(recordings)
    return audit_training(training_set(in_fixed_order(recordings), chosen), recordings, chosen, progress)


def train_and_audit(
    recordings: list[Recording], options: TrainOptions, progress: Progress = silent
) -> tuple[Model, MembershipAudit]:
    """Return what `train` and `audit` would. Also raises `RecordingError` if a class is too short to publish."""
    data = training_set(recordings, options)
    data.check_publishable()
    model = _train(data, recordings, options, stretch(progress, 0, 0.7))
    if options.epsilon:  # private training keeps the given order, on which the audit must not depend
        with collecting_into([]):  # the same notes again
            data = training_set(in_fixed_order(recordings), options)
    return model, audit_training(data, recordings, options, stretch(progress, 0.7, 1))


def adapt(
    model: Model,
    recordings: Recording | Iterable[Recording],
    *,
    source: Iterable[Recording] | None = None,
    progress: Progress = silent,
    **options: object,
) -> Model:
    """Return a new model for the machine that gave `recordings`, with a `report`. `model` is not changed.

    Recordings that have labels count as anchors. An adapted model starts again from its source model.
    `options` are the fields of `AdaptOptions`. `progress` is called with the share of the work that is done.
    A baseline also needs the labelled `source` recordings, and `non_private=True` to acknowledge that.
    Raises `OptionError` for a bad option, and `RecordingError` if the recordings or their labels do not suit the model.
    """
    chosen, recordings = AdaptOptions.parse(**options), as_list(recordings)
    name = chosen.method or model.manifest.method
    check_non_private(name, has_source=source is not None, acknowledged=chosen.non_private)
    if source is not None:
        return adapt_non_privately(name, model, recordings, as_list(source), chosen, progress)
    return adapt_model(name, configured_method(name, chosen), model, recordings, chosen, progress)


def _train(data: TrainingSet, recordings: list[Recording], options: TrainOptions, progress: Progress) -> Model:
    method = configured_method(options.method, options)
    if options.epsilon:
        return train_privately(data, recordings, options, progress)
    return train_model(options.method, method, data, options, progress)
