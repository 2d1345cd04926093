"""The `faultferry-source` command."""

from faultferry.cli.commands import add_commands, new_app
from faultferry.cli.server_commands import add_server_commands
from faultferry.cli.site_commands import add_shared_commands
from faultferry.service.source_client import SourceClient
from faultferry_source.datasets import commands as datasets
from faultferry_source.definition import SITE
from faultferry_source.partners import commands as partners
from faultferry_source.versions import commands as versions

app = new_app("The data owner's site: train on private recordings, and publish only signed weights.")
add_server_commands(app, SITE)
add_commands(app, *datasets.COMMANDS, *versions.COMMANDS, *partners.COMMANDS)
add_shared_commands(app, SourceClient)
