"""A site's home: its database and its files."""

from pathlib import Path

from sqlalchemy.orm import sessionmaker

from faultferry.errors import FaultFerryError
from faultferry.models.file import ModelFile
from faultferry.service.database import open_database
from faultferry.service.settings import DEFAULT_PORTS, SiteKind
from faultferry.service.storage import Storage


class Site:
    def __init__(self, kind: SiteKind, home: Path) -> None:
        for other in DEFAULT_PORTS.keys() - {kind}:
            if (home / f"{other}.db").exists():
                raise FaultFerryError(f"{home} is the home of a {other} site. Give the {kind} site its own --home.")
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.kind, self.home = kind, home
        self.engine = open_database(home / f"{kind}.db")
        self.sessions = sessionmaker(self.engine, expire_on_commit=False)
        self.recordings = Storage(home / "recordings")
        self.models = Storage(home / "models")

    def store_model(self, file: ModelFile) -> None:
        self.models.put(file.digest, file.to_bytes())

    def model_file(self, digest: str) -> ModelFile:
        return ModelFile.parse(self.models.get(digest), f"The stored model {digest}")
