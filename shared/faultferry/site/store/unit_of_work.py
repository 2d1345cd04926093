"""What a rule that changes a site is given."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from faultferry.site.store.site import Site
from faultferry.site.store.tables import AuditRow


@dataclass(frozen=True)
class UnitOfWork:
    """One transaction on a site, on behalf of `actor`. Whoever opened it commits it."""

    site: Site
    session: Session
    actor: str

    def audit(self, action: str, subject: str, detail: str = "", *, non_private: bool = False) -> None:
        """Add to the audit log. An entry outlives its subject, so it must hold no file name, sample or secret."""
        entry = AuditRow(actor=self.actor, action=action, subject=subject, detail=detail, non_private=non_private)
        self.session.add(entry)
