"""The certificate that a site serves."""

import logging
import ssl
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from faultferry.errors import OptionError
from faultferry.files import write_atomically
from faultferry.site.settings import Settings

GENERATED_FILE = "tls.pem"  # the key and the certificate
LIFETIME = timedelta(days=20 * 365)  # it is pinned, so renewing it would take a new invitation for every partner
RENEWAL_CHECK_SECONDS = 1

log = logging.getLogger(__name__)


def server_tls(settings: Settings, secrets: Path) -> tuple[ssl.SSLContext, str]:
    """The context to serve with, and its certificate without the chain."""
    path = settings.tls_certificate or secrets / GENERATED_FILE
    if not (settings.tls_certificate or path.exists()):
        public_host = settings.public_url and settings.public_url.host
        write_atomically(
            path, _self_signed(["localhost", "127.0.0.1", "::1", public_host or settings.host]), mode=0o600
        )
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(path, settings.tls_key, password="")
    except OSError as error:
        fix = "Copy it from a backup, or delete it and invite the partners again."
        if settings.tls_certificate:
            fix = "Give `tls_certificate` and `tls_key` as PEM files that match, with no password."
        raise OptionError(f"{path} and its key cannot be used ({error.strerror}). {fix}") from error
    return context, x509.load_pem_x509_certificates(path.read_bytes())[0].public_bytes(
        serialization.Encoding.PEM
    ).decode()


def follow_renewals(served: ssl.SSLContext, settings: Settings, secrets: Path, announce: Callable[[str], None]) -> None:
    """Serve the user's certificate as its files now have it. While they do not match, the last that did is served."""
    current, loaded, complaint = served, None, None
    # OpenSSL calls this at each handshake, also where the client names no server.
    served.sni_callback = lambda connection, *_: setattr(connection, "context", current)
    while True:
        try:
            files = [path.read_bytes() for path in (settings.tls_certificate, settings.tls_key) if path]
            if files != loaded:
                context, certificate = server_tls(settings, secrets)
                announce(certificate)
                current, loaded, complaint = context, files, None
        except (OptionError, OSError, ValueError) as error:
            if complaint != (complaint := str(error)):
                log.warning("The site goes on with its earlier certificate: %s", error)
        time.sleep(RENEWAL_CHECK_SECONDS)


def _self_signed(hosts: list[str]) -> bytes:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "FaultFerry site")])
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + LIFETIME
        )
        .add_extension(x509.SubjectAlternativeName(map(_general_name, dict.fromkeys(hosts))), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    return key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ) + certificate.public_bytes(pem)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host.strip("[]")))
    except ValueError:
        return x509.DNSName(host)
