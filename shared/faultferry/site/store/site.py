"""A site's state: its database, its files and its secrets."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

from sqlalchemy import URL, make_url
from sqlalchemy.orm import Session, sessionmaker

from faultferry.errors import FaultFerryError, ModelFileError, OptionError, RecordingError
from faultferry.models.file import ModelFile
from faultferry.service.connection import SiteKind
from faultferry.site.definition import SiteDefinition
from faultferry.site.settings import Places
from faultferry.site.store.database import lock_for_writing, open_database
from faultferry.site.store.storage import Storage
from faultferry.site.store.tables import RecordingRow


class Site:
    def __init__(self, definition: SiteDefinition, home: Path, places: Places | None = None) -> None:
        """Without `places`, all of it is in the home."""
        places, kind = places or Places.model_construct(), definition.kind
        for other in set(get_args(SiteKind)) - {kind}:
            if database_file(other, home).exists():
                raise FaultFerryError(f"{home} is the home of a {other} site. Give the {kind} site its own `home`.")
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.definition, self.places = definition, places
        self.kind, self.home, self.is_embedded = kind, home, not places.database_url
        self.secrets = (places.secrets or home).expanduser().absolute()
        url = places.storage_url or str(home)
        try:
            self.engine = open_database(_database_url(places, database_file(kind, home)))
            self.storage, self.recordings, self.models = (Storage(url, name) for name in ("", "recordings", "models"))
        except ImportError as error:
            raise OptionError("PostgreSQL and S3 need FaultFerry's cluster extra. Install it.") from error
        self.sessions = sessionmaker(self.engine, expire_on_commit=False)
        if not places.storage_url:
            self.create_folders()

    def create_folders(self) -> None:
        for storage in (self.storage, self.recordings, self.models):
            storage.create()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that has the write lock."""
        with self.sessions.begin() as session:
            lock_for_writing(session)
            yield session

    def store_model(self, file: ModelFile) -> None:
        """Call it under the write lock, and name the digest in a column that `names_a_file_in` declares."""
        self.models.put(file.digest, file.to_bytes())

    def model_file(self, digest: str) -> ModelFile:
        return self._stored_model(digest)[0]

    def model_bytes(self, digest: str) -> bytes:
        """The file as it was stored, once it has proved sound."""
        return self._stored_model(digest)[1]

    def samples_of(self, row: RecordingRow) -> bytes:
        try:
            content = self.recordings.get(row.digest)
        except OSError as error:
            cause = str(error.strerror)
        else:
            if hashlib.sha256(content).hexdigest() == row.digest:
                return content
            cause = "its samples have changed since they were stored"
        raise RecordingError(
            f"The stored recording {row.id}, {row.name}, is damaged: {cause}. Upload it again, or remove it."
        )

    def _stored_model(self, digest: str) -> tuple[ModelFile, bytes]:
        cause = "its content does not match its digest"
        try:
            content = self.models.get(digest)
        except OSError as error:
            cause = str(error.strerror)
        else:
            with suppress(ModelFileError):
                if (file := ModelFile.parse(content, digest)).digest == digest:
                    return file, content
        remedy = self.definition.damaged_model_remedy
        raise ModelFileError(
            f"The {self.kind} site's file models/{digest} is damaged: {cause}. Copy it from a backup, or {remedy}."
        )


def database_file(kind: SiteKind, home: Path) -> Path:
    return home / f"{kind}.db"


def _database_url(places: Places, embedded: Path) -> URL:
    if not places.database_url:
        return URL.create("sqlite", database=str(embedded))
    try:
        return make_url(places.database_url.get_secret_value())
    except ValueError:  # whose text may be the password
        raise OptionError("The port in `database_url` is not a number. Give USER:PASSWORD@HOST:PORT.") from None
