"""Running sites as processes on loopback."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faultferry.errors import FaultFerryError
from faultferry.service.connection import SiteKind


class LocalSite:
    def __init__(self, kind: SiteKind, home: Path, *options: str) -> None:
        self.kind, self.home = kind, home
        serve = ["serve", "--home", str(home), "--host", "127.0.0.1", "--port", "0", "--log-level", "warning", *options]
        # Settings meant for the user's own sites must not reach these.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("FAULTFERRY_")}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"faultferry_{kind}", *serve], stdout=subprocess.PIPE, env=environment
        )

    def wait_until_listening(self) -> None:
        """A site prints one line once it takes connections."""
        assert self.process.stdout is not None
        if not self.process.stdout.readline():
            raise FaultFerryError(f"The {self.kind} site did not start. The lines above say why.")


@contextmanager
def local_site(kind: SiteKind, home: Path, *options: str) -> Iterator[LocalSite]:
    site = LocalSite(kind, home, *options)
    with site.process:
        try:
            yield site
        finally:
            site.process.terminate()
