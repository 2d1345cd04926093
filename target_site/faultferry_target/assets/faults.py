"""Faults that were named at this site. They stand beside the classifier, for every asset with the same source model."""

from collections.abc import Sequence
from functools import lru_cache

from sqlalchemy import ForeignKey, bindparam, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from faultferry.models.site_faults import SiteFault
from faultferry_target.tables import AssetRow, Base


class SiteFaultRow(Base):
    """What one asset's recordings showed of it. It outlives that asset."""

    __tablename__ = "site_faults"

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id"))
    model: Mapped[str]
    name: Mapped[str]
    asset_id: Mapped[int]
    asset: Mapped[str]
    recordings: Mapped[int]
    signature: Mapped[str]  # a `SiteFault`, as JSON


_OF_ASSET = (
    select(SiteFaultRow.signature)
    .join(AssetRow, (AssetRow.source_id == SiteFaultRow.source_id) & (AssetRow.model == SiteFaultRow.model))
    .where(AssetRow.id == bindparam("asset"))
)


def faults_of(session: Session, asset_id: int) -> Sequence[SiteFault]:
    return [*map(_parsed, session.connection().scalars(_OF_ASSET, {"asset": asset_id}))]


@lru_cache(maxsize=1024)
def _parsed(signature: str) -> SiteFault:
    return SiteFault.model_validate_json(signature)
