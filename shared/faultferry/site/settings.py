"""How a site is run. The settings also come from FAULTFERRY_* variables."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from faultferry.service.addresses import is_loopback
from faultferry.service.connection import Home


class Places(Home):
    """Where a site's state is. Processes that are given the same places are one site."""

    database_url: SecretStr | None = Field(
        None, description="postgresql://USER:PASSWORD@HOST/DATABASE. By default, a SQLite file in the home."
    )
    storage_url: str | None = Field(
        None, description="A folder or s3://BUCKET/PREFIX, for recordings and models. By default, the home."
    )
    secrets: Path | None = Field(None, description="A folder for admin.token and the keys. By default, the home.")

    @field_validator("database_url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        # With a second @, part of the password would be taken for the host, and be quoted in an error.
        if url and not re.fullmatch(
            r"postgres(ql)?(\+psycopg)?://([^@/]*@)?[^@/]*/[^@/]+[^@]*", url.get_secret_value()
        ):
            raise ValueError(
                "give postgresql://USER:PASSWORD@HOST/DATABASE, with %40 for @ and %2F for / in a password"
            )
        return url

    @field_validator("storage_url")
    @classmethod
    def _is_folder_or_bucket(cls, url: str | None) -> str | None:
        if url and "://" in url and not re.fullmatch(r"file://[^:]+|s3://[\w.-]+(/[^@?:]*)?", url):
            raise ValueError("give a folder or s3://BUCKET/PREFIX, with S3's keys and endpoint in the AWS_* variables")
        return url


class WorkerSettings(Places):
    workers: int = Field(1, ge=0, le=256, description="How many jobs to run at once, each in a process of its own.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least that is logged.")


class Settings(WorkerSettings):
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int | None = Field(
        None, ge=0, le=65535, description="By default, the site's usual one. 0 takes any free port."
    )
    public_url: HttpUrl | None = Field(None, description="The address to put in invitations, and in messages' links.")
    tls_certificate: Path | None = Field(None, description="A PEM file to serve. By default, the site makes its own.")
    tls_key: Path | None = Field(None, description="That certificate's key, if it is in another file.")
    behind_proxy: bool = Field(False, description="Serve plain HTTP to a proxy that serves `public_url` with TLS.")
    hand_over: Path | None = Field(None, description="A folder to copy admin.token and the site's certificate to.")

    @property
    def serves_tls(self) -> bool:
        return not self.behind_proxy and bool(
            self.tls_certificate or self._is_public_https or not is_loopback(self.host)
        )

    @property
    def _is_public_https(self) -> bool:
        return self.public_url is not None and self.public_url.scheme == "https"

    @model_validator(mode="after")
    def _tls_settings_agree(self) -> Self:
        if self.tls_key and not self.tls_certificate:
            raise ValueError("`tls_key` needs `tls_certificate`")
        if self.behind_proxy and (self.tls_certificate or not self._is_public_https):
            raise ValueError("`behind_proxy` needs the proxy's https address as `public_url`, and no certificate")
        is_local = not self.serves_tls and self.public_url and is_loopback(str(self.public_url.host).strip("[]"))
        if self.public_url and not (self._is_public_https or is_local):
            raise ValueError("`public_url` must start with https, unless it and the site are plain HTTP on loopback")
        return self
