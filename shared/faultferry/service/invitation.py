"""The one string that lets a partner pull from a source site."""

import base64

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding
from pydantic import BaseModel, Field, HttpUrl, field_validator

from faultferry.errors import SiteError

PREFIX = "faultferry-invitation:"


class Invitation(BaseModel):
    url: HttpUrl
    token: str = Field(pattern=r"^[A-Za-z0-9_-]+$", repr=False)
    public_key: str = Field(pattern=r"^[0-9a-f]{64}$")
    certificate: str | None = Field(None, description="The one to accept. Without it, an authority must vouch.")

    @field_validator("certificate")
    @classmethod
    def _is_a_certificate(cls, pem: str | None) -> str | None:
        return pem and x509.load_pem_x509_certificate(pem.encode()).public_bytes(Encoding.PEM).decode()

    def encode(self) -> str:
        return PREFIX + base64.urlsafe_b64encode(self.model_dump_json().encode()).decode()

    @classmethod
    def decode(cls, text: str) -> "Invitation":
        try:
            # Mail programs wrap long lines.
            return cls.model_validate_json(base64.urlsafe_b64decode("".join(text.split()).removeprefix(PREFIX)))
        except ValueError:
            message = f'This is not a whole invitation. Paste all of the string that starts with "{PREFIX}".'
            raise SiteError(422, message) from None


def public_key_from_hex(text: str) -> Ed25519PublicKey:
    return Ed25519PublicKey.from_public_bytes(bytes.fromhex(text))
