"""How to read recordings, declared once for the library, the command line and REST."""

from zoneinfo import ZoneInfo

from pydantic import Field

from faultferry.options import Options
from faultferry.recordings.times import WrittenTime


class ReadOptions(Options):
    rate: float | None = Field(None, gt=0, description="Samples a second, for files that do not state it.")
    channels: str | None = Field(
        None,
        description="Pick channels (A,B), rename them (new=old, where old may hold * and ?), "
        "or name the columns of files that have no names.",
    )
    label_column: str | None = Field(None, description="The column that holds each row's class.")
    group: str | None = Field(None, description="The sheet or TDMS group to read, in files that have several.")
    time_zone: ZoneInfo | None = Field(
        None, description="Of times that state none, such as Europe/Berlin. By default, the reading machine's."
    )


class Excerpt(Options):
    """What a manifest may say of one file."""

    start: float | None = Field(None, ge=0, description="Seconds from the file's first sample.")
    end: float | None = Field(None, gt=0)
    rate: float | None = Field(None, gt=0)
    channels: str | None = None
    recorded_at: WrittenTime | None = Field(None, description="The time of the file's first sample.")
