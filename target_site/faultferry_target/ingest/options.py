"""What to ingest from. The options also come from FAULTFERRY_* variables."""

import re
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings

from faultferry.service.connection import Home

PORTS = {"mqtt": 1883, "mqtts": 8883}
# With a second @, or a / before it, part of the password would be taken for the host or prefix, and be logged.
_URL = re.compile(r"mqtts?://([^@/?#\s]*@)?(\[[\da-fA-F:]+\]|[\w-]+(\.[\w-]+)*)(:\d+)?(/[^@?#+\s]*)?")


class Broker(NamedTuple):
    scheme: str
    host: str
    port: int
    prefix: str

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/{self.prefix}"


class IngestOptions(BaseSettings):
    model_config = Home.model_config

    folder: Path | None = Field(None, description="Diagnose the files that appear in FOLDER/<asset>/.")
    settle_seconds: float = Field(10, ge=0, le=86_400, description="How long a file must stay unchanged to be read.")
    mqtt: SecretStr | None = Field(
        None, description="mqtt://HOST/PREFIX or mqtts://, for the topics PREFIX/<asset>/recordings."
    )
    mqtt_username: str | None = Field(None, description="By default, the one in the URL.")
    mqtt_password: SecretStr | None = Field(
        None, description="Give it as FAULTFERRY_MQTT_PASSWORD, since other users can read a command line."
    )
    mqtt_certificate: Path | None = Field(None, description="The broker's authority, as PEM. By default, the system's.")
    mqtt_client_id: str | None = Field(None, description="By default, one that is made once and kept in `state`.")
    state: Path | None = Field(
        None, description="The folder for what is done and what is set aside. By default, under ingest/ in the home."
    )

    @field_validator("mqtt")
    @classmethod
    def _is_a_broker(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not _URL.fullmatch(url.get_secret_value()):
            raise ValueError(
                "give mqtt://HOST[:PORT][/PREFIX] or mqtts://, with no wildcard, and any password in "
                "FAULTFERRY_MQTT_PASSWORD"
            )
        if url and urlsplit(url.get_secret_value()).port == 0:
            raise ValueError("give a port from 1 to 65535")
        return url

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.folder is None) == (self.mqtt is None):
            raise ValueError("give either `folder` or `mqtt`")
        if self.mqtt_certificate and self.broker.scheme != "mqtts":
            raise ValueError("`mqtt_certificate` needs a URL that starts with mqtts://")
        if self.credentials[1] and not self.credentials[0]:
            raise ValueError("a password needs `mqtt_username` too")
        return self

    @property
    def broker(self) -> Broker:
        """Without the credentials, so that it can be shown."""
        url = urlsplit(self._url)
        port = url.port or PORTS.get(url.scheme, 0)
        return Broker(url.scheme, url.hostname or "", port, url.path.strip("/") or "faultferry")

    @property
    def credentials(self) -> tuple[str | None, str | None]:
        url = urlsplit(self._url)
        password = self.mqtt_password.get_secret_value() if self.mqtt_password else unquote(url.password or "")
        return self.mqtt_username or unquote(url.username or "") or None, password or None

    @property
    def _url(self) -> str:
        return self.mqtt.get_secret_value() if self.mqtt else ""
