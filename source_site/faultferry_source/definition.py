"""The source site, as the shared code knows it."""

from faultferry.site.definition import SiteDefinition

SITE = SiteDefinition(
    kind="source",
    default_port=8710,
    package="faultferry_source",
    tables="faultferry_source.tables:Base",
    app="faultferry_source.app:build_app",
    task="faultferry_source.versions.task:train_version",
    damaged_model_remedy="train a new version",
)
