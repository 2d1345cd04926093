"""The audit log: who did what. An entry commits together with its deed."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from faultferry.site.store.tables import AuditRow


@dataclass(frozen=True)
class AuditLog:
    session: Session
    actor: str

    def add(self, action: str, subject: str, detail: str = "", *, non_private: bool = False) -> None:
        """Entries outlive what they tell of, so they must hold no file name, sample or secret."""
        entry = AuditRow(actor=self.actor, action=action, subject=subject, detail=detail, non_private=non_private)
        self.session.add(entry)
