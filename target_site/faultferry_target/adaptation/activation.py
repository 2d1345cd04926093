"""Whether a new model may become an asset's active one without the operator."""

from datetime import datetime
from enum import Enum, auto
from typing import Literal

from sqlalchemy import Select, func, or_, select
from sqlalchemy.orm import Session

import faultferry as ff
from faultferry.errors import RecordingError
from faultferry.recordings.recording import Recording
from faultferry.service.target_schemas import FAULTY_BASELINE
from faultferry.site.store.recordings import RecordingStore, load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry_target.alarms.conditions import MUCH_WORSE
from faultferry_target.assets.loading import is_plainly_healthy, load_model
from faultferry_target.assets.periods import within
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRow

# Why a job was started. After `overruling`, the operator knows that the baseline may look faulty.
Cause = Literal["commissioning", "feedback", "overruling"]


class Outcome(Enum):
    """What a model makes of a recording."""

    HEALTHY = auto()  # or stopped, which raises nothing either
    NOT_HEALTHY = auto()
    UNREADABLE = auto()


OBJECTIONS = {Outcome.HEALTHY: "would call healthy", Outcome.UNREADABLE: "cannot be checked on"}


class Review:
    """Runs a new model on the recordings that earlier diagnoses did not clear, each only once.

    Those recorded before `since` are of a part that is gone. Where the active model clears one, or fails on it as the
    new one does, the operator accepted that by activating it.
    """

    def __init__(
        self, site: Site, asset: AssetRow, model: "ff.Model", since: datetime | None = None, cause: Cause | None = None
    ) -> None:
        self._cause = cause
        self._site, self._asset, self._model, self._since = site, asset, model, since
        self._outcomes: dict[tuple[str | None, int], Outcome] = {}

    def objection(self, session: Session) -> str | None:
        """Why the model must wait for the operator."""
        report = self._model.report
        assert report
        if self._cause in ("commissioning", "feedback") and report.baseline_looks_faulty:
            return FAULTY_BASELINE
        if not (report.trusted or (self._cause and rests_on_baseline(self._model))):
            return "It is not trusted."
        # The asset is as the job found it, and may have changed since.
        now = select(AssetRow.replaced_at, AssetRow.speed, AssetRow.orders).filter_by(id=self._asset.id)
        if session.execute(now).first() != (self._asset.replaced_at, self._asset.speed, self._asset.orders):
            return "The asset's replacement, speed or orders changed while the job ran. Adapt it again."
        store = RecordingStore(self._site, session, self._asset, "diagnosed")
        kept = store.query.where(*within(RecordingRow, self._since))
        kept = kept.where(RecordingRow.digest.not_in(_like_rejected(self._asset.id)))
        if self._cause == "commissioning":
            kept = kept.where(RecordingRow.digest.not_in(_for_lack_of_baseline(self._asset.id)))
        rows = session.scalars(kept).all()
        models = select(AssetModelRow.digest).filter_by(asset_id=self._asset.id).join(AssetModelRow.asset)
        active = session.scalar(models.where(AssetModelRow.number == AssetRow.active_model))
        for outcome, what in OBJECTIONS.items():
            found = [row for row in rows if self._outcome(row) is outcome]
            accepted = (Outcome.HEALTHY, outcome)
            if names := [row.name for row in found if not active or self._outcome(row, active) not in accepted]:
                return f"It {what} {len(names)} recordings diagnosed as faulty or unfamiliar, such as {names[-1]}."
        return None

    def _outcome(self, row: RecordingRow, digest: str | None = None) -> Outcome:
        """By the stored model with this digest, or else by the new one."""
        if (digest, row.id) not in self._outcomes:
            try:
                recording = load_recording(self._site, row, self._asset)
            except RecordingError:  # its file is damaged, which the operator never accepted
                return Outcome.NOT_HEALTHY if digest else Outcome.UNREADABLE
            model = load_model(self._site, digest) if digest else self._model
            self._outcomes[digest, row.id] = _outcome_of(model, recording)
        return self._outcomes[digest, row.id]


def rests_on_baseline(model: "ff.Model") -> bool:
    """All that it learned from has a label, and some of it is healthy, so no class was guessed."""
    report, healthy = model.report, model.manifest.healthy
    return bool(report and healthy and report.anchors == report.recordings and healthy not in report.unseen)


def _like_rejected(asset_id: int) -> Select[str]:
    """The digests of false alarms: those that an operator rejected, and others of the same name and no worse."""
    severity = func.coalesce(DiagnosisRow.severity, 1)
    worst = (
        select(DiagnosisRow.label, DiagnosisRow.unfamiliar, func.max(severity).label("severity"))
        .where(DiagnosisRow.asset_id == asset_id, DiagnosisRow.feedback == "rejected")
        .group_by(DiagnosisRow.label, DiagnosisRow.unfamiliar)
        .subquery()
    )
    return (
        select(DiagnosisRow.samples_hash)
        .where(DiagnosisRow.asset_id == asset_id, ~DiagnosisRow.healthy)
        .join(worst, (worst.c.label == DiagnosisRow.label) & (worst.c.unfamiliar == DiagnosisRow.unfamiliar))
        .where(func.coalesce(DiagnosisRow.feedback, "rejected") == "rejected")
        .where(severity < MUCH_WORSE * worst.c.severity)
    )


def _for_lack_of_baseline(asset_id: int) -> Select[str]:
    """The digests of those that were only unfamiliar, where no baseline had their speed or they are now part of it."""
    anchors = select(RecordingRow.digest).filter_by(owner=asset_id, purpose="learning").where(RecordingRow.label != "")
    unfamiliar = select(DiagnosisRow.samples_hash).filter_by(asset_id=asset_id, unfamiliar=True, feedback=None)
    is_unadapted, has_note = DiagnosisRow.model == 1, func.json_array_length(DiagnosisRow.notes) > 0
    return unfamiliar.where(or_(is_unadapted, has_note, DiagnosisRow.samples_hash.in_(anchors)))


def _outcome_of(model: "ff.Model", recording: Recording) -> Outcome:
    try:
        (diagnosis,) = model.predict(recording)
    except RecordingError:  # another version's channels or window
        return Outcome.UNREADABLE
    return Outcome.HEALTHY if is_plainly_healthy(diagnosis, model) or diagnosis.stopped else Outcome.NOT_HEALTHY
