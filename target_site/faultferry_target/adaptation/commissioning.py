"""Commissioning: storing a healthy machine's recordings as its baseline, and adapting to them."""

from faultferry.errors import RecordingError
from faultferry.recordings.notes import listed
from faultferry.recordings.rotation_text import speed_in_words
from faultferry.service.target_schemas import Commissioning, Period
from faultferry.site.jobs import queue
from faultferry.site.store.recordings import Incoming
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.adaptation.rules import SupervisedRequest, rows_to_learn_from
from faultferry_target.assets.recordings import latest_manifest, read_for_asset, store_uploaded
from faultferry_target.assets.rules import find_asset


def commission(work: UnitOfWork, name: str, files: Incoming) -> Commissioning:
    """The files add to any baseline that the asset's present part has."""
    asset = find_asset(work.session, name)
    manifest = latest_manifest(work.session, asset)
    if not manifest.healthy:
        raise RecordingError(
            f'The model "{asset.model}" has no healthy class to commission. Ask its owner to train it with `healthy`.'
        )
    baseline = [recording.with_label(manifest.healthy) for recording in read_for_asset(work.session, asset, files)]
    if (start := asset.replaced_at) and (
        early := [each.name for each in baseline if (each.recorded_at or start) < start]
    ):
        raise RecordingError(
            f"These were recorded before the part was replaced, at {start:%Y-%m-%d %H:%M} UTC: {listed(early)}. "
            "Give later recordings, or correct the asset's `replaced_at`."
        )
    usual_speed = asset.speed
    upload = store_uploaded(work, asset, baseline, files)
    # Baseline for a second speed must not change how the recordings that state none are read.
    if usual_speed not in (None, asset.speed):
        speeds = [row.speed or usual_speed for row in rows_to_learn_from(work.site, work.session, asset, Period())]
        if usual_speed in speeds:
            asset.speed = usual_speed
            upload.notes.append(
                f"Recordings that state no speed are still taken to be at {speed_in_words(usual_speed)}. "
                "Give the others their `speed`."
            )
    job = queue.submit(work, name, SupervisedRequest(asset=name, cause="commissioning"))
    return Commissioning(**dict(upload), job=job)
