"""Commissioning: storing a healthy machine's recordings as its baseline, and adapting to them."""

from faultferry.errors import RecordingError
from faultferry.recordings.notes import listed
from faultferry.service.target_schemas import Commissioning
from faultferry.site.jobs import queue
from faultferry.site.store.recordings import Incoming
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.adaptation.rules import SupervisedRequest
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
    upload = store_uploaded(work, asset, baseline, files)
    job = queue.submit(work, name, SupervisedRequest(asset=name, cause="commissioning"))
    return Commissioning(**dict(upload), job=job)
