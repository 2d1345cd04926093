"""The adaptation job, as the worker runs it."""

from typing import Any

from faultferry.models.model import Model
from faultferry.progress import Progress, silent
from faultferry.recordings.notes import listed
from faultferry.recordings.recording import Recording
from faultferry.service.target_schemas import AdaptationRequest
from faultferry.site.jobs.worker import Store
from faultferry.site.store.database import check_not_deleted
from faultferry.site.store.site import Site
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.adaptation.activation import rests_on_baseline
from faultferry_target.adaptation.batches import PoolRequest
from faultferry_target.adaptation.pool_task import adapt_pool
from faultferry_target.adaptation.rules import SupervisedRequest, inputs_of
from faultferry_target.adaptation.steps import (
    adapt_pulled,
    add_asset_model,
    name_uniquely,
    next_number,
    save_model_file,
    start_review,
)
from faultferry_target.assets.loading import is_plainly_healthy
from faultferry_target.tables import AssetModelRow


def adapt_asset(site: Site, body: dict[str, Any], progress: Progress) -> Store:
    if "tag" in body:
        return adapt_pool(site, PoolRequest.model_validate(body), progress)
    cause = body.get("cause")
    request = (SupervisedRequest if cause else AdaptationRequest).model_validate(body)
    with site.sessions() as session:
        asset, pulled, rows, recordings, source = inputs_of(site, session, request)
    named = name_uniquely(asset, rows, recordings)
    model, to_label = adapt_pulled(site, pulled, recordings, named, request, progress, source)
    anchors = [recording for recording in recordings if recording.label]
    if cause and not (model.report and model.report.trusted) and 0 < len(anchors) < len(recordings):
        # The unlabelled recordings could not be named with confidence, and the operator's word needs no guess.
        plain, _ = adapt_pulled(site, pulled, anchors, named, request, silent, source)
        if rests_on_baseline(plain):
            model, to_label = plain, []
    if cause == "overruling":
        _advise_on_uncleared(model, anchors)
    review = start_review(site, asset, model, request, cause)

    def store(work: UnitOfWork) -> int:
        session = work.session
        check_not_deleted(session, asset)
        row = AssetModelRow(
            asset_id=asset.id, number=next_number(session, asset), **save_model_file(site, pulled, model)
        )
        add_asset_model(work, row, model, to_label, review.objection(session))
        return row.number

    return store


def _advise_on_uncleared(model: Model, anchors: list[Recording]) -> None:
    """A rejection may not take: it can be too short to learn from, or look just like a known fault."""
    diagnoses = model.predict([each for each in anchors if each.label == model.manifest.healthy])
    if model.report and (names := [each.recording for each in diagnoses if not is_plainly_healthy(each, model)]):
        advice = (
            f"These are labelled healthy, but the model still would not clear them: {listed(names)}. "
            "Inspect the machine, and if it is healthy, commission it with more such recordings."
        )
        report = model.report.model_copy(update={"advice": [*model.report.advice, advice]})
        model.manifest = model.manifest.model_copy(update={"report": report})
