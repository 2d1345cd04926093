"""The `faultferry-target` command."""

from faultferry.cli.commands import new_app
from faultferry.cli.server_commands import add_server_commands
from faultferry.cli.site_commands import add_shared_commands
from faultferry.service.target_client import TargetClient
from faultferry_target.adaptation.commands import add_fleet_commands
from faultferry_target.assets.commands import add_asset_commands
from faultferry_target.diagnoses.commands import add_model_commands
from faultferry_target.sources.commands import add_pull_commands

app = new_app("The operator's site: pull a model, adapt it to each asset, and diagnose.")
add_server_commands(app, "target", "faultferry_target.app")
add_pull_commands(app)
add_asset_commands(app)
add_fleet_commands(app)
add_model_commands(app)
add_shared_commands(app, TargetClient)
