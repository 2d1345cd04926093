"""What publishing a version would reveal, and whether it may be published."""

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from faultferry.errors import SiteError
from faultferry.models.manifest import Manifest
from faultferry.models.results import Examination
from faultferry.privacy.disclosure import fields_of, tensors_of
from faultferry.privacy.results import MembershipAudit, PrivacyTotal
from faultferry.service.audit import AuditLog
from faultferry.service.site import Site
from faultferry.service.source_schemas import Approval, Disclosure
from faultferry_source.tables import VersionRow


def disclose(site: Site, session: Session, row: VersionRow) -> Disclosure:
    file = site.model_file(row.digest)
    return Disclosure(
        name=row.name,
        version=row.version,
        digest=row.digest,
        size=len(file.to_bytes()),
        tensors=tensors_of(file),
        fields=fields_of(file),
        membership=MembershipAudit.model_validate_json(row.membership),
        total=_total(session, row),
        examination=Examination.model_validate_json(row.examination),
    )


def approve(row: VersionRow, approval: Approval, audit: AuditLog) -> None:
    if approval.digest not in (None, row.digest):
        raise SiteError(409, f"{_title(row)} has another digest than the one you approved. Read its disclosure again.")
    membership = MembershipAudit.model_validate_json(row.membership)
    if membership.verdict == "fails":
        if not approval.override:
            raise SiteError(
                409,
                f"{_title(row)} fails its membership audit. {' '.join(membership.findings())} To publish it all the "
                "same, give your reason as --override (over REST, override), which goes on record.",
            )
        audit.add(
            "overrode", f"the failed membership audit of {_title(row)}", f"digest {row.digest}: {approval.override}"
        )


def _total(session: Session, row: VersionRow) -> PrivacyTotal:
    """By recordings, so that neither a copy of a dataset nor its deletion starts the count afresh."""
    released = select(VersionRow).where(VersionRow.published | VersionRow.withdrawn | (VersionRow.id == row.id))
    own = set(row.recordings)
    guarantees = {
        _title(other): Manifest.model_validate_json(other.manifest).privacy
        for other in session.scalars(released.options(undefer(VersionRow.recordings)).order_by(VersionRow.id))
        if not own.isdisjoint(other.recordings)
    }
    unprotected = [title for title, guarantee in guarantees.items() if not guarantee]
    given = [guarantee for guarantee in guarantees.values() if guarantee]
    return PrivacyTotal(
        releases=list(guarantees),
        unprotected=unprotected,
        epsilon=None if unprotected else sum(guarantee.epsilon for guarantee in given),
        delta=None if unprotected else sum(guarantee.delta for guarantee in given),
    )


def _title(row: VersionRow) -> str:
    return f"{row.name} version {row.version}"
