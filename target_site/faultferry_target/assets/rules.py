"""Assets, each one machine or sensor position."""

from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import Audit, Paging, ThisSite, Transaction
from faultferry.site.store.database import insert_new, lock_for_writing, one
from faultferry.site.store.recordings import delete_owner
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.sweeping import sweep_models
from faultferry_target.assets.periods import settled_replacement
from faultferry_target.assets.pools import copy_of, starting_model
from faultferry_target.fleet.rules import describe, describe_one, standings
from faultferry_target.sources.pulled import find_pulled
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRequestRow, DiagnosisRow, TagRow

router = APIRouter(prefix="/assets", tags=["assets"])


class FleetPage(target_schemas.FleetFilter, Paging):
    pass


def find_asset(session: Session, name: str) -> AssetRow:
    return one(session, select(AssetRow).filter_by(name=name), f'There is no asset "{name}". Create it first.')


@router.post("", status_code=201)
def create_asset(session: Transaction, audit: Audit, new: target_schemas.NewAsset) -> target_schemas.Asset:
    """The asset has the pulled model as its model 1, so it can diagnose at once.

    If the pool of one of its tags has a trusted model, that is its model 2, and is active.
    """
    pulled = find_pulled(session, new.model, new.source)
    pooled = starting_model(session, pulled, new.tags)
    asset = AssetRow(name=new.name, source=pulled.source, model=pulled.name, silent_hours=new.silent_hours)
    asset.speed, asset.orders = new.speed, new.all_orders
    asset.active_model = 2 if pooled else 1
    _set_tags(asset, new.tags)
    session.add(AssetModelRow(asset=asset, pulled=pulled, number=1, digest=pulled.digest, manifest=pulled.manifest))
    insert_new(session, f'There is already an asset "{new.name}". Upload to it, or choose another name.')
    audit.add("created", f"asset {new.name}", f"with {pulled.name} version {pulled.version}")
    if pooled:
        session.add(copy_of(pooled, asset.id, 2))
        audit.add("activated", f"model 2 of asset {new.name}", f"from pool {pooled.tag}, digest {pooled.digest}")
    return describe_one(session, asset)


@router.get("")
def list_assets(session: Transaction, paging: Annotated[FleetPage, Query()]) -> schemas.Page[target_schemas.Asset]:
    """The fleet, with each asset's active model, latest diagnosis and whatever is amiss."""
    return paging.page_from(describe(session, standings(session, paging)[paging.offset :][: paging.limit + 1]))


@router.get("/{name}")
def get_asset(session: Transaction, name: str) -> target_schemas.Asset:
    return describe_one(session, find_asset(session, name))


@router.patch("/{name}")
def change_asset(
    session: Transaction, audit: Audit, name: str, changes: target_schemas.AssetChanges
) -> target_schemas.Asset:
    """`tags` replaces all of its tags. The active model stays as it is."""
    lock_for_writing(session)
    asset = find_asset(session, name)
    if "tags" in changes.model_fields_set:
        _set_tags(asset, changes.tags)
    if "silent_hours" in changes.model_fields_set:
        asset.silent_hours = changes.silent_hours
    if "replaced_at" in changes.model_fields_set:
        asset.replaced_at = settled_replacement(changes.replaced_at)
    if "speed" in changes.model_fields_set:
        asset.speed = changes.speed
    if "orders" in changes.model_fields_set or changes.bearing:
        asset.orders = changes.all_orders
    audit.add("changed", f"asset {name}", changes.model_dump_json(exclude_unset=True))
    return describe_one(session, asset)


@router.delete("/{name}")
def delete_asset(site: ThisSite, session: Transaction, audit: Audit, name: str) -> target_schemas.Asset:
    """Deletes its recordings, its diagnoses and its adapted models too. A pool's models stay."""
    use_reserve(session)
    lock_for_writing(session)
    described = describe_one(session, asset := find_asset(session, name))
    digests = session.scalars(select(AssetModelRow.digest).filter_by(asset_id=asset.id)).all()
    for table in (DiagnosisRequestRow, DiagnosisRow, AssetModelRow):
        session.execute(delete(table).filter_by(asset_id=asset.id))
    delete_owner(site, session, asset)
    audit.add("deleted", f"asset {name}", f"{described.recordings} recordings")
    session.commit()  # first, so that a crash cannot leave a model without its file
    sweep_models(site, digests)
    return described


def _set_tags(asset: AssetRow, tags: list[str]) -> None:
    held = {row.tag: row for row in asset.tags}
    asset.tags = [held.get(tag) or TagRow(tag=tag) for tag in dict.fromkeys(tags)]
