"""The commands that run a site, as opposed to calling one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from faultferry.cli.commands import command
from faultferry.service.connection import Home
from faultferry.site.definition import SiteDefinition
from faultferry.site.settings import Places, Settings, WorkerSettings

BackupFile = Annotated[Path, Argument(help="The backup, a zip file.")]


def add_server_commands(app: Typer, site: SiteDefinition) -> None:
    """The server's code is slow to import, so each of these commands imports its own."""
    kind = site.kind

    def serve(settings: Settings) -> None:
        from faultferry.site.operations.server import run_site

        run_site(site, settings)

    serve.__doc__ = f"Run the site and its workers. Its usual port is {site.default_port}."
    command(app)(serve)

    @command(app)
    def worker(settings: WorkerSettings) -> None:
        """Run jobs for a site that is on PostgreSQL, from any machine."""
        from faultferry.site.operations.server import run_workers

        run_workers(site, settings)

    @command(app)
    def backup(file: BackupFile, places: Places) -> None:
        """Copy an embedded site, running or not, to one file. That holds its recordings and keys, so guard it."""
        from faultferry.site.operations.backup import back_up

        back_up(site, places, file)
        print(f"The {kind} site is backed up in {file}")

    @command(app)
    def restore(file: BackupFile, into: Home) -> None:
        """Make a new home from a backup."""
        from faultferry.site.operations import backup

        backup.restore(kind, home := into.home_of(kind), file)
        print(f"The {kind} site is restored. Start it with `faultferry-{kind} serve --home {home}`")
