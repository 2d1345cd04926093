"""Assets, each one machine or sensor position."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from faultferry.service import target_schemas
from faultferry.site.store.database import find_one, insert_new, lock_for_writing
from faultferry.site.store.recordings import RecordingStore, delete_owner
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.sweeping import sweep_models
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.alarms.conditions import sensitivity_of, update_alarms
from faultferry_target.alarms.rules import follow_replacement
from faultferry_target.assets.periods import checked_replacement
from faultferry_target.assets.pools import copy_of, starting_model
from faultferry_target.sources.pulled import find_pulled
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRequestRow, DiagnosisRow, TagRow


def find_asset(session: Session, name: str) -> AssetRow:
    return find_one(session, select(AssetRow).filter_by(name=name), f'There is no asset "{name}". Create it first.')


def create_asset(work: UnitOfWork, new: target_schemas.NewAsset) -> None:
    pulled = find_pulled(work.session, new.model, new.source)
    pooled = starting_model(work.session, pulled, new.tags)
    asset = AssetRow(name=new.name, source=pulled.source, model=pulled.name, silent_hours=new.silent_hours)
    asset.speed, asset.orders = new.speed, new.all_orders
    asset.active_model = 2 if pooled else 1
    _set_tags(asset, new.tags)
    work.session.add(
        AssetModelRow(asset=asset, pulled=pulled, number=1, digest=pulled.digest, manifest_json=pulled.manifest_json)
    )
    insert_new(work.session, f'There is already an asset "{new.name}". Upload to it, or choose another name.')
    work.audit("created", f"asset {new.name}", f"with {pulled.name} version {pulled.version}")
    if pooled:
        work.session.add(copy_of(pooled, asset.id, 2))
        work.audit("activated", f"model 2 of asset {new.name}", f"from pool {pooled.tag}, digest {pooled.digest}")


def change_asset(work: UnitOfWork, name: str, changes: target_schemas.AssetChanges) -> None:
    lock_for_writing(work.session)
    asset = find_asset(work.session, name)
    replaced_at, sensitivity = asset.replaced_at, sensitivity_of(work.session, asset.id)
    if "tags" in changes.model_fields_set:
        _set_tags(asset, changes.tags)
    if "silent_hours" in changes.model_fields_set:
        asset.silent_hours = changes.silent_hours
    if "sensitivity" in changes.model_fields_set:
        asset.sensitivity = changes.sensitivity
    if "replaced_at" in changes.model_fields_set:
        asset.replaced_at = checked_replacement(changes.replaced_at)
    if "speed" in changes.model_fields_set:
        asset.speed = changes.speed
    if "orders" in changes.model_fields_set or changes.bearing:
        asset.orders = changes.all_orders
    work.session.flush()
    if asset.replaced_at != replaced_at:
        follow_replacement(work, asset)
    elif sensitivity_of(work.session, asset.id) != sensitivity:
        update_alarms(work.session, asset.id)
    work.audit("changed", f"asset {name}", changes.model_dump_json(exclude_unset=True))


def delete_asset(work: UnitOfWork, name: str) -> None:
    use_reserve(work.session)
    lock_for_writing(work.session)
    asset = find_asset(work.session, name)
    recordings = RecordingStore(work.site, work.session, asset).count()
    digests = work.session.scalars(select(AssetModelRow.digest).filter_by(asset_id=asset.id)).all()
    for table in (DiagnosisRequestRow, DiagnosisRow, AssetModelRow):
        work.session.execute(delete(table).filter_by(asset_id=asset.id))
    delete_owner(work.site, work.session, asset)
    work.audit("deleted", f"asset {name}", f"{recordings} recordings")
    work.session.commit()  # first, so that a crash cannot leave a model without its file
    sweep_models(work.site, digests)


def _set_tags(asset: AssetRow, tags: list[str]) -> None:
    held = {row.tag: row for row in asset.tags}
    asset.tags = [held.get(tag) or TagRow(tag=tag) for tag in dict.fromkeys(tags)]
