"""How to read recordings, declared once for the library, the command line and REST."""

from pydantic import Field

from faultferry.options import Options


class ReadOptions(Options):
    rate: float | None = Field(None, gt=0, description="Samples a second, for files that do not state it.")
    channels: str | None = Field(
        None, description="Pick channels (A,B), rename them (new=old), or name the columns of files that have no names."
    )
