"""The site's Ed25519 key."""

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import select

from faultferry.files import write_atomically
from faultferry.service.site import Site
from faultferry_source.tables import VersionRow

KEY_FILE = "signing.key"


def ensure_signing_key(site: Site) -> None:
    """Write a key on first start. One that is lost or leaked is replaced by deleting its file and restarting."""
    with site.writing():  # so that processes that start together agree on one
        if not (site.secrets / KEY_FILE).exists():
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            write_atomically(site.secrets / KEY_FILE, pem, mode=0o600)


def signing_key(site: Site) -> Ed25519PrivateKey:
    key = serialization.load_pem_private_key((site.secrets / KEY_FILE).read_bytes(), password=None)
    assert isinstance(key, Ed25519PrivateKey)
    return key


def sign_published_versions(site: Site) -> None:
    """So that they can still be pulled after the key is replaced."""
    key = signing_key(site)
    with site.sessions() as session:
        for digest in session.scalars(select(VersionRow.digest).where(VersionRow.published)):
            if not (file := site.model_file(digest)).is_signed_by(key.public_key()):
                site.store_model(file.signed(key))
