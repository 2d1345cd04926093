"""Pools: the assets that share a tag, and the models that were adapted on all of them together."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.service import schemas, target_schemas
from faultferry.site.store.paging import Paging
from faultferry_target.tables import AssetModelRow, PoolModelRow, PulledRow


def starting_model(session: Session, pulled: PulledRow, tags: list[str]) -> PoolModelRow | None:
    """The newest model of these pools that is trusted, and comes from a version of `pulled` that is not withdrawn."""
    usable = select(PoolModelRow).where(PoolModelRow.tag.in_(tags), PoolModelRow.trusted).join(PoolModelRow.pulled)
    same_model = usable.filter_by(source_id=pulled.source_id, name=pulled.name, withdrawn=False)
    return session.scalar(same_model.order_by(PoolModelRow.id.desc()).limit(1))


def copy_of(pooled: PoolModelRow, asset_id: int, number: int) -> AssetModelRow:
    """The pool's model as one of an asset's. They share one file."""
    shared = {field: getattr(pooled, field) for field in ("pulled_id", "digest", "trusted", "manifest_json")}
    return AssetModelRow(asset_id=asset_id, number=number, pool=pooled.tag, **shared)


def list_pool_models(session: Session, paging: Paging) -> schemas.Page[target_schemas.PoolModel]:
    return paging.page(session, select(PoolModelRow).order_by(PoolModelRow.tag, PoolModelRow.number), _describe)


def _describe(row: PoolModelRow) -> target_schemas.PoolModel:
    return target_schemas.PoolModel(
        tag=row.tag,
        number=row.number,
        source=row.pulled.source.name,
        model=row.pulled.name,
        source_version=row.pulled.version,
        digest=row.digest,
        withdrawn=row.pulled.withdrawn,
        report=row.manifest.report,
    )
