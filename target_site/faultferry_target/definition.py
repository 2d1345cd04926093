"""The target site, as the shared code knows it."""

from faultferry.site.definition import SiteDefinition

SITE = SiteDefinition(
    kind="target",
    default_port=8720,
    package="faultferry_target",
    tables="faultferry_target.tables:Base",
    app="faultferry_target.app:build_app",
    task="faultferry_target.adaptation.task:adapt_asset",
    damaged_model_remedy="pull it again, or activate another model",
    chores=[
        "faultferry_target.alarms.timers:raise_for_silence",
        "faultferry_target.alarms.timers:end_shelving",
        "faultferry_target.trend.retention:thin_old_diagnoses",
        "faultferry_target.messages.deliveries:forget_old_deliveries",
    ],
    errands={"messages": "faultferry_target.messages.workflow:Courier"},
    on_serving=["faultferry_target.messages.links:remember_public_url"],
)
