"""Whether a new model may become an asset's active one without the operator."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

import faultferry as ff
from faultferry.errors import RecordingError
from faultferry.models.results import Diagnosis
from faultferry.site.store.recordings import Shelf, load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry_target.assets.loading import load_model
from faultferry_target.assets.periods import within
from faultferry_target.tables import AssetModelRow, AssetRow


def is_plainly_healthy(diagnosis: Diagnosis, model: "ff.Model") -> bool:
    return diagnosis.label == model.manifest.healthy and not diagnosis.unfamiliar


class Review:
    """Runs a new model on the recordings that earlier diagnoses did not clear, each only once.

    Those recorded before `since` are of a part that is gone. Where the active model clears one, or fails on it as the
    new one does, the operator accepted that by activating it.
    """

    def __init__(self, site: Site, asset: AssetRow, model: "ff.Model", since: datetime | None = None) -> None:
        self._site, self._asset, self._model, self._since = site, asset, model, since
        self._cleared: dict[tuple[str | None, int], bool | None] = {}

    def objection(self, session: Session) -> str | None:
        """Why the model must wait for the operator."""
        if not (self._model.report and self._model.report.trusted):
            return "It is not trusted."
        # The asset is as the job found it, and may have changed since.
        now = select(AssetRow.replaced_at, AssetRow.speed, AssetRow.orders).filter_by(id=self._asset.id)
        if session.execute(now).first() != (self._asset.replaced_at, self._asset.speed, self._asset.orders):
            return "The asset's replacement, speed or orders changed while the job ran. Adapt it again."
        shelf = Shelf(self._site, session, self._asset, "diagnosed")
        rows = session.scalars(shelf.query.where(*within(RecordingRow, self._since))).all()
        models = select(AssetModelRow.digest).filter_by(asset_id=self._asset.id).join(AssetModelRow.asset)
        active = session.scalar(models.where(AssetModelRow.number == AssetRow.active_model))
        for finding, what in {True: "would call healthy", None: "cannot be checked on"}.items():
            found = [row for row in rows if self._clears(row) is finding]
            if names := [row.name for row in found if not active or self._clears(row, active) not in (True, finding)]:
                return f"It {what} {len(names)} recordings diagnosed as faulty or unfamiliar, such as {names[-1]}."
        return None

    def _clears(self, row: RecordingRow, digest: str | None = None) -> bool | None:
        """By the stored model with this digest, or else by the new one."""
        if (digest, row.id) not in self._cleared:
            try:
                recording = load_recording(self._site, row, self._asset)
            except RecordingError:  # its file is damaged, which the operator never accepted
                return False if digest else None
            model = load_model(self._site, digest) if digest else self._model
            try:
                (diagnosis,) = model.predict(recording)
                self._cleared[digest, row.id] = is_plainly_healthy(diagnosis, model) or diagnosis.stopped
            except RecordingError:  # another version's channels or window
                self._cleared[digest, row.id] = None
        return self._cleared[digest, row.id]
