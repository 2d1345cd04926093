"""What publishing a version would reveal, and whether it may be published."""

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from faultferry.errors import SiteError
from faultferry.models.results import Examination
from faultferry.privacy.accounting import recording_epsilon
from faultferry.privacy.disclosure import fields_of, summary_of, tensors_of
from faultferry.privacy.gate import refusal
from faultferry.privacy.results import MembershipAudit, PrivacyTotal
from faultferry.privacy.spectra import spectra_of
from faultferry.service.source_schemas import Approval, Disclosure
from faultferry.site.store.site import Site
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_source.tables import VersionRow


def disclose(site: Site, session: Session, row: VersionRow) -> Disclosure:
    file, releases = site.model_file(row.digest), _releases(session, row)
    membership = MembershipAudit.model_validate_json(row.membership)
    examination = Examination.model_validate_json(row.examination)
    spent = sum(_epsilon(other) or 0 for other in releases if other is not row)
    refused = refusal(membership, examination.accuracy, _epsilon(row), spent)
    return Disclosure(
        name=row.name,
        version=row.version,
        digest=row.digest,
        size=len(file.to_bytes()),
        summary=summary_of(file.manifest),
        spectra=spectra_of(file),
        tensors=tensors_of(file),
        fields=fields_of(file),
        membership=membership,
        total=_total(releases),
        examination=examination,
        refusal=f"{_title(row)} {refused}" if refused and not row.published else None,
    )


def approve(disclosure: Disclosure, approval: Approval, work: UnitOfWork) -> None:
    title = _title(disclosure)
    if approval.digest not in (None, disclosure.digest):
        raise SiteError(409, f"{title} has another digest than the one you approved. Read its disclosure again.")
    if disclosure.refusal:
        if not approval.override:
            raise SiteError(409, disclosure.refusal)
        work.audit("overrode", f"the membership audit of {title}", f"digest {disclosure.digest}: {approval.override}")


def _releases(session: Session, row: VersionRow) -> list[VersionRow]:
    """By recordings, so that neither a copy of a dataset nor its deletion starts the count afresh."""
    released = select(VersionRow).where(VersionRow.published | VersionRow.withdrawn | (VersionRow.id == row.id))
    own = set(row.recordings)
    others = session.scalars(released.options(undefer(VersionRow.recordings)).order_by(VersionRow.id))
    return [other for other in others if not own.isdisjoint(other.recordings)]


def _total(releases: list[VersionRow]) -> PrivacyTotal:
    unprotected = [_title(row) for row in releases if not row.manifest.privacy]
    given = [row.manifest.privacy for row in releases if row.manifest.privacy]
    whole = [*map(_recording_epsilon, releases)]
    return PrivacyTotal(
        releases=[*map(_title, releases)],
        unprotected=unprotected,
        epsilon=None if unprotected else sum(guarantee.epsilon for guarantee in given),
        delta=None if unprotected else sum(guarantee.delta for guarantee in given),
        recording_epsilon=None if None in whole else sum(filter(None, whole)),
    )


def _recording_epsilon(row: VersionRow) -> float | None:
    guarantee, windows = row.manifest.privacy, MembershipAudit.model_validate_json(row.membership).longest_recording
    return recording_epsilon(guarantee, windows) if guarantee and windows else None


def _epsilon(row: VersionRow) -> float | None:
    return row.manifest.privacy.epsilon if row.manifest.privacy else None


def _title(version: VersionRow | Disclosure) -> str:
    return f"{version.name} version {version.version}"
