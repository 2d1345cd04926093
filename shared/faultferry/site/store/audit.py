"""Reading the audit log. `UnitOfWork.audit` writes it."""

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from faultferry.service.schemas import AuditEntry, Page
from faultferry.site.store.paging import Paging
from faultferry.site.store.tables import AuditRow


def list_entries(
    session: Session, paging: Paging, *conditions: ColumnElement[bool], newest_first: bool = False
) -> Page[AuditEntry]:
    query = select(AuditRow).where(*conditions).order_by(AuditRow.id.desc() if newest_first else AuditRow.id)
    return paging.page(session, query, AuditEntry.model_validate)
