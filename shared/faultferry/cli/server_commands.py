"""The commands that run a site, as opposed to calling one."""

from importlib import import_module

from typer import Typer

from faultferry.cli.commands import command
from faultferry.service.settings import Settings, SiteKind


def add_server_commands(app: Typer, kind: SiteKind, module: str) -> None:
    """`module` puts the site together. It is slow to import, so only these commands do."""

    @command(app)
    def serve(settings: Settings) -> None:
        """Run the site and its worker."""
        from faultferry.service.server import run_site

        parts = import_module(module)
        run_site(kind, settings, parts.MIGRATIONS, parts.build_app)
