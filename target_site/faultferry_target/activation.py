"""Whether a new model may become an asset's active one without the operator."""

from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.models.model import Model
from faultferry.models.results import Diagnosis
from faultferry.service.recordings import Shelf, load_recording
from faultferry.service.site import Site
from faultferry.service.tables import RecordingRow
from faultferry_target.tables import AssetRow


def is_plainly_healthy(diagnosis: Diagnosis, model: Model) -> bool:
    return diagnosis.label == model.manifest.healthy and not diagnosis.unfamiliar


class Review:
    """Runs a new model on the recordings that earlier diagnoses did not clear, each only once."""

    def __init__(self, site: Site, asset: AssetRow, model: Model) -> None:
        self._site, self._asset, self._model = site, asset, model
        self._cleared: dict[int, bool | None] = {}

    def objection(self, session: Session) -> str | None:
        """Why the model must wait for the operator."""
        if not (self._model.report and self._model.report.trusted):
            return "It is not trusted."
        rows = session.scalars(Shelf(self._site, session, self._asset, "diagnosed").query).all()
        self._cleared |= {row.id: self._clears(row) for row in rows if row.id not in self._cleared}
        for finding, what in {True: "would call healthy", None: "cannot be checked on"}.items():
            if names := [row.name for row in rows if self._cleared[row.id] is finding]:
                return f"It {what} {len(names)} recordings diagnosed as faulty or unfamiliar, such as {names[-1]}."
        return None

    def _clears(self, row: RecordingRow) -> bool | None:
        try:
            (diagnosis,) = self._model.predict(load_recording(self._site, row))
        except (RecordingError, FileNotFoundError):  # another version's channels or window; or let go just now
            return None
        return is_plainly_healthy(diagnosis, self._model)
