"""The `faultferry-target` command."""

from faultferry.cli.commands import add_commands, new_app
from faultferry.cli.server_commands import add_server_commands
from faultferry.cli.site_commands import add_shared_commands
from faultferry.service.target_client import TargetClient
from faultferry_target.adaptation import commands as adaptation
from faultferry_target.adaptation import commission_commands
from faultferry_target.alarms import commands as alarms
from faultferry_target.assets import commands as assets
from faultferry_target.assets import model_commands
from faultferry_target.definition import SITE
from faultferry_target.diagnoses import commands as diagnoses
from faultferry_target.feedback import commands as feedback
from faultferry_target.fleet import commands as fleet
from faultferry_target.ingest import commands as ingest
from faultferry_target.messages import commands as messages
from faultferry_target.sources import commands as sources
from faultferry_target.trend import commands as trend

app = new_app("The operator's site: pull a model, adapt it to each asset, and diagnose.")
add_server_commands(app, SITE)
for feature in (
    sources,
    assets,
    fleet,
    commission_commands,
    adaptation,
    model_commands,
    diagnoses,
    ingest,
    trend,
    alarms,
    feedback,
    messages,
):
    add_commands(app, *feature.COMMANDS)
add_shared_commands(app, TargetClient)
