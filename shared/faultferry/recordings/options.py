"""How to read recordings, declared once for the library, the command line and REST."""

from zoneinfo import ZoneInfo

from pydantic import Field

from faultferry.options import Options
from faultferry.recordings.names import key
from faultferry.recordings.rotation_text import WrittenBearing, WrittenOrders, WrittenSpeed, bearing_orders
from faultferry.recordings.times import WrittenTime


class RotationOptions(Options):
    speed: WrittenSpeed | None = Field(None, description="The shaft's nominal rpm, or the channel that measures it.")
    orders: WrittenOrders = Field({}, description="Each part's impacts for one turn of the shaft, as in outer=3.585.")
    bearing: WrittenBearing | None = Field(
        None, description="BALLS,BALL,PITCH[,ANGLE], as in 9,7.94,39.04. Gives the orders outer, inner and ball."
    )

    @property
    def all_orders(self) -> dict[str, float]:
        """The bearing's orders together with `orders`, which wins where a part is in both."""
        stated = set(map(key, self.orders))
        worked_out = bearing_orders(self.bearing) if self.bearing else {}
        return {part: order for part, order in worked_out.items() if part not in stated} | self.orders


class ReadOptions(RotationOptions):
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


class Excerpt(RotationOptions):
    """What a manifest may say of one file."""

    start: float | None = Field(None, ge=0, description="Seconds from the file's first sample.")
    end: float | None = Field(None, gt=0)
    rate: float | None = Field(None, gt=0)
    channels: str | None = None
    recorded_at: WrittenTime | None = Field(None, description="The time of the file's first sample.")
