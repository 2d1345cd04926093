"""Files for an asset, as REST and the console take them."""

from pydantic import Field

from faultferry.site.http.uploads import FilesForm


class AssetFiles(FilesForm):
    anchor: list[str] = Field(
        [],
        description="The class, where it is known: one for all the files, or one for each. "
        "* takes it from the label column, or from the folders in a zip.",
    )

    @property
    def labels(self) -> list[str]:
        return self.anchor
