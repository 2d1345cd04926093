"""How a command finds a site. It also reads FAULTFERRY_* variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, HttpUrl
from pydantic_settings import BaseSettings, SettingsConfigDict

SiteKind = Literal["source", "target"]
TOKEN_FILE = "admin.token"
CERTIFICATE_FILE = "site.crt"
ADDRESS_FILE = "address"


class Home(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FAULTFERRY_", env_ignore_empty=True, hide_input_in_errors=True)

    home: Path | None = Field(None, description="The site's folder. By default, under ~/.faultferry.")

    def home_of(self, kind: SiteKind) -> Path:
        return (self.home or Path("~/.faultferry", kind)).expanduser().absolute()


class Connection(Home):
    url: HttpUrl | None = Field(None, description="The site's address. By default, the one noted in its home.")
    token_file: Path | None = Field(None, description="A file with the token. By default, admin.token in the home.")
    certificate: Path | None = Field(
        None, description="The one certificate to accept. By default, site.crt beside the token, if it is there."
    )
