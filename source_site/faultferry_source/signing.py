"""The site's Ed25519 key."""

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from faultferry.files import write_atomically
from faultferry.service.site import Site

KEY_FILE = "signing.key"


def ensure_signing_key(site: Site) -> None:
    if not (site.home / KEY_FILE).exists():
        pem = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        write_atomically(site.home / KEY_FILE, pem, mode=0o600)


def signing_key(site: Site) -> Ed25519PrivateKey:
    key = serialization.load_pem_private_key((site.home / KEY_FILE).read_bytes(), password=None)
    assert isinstance(key, Ed25519PrivateKey)
    return key
