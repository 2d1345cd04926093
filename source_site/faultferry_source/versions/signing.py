"""The site's Ed25519 key."""

import logging
from contextlib import suppress

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import select

from faultferry.errors import FaultFerryError, ModelFileError
from faultferry.files import write_atomically
from faultferry.site.store.site import Site
from faultferry_source.tables import VersionRow

KEY_FILE = "signing.key"

log = logging.getLogger(__name__)


def ensure_signing_key(site: Site) -> None:
    """Write a key on first start. One that is lost or leaked is replaced by deleting its file and restarting."""
    with site.writing():  # so that processes that start together agree on one
        if not (site.secrets / KEY_FILE).exists():
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            write_atomically(site.secrets / KEY_FILE, pem, mode=0o600)


def signing_key(site: Site) -> Ed25519PrivateKey:
    with suppress(ValueError, TypeError):
        key = serialization.load_pem_private_key((site.secrets / KEY_FILE).read_bytes(), password=None)
        if isinstance(key, Ed25519PrivateKey):
            return key
    raise FaultFerryError(
        f"{site.secrets / KEY_FILE} is damaged. Copy it from a backup, or delete it, restart the site and invite the "
        "partners again."
    )


def sign_published_versions(site: Site) -> None:
    """So that they can still be pulled after the key is replaced."""
    key = signing_key(site)
    with site.sessions() as session:
        for row in session.scalars(select(VersionRow).where(VersionRow.published)):
            try:
                if not (file := site.model_file(row.digest)).is_signed_by(key.public_key()):
                    site.store_model(file.signed(key))
            except ModelFileError as error:
                log.error("%s version %s cannot be pulled. %s", row.name, row.version, error)
