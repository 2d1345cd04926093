"""Learning from recordings whose true class an operator has given."""

from collections.abc import Collection, Sequence

from sqlalchemy import func, select

from faultferry.site.jobs import queue
from faultferry.site.store.recordings import RecordingStore, delete_recordings, load_recording
from faultferry.site.store.tables import RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.adaptation.activation import Cause
from faultferry_target.adaptation.batches import PoolRequest
from faultferry_target.adaptation.rules import SupervisedRequest, options_of
from faultferry_target.feedback.naming import add_examples, relearn
from faultferry_target.tables import AssetModelRow


def learn(work: UnitOfWork, active: AssetModelRow, rows: Sequence[RecordingRow], label: str) -> str | None:
    """Make them anchors, or examples of a fault that was named here. Gives the id of any job that adapts again."""
    asset, is_class = active.asset, label in active.manifest.classes
    recordings = [load_recording(work.site, row, None).with_label(label) for row in rows]
    was_anchor = _forget(work, active, {row.digest for row in rows})
    if is_class:
        RecordingStore(work.site, work.session, asset).add(recordings, [])
    else:
        add_examples(work, asset, label, recordings)
    return _adapt_again(work, active, rows, label) if is_class or was_anchor else None


def _forget(work: UnitOfWork, active: AssetModelRow, digests: Collection[str]) -> bool:
    """What was said of these recordings before. True if the model learned from any."""
    own = select(RecordingRow).filter_by(owner=active.asset_id).where(RecordingRow.digest.in_(digests))
    earlier = work.session.scalars(own.where(RecordingRow.purpose.in_(("learning", "example")))).all()
    delete_recordings(work.site, work.session, earlier)
    for name in {row.label for row in earlier if row.purpose == "example" and row.label}:
        relearn(work, active.asset, name)
    return any(row.purpose == "learning" for row in earlier)


def _adapt_again(work: UnitOfWork, active: AssetModelRow, rows: Sequence[RecordingRow], label: str) -> str:
    """As the active model was adapted, from the same version, over a period that has the new anchors."""
    asset, options = active.asset, dict(options_of(work.session, active))
    options |= {"version": active.pulled.version, "until": None}
    if since := options["since"]:
        start = min(since, *(row.recorded_at for row in rows))
        options["since"] = max(start, asset.replaced_at or start)
    if active.pool and active.pool in (row.tag for row in asset.tags):
        pool = PoolRequest(tag=active.pool, source=asset.source.name, model=asset.model, **options)
        return queue.submit(work, f"pool {active.pool}", pool).id
    # A rejected alarm is expected to look faulty. A baseline that already waits for that reason must go on waiting.
    newest = work.session.scalar(select(func.max(AssetModelRow.number)).filter_by(asset_id=asset.id))
    report = active.manifest.report
    is_known = label == active.manifest.healthy or (report and report.baseline_looks_faulty)
    cause: Cause = "overruling" if is_known and newest == active.number else "feedback"
    return queue.submit(work, asset.name, SupervisedRequest(asset=asset.name, cause=cause, **options)).id
