"""What an adaptation did to the features of the recordings that it learned from."""

from contextlib import suppress
from functools import lru_cache
from typing import Literal

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.recordings.recording import Samples
from faultferry.recordings.windows import Windows
from faultferry.site.store.recordings import load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry_target.adaptation.rules import options_of, rows_to_learn_from
from faultferry_target.assets.loading import load_model
from faultferry_target.tables import AssetModelRow, AssetRow

Moment = Literal["before", "after"]

FEWEST_WINDOWS, MOST_WINDOWS = 4, 300


def mapped_recordings(site: Site, session: Session, row: AssetModelRow) -> tuple[int, ...]:
    """The ids of a bounded, even sample. There are none if the model is not adapted, or too little is stored."""
    manifest = row.manifest
    if not manifest.report:
        return ()
    rows = rows_to_learn_from(site, session, row.asset, options_of(session, row))
    rows = [each for each in rows if each.created_at <= row.created_at]
    if sum(each.samples / each.rate for each in rows) * manifest.rate < FEWEST_WINDOWS * manifest.window:
        return ()
    most = min(len(rows), MOST_WINDOWS)
    return tuple(rows[number * len(rows) // most].id for number in range(most))


def feature_map(site: Site, row: AssetModelRow, recordings: tuple[int, ...], moment: Moment) -> str | None:
    """None if too few suit the model, as can be for a member of a pool."""
    return _drawn(site, row.pulled.digest if moment == "before" else row.digest, recordings)


@lru_cache(maxsize=16)
def _drawn(site: Site, digest: str, recordings: tuple[int, ...]) -> str | None:
    from faultferry.evaluation.features import map_as_diagnosed
    from faultferry.evaluation.figures import feature_maps

    model, batches = load_model(site, digest), list[Samples]()
    layout = model.manifest.layout
    with site.sessions() as session:
        for row in session.scalars(select(RecordingRow).where(RecordingRow.id.in_(recordings))).all():
            with suppress(RecordingError):
                recording = load_recording(site, row, session.get(AssetRow, row.owner))
                windows = Windows.covering(layout.conform([recording]), layout.window)
                batches += windows.only(windows.evenly(MOST_WINDOWS // len(recordings))).batches()
    if sum(map(len, batches)) < FEWEST_WINDOWS:
        return None
    return feature_maps(model.manifest.classes, {"": map_as_diagnosed(model, np.concatenate(batches))})
