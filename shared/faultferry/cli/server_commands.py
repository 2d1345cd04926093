"""The commands that run a site, as opposed to calling one."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from faultferry.cli.commands import command
from faultferry.site.settings import Home, Places, Settings, SiteKind, WorkerSettings

BackupFile = Annotated[Path, Argument(help="The backup, a zip file.")]


def add_server_commands(app: Typer, kind: SiteKind, module: str) -> None:
    """`module` puts the site together. It is slow to import, so only these commands do."""

    @command(app)
    def serve(settings: Settings) -> None:
        """Run the site and its workers."""
        from faultferry.site.operations.server import run_site

        parts = import_module(module)
        run_site(kind, settings, parts.MIGRATIONS, parts.build_app)

    @command(app)
    def worker(settings: WorkerSettings) -> None:
        """Run jobs for a site that is on PostgreSQL, from any machine."""
        from faultferry.site.operations.server import run_workers

        parts = import_module(module)
        run_workers(kind, settings, parts.MIGRATIONS, parts.build_app)

    @command(app)
    def backup(file: BackupFile, places: Places) -> None:
        """Copy an embedded site, running or not, to one file. That holds its recordings and keys, so guard it."""
        from faultferry.site.operations.backup import back_up

        back_up(kind, places, file)
        print(f"The {kind} site is backed up in {file}")

    @command(app)
    def restore(file: BackupFile, into: Home) -> None:
        """Make a new home from a backup."""
        from faultferry.site.operations import backup

        backup.restore(kind, home := into.home_of(kind), file)
        print(f"The {kind} site is restored. Start it with `faultferry-{kind} serve --home {home}`")
