"""Naming a fault that the model does not have, from a few of an asset's recordings."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording
from faultferry.service.alarm_schemas import FaultNaming, NamedFault
from faultferry.service.schemas import Page
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.recordings import Incoming, RecordingStore, delete_recordings, load_recording
from faultferry.site.store.tables import RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.assets.faults import SiteFaultRow, faults_of
from faultferry_target.assets.loading import load_model
from faultferry_target.assets.models import find_asset_model
from faultferry_target.assets.recordings import read_for_asset
from faultferry_target.assets.rules import find_asset
from faultferry_target.tables import AssetRow

MOST_EXAMPLES = 20


def fault_names(session: Session, asset: AssetRow) -> list[str]:
    return sorted({fault.name for fault in faults_of(session, asset.id)})


def name_fault(work: UnitOfWork, asset_name: str, name: str, files: Incoming) -> FaultNaming:
    asset = find_asset(work.session, asset_name)
    row = add_examples(work, asset, name, read_for_asset(work.session, asset, files))
    return FaultNaming(fault=NamedFault.model_validate(row), notes=files.notes)


def add_examples(work: UnitOfWork, asset: AssetRow, name: str, recordings: Sequence[Recording]) -> SiteFaultRow:
    """A name that differs from a known one only in case or spacing is that one."""
    name = next((known for known in fault_names(work.session, asset) if key(known) == key(name)), name.strip())
    RecordingStore(work.site, work.session, asset, "example").add([each.with_label(name) for each in recordings], [])
    if not (row := relearn(work, asset, name)):
        raise RecordingError("There are no recordings to learn that fault from. Give a few.")
    work.audit("named", f"a fault of asset {asset.name}", f"{name}, from {row.recordings} recordings")
    return row


def relearn(work: UnitOfWork, asset: AssetRow, name: str) -> SiteFaultRow | None:
    """From the asset's latest examples of it. With none, the asset no longer adds to what the site knows of it."""
    work.session.execute(delete(SiteFaultRow).filter_by(asset_id=asset.id, name=name))
    query = RecordingStore(work.site, work.session, asset, "example").query.filter_by(label=name)
    if not (examples := work.session.scalars(query).all()[-MOST_EXAMPLES:]):
        return None
    model = load_model(work.site, find_asset_model(work.session, asset.name, None).digest)
    fault = model.learn_fault(name, [load_recording(work.site, row, asset) for row in examples])
    row = SiteFaultRow(source_id=asset.source_id, model=asset.model, name=name, asset_id=asset.id, asset=asset.name)
    row.recordings, row.signature = len(examples), fault.model_dump_json()
    work.session.add(row)
    work.session.flush()
    return row


def list_faults(session: Session, paging: Paging) -> Page[NamedFault]:
    query = select(SiteFaultRow).order_by(SiteFaultRow.name, SiteFaultRow.id)
    return paging.page(session, query, NamedFault.model_validate)


def forget_fault(work: UnitOfWork, fault_id: int) -> NamedFault:
    """With its examples. The diagnoses that have its name keep it."""
    lock_for_writing(work.session)
    missing = f"There is no named fault {fault_id}. List the faults to see their ids."
    work.session.delete(row := find_one(work.session, select(SiteFaultRow).filter_by(id=fault_id), missing))
    examples = select(RecordingRow).filter_by(owner=row.asset_id, purpose="example", label=row.name)
    delete_recordings(work.site, work.session, work.session.scalars(examples).all())
    work.audit("deleted", f"a fault of asset {row.asset}", row.name)
    return NamedFault.model_validate(row)
