"""How a site is run, and how a command finds it. Both also read FAULTFERRY_* variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, HttpUrl
from pydantic_settings import BaseSettings, SettingsConfigDict

SiteKind = Literal["source", "target"]
DEFAULT_PORTS: dict[SiteKind, int] = {"source": 8710, "target": 8720}
TOKEN_FILE = "admin.token"
ADDRESS_FILE = "address"


class Home(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FAULTFERRY_", env_ignore_empty=True)

    home: Path | None = Field(None, description="The site's folder. By default, under ~/.faultferry.")

    def home_of(self, kind: SiteKind) -> Path:
        return (self.home or Path("~/.faultferry", kind)).expanduser().absolute()


class Settings(Home):
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int | None = Field(
        None, ge=0, le=65535, description="By default 8710 for a source and 8720 for a target. 0 takes any free port."
    )
    public_url: HttpUrl | None = Field(None, description="The address to put in invitations.")


class Connection(Home):
    url: HttpUrl | None = Field(None, description="The site's address. By default, the one noted in its home.")
    token_file: Path | None = Field(None, description="A file with the token. By default, admin.token in the home.")
