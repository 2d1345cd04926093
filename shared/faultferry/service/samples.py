"""One recording as a device sends it: JSON, or the binary form that docs/ingestion.md lays out."""

import json
import struct
from datetime import UTC, datetime, timedelta
from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import AllowInfNan, Field, ValidationError, model_validator

from faultferry.errors import RecordingError, explain_invalid
from faultferry.recordings.options import RotationOptions
from faultferry.recordings.origin import Origin
from faultferry.recordings.overloads import Overloads, hold_overloads
from faultferry.recordings.recording import MAX_CHANNELS, Recording
from faultferry.recordings.rotation import is_positive
from faultferry.recordings.times import LAST_YEAR, Time

MAX_JSON_BYTES = 2**20
MAGIC = b"FFR1"
HEADER = struct.Struct("<4sHHIIdq")  # magic, type, channels, rows, bytes of JSON, rate, microseconds since 1970
FLOAT32, INT16 = 1, 2
INT16_OVERLOAD = -32768  # not 32767 as well, which any recording that is scaled to its own peak holds

_TYPES: dict[int, np.dtype[np.number]] = {FLOAT32: np.dtype("<f4"), INT16: np.dtype("<i2")}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Value = Annotated[float, AllowInfNan()]  # infinity is an overload, and `Recording` says where a NaN is


class Facts(RotationOptions):
    """What a device may say of a recording. The speed and the orders are by default the asset's."""

    channels: list[str] | None = Field(None, description="The columns' names. One channel needs none.")
    units: dict[str, str] = Field({}, description="By channel. By default, the model's.")
    name: str = Field("samples", max_length=200)

    @model_validator(mode="before")
    @classmethod
    def _is_unicode(cls, given: object) -> object:
        """An error that quoted such text would itself fail, and a 500 tells a gateway to send it again for ever."""
        texts = [item for item in given.items() if item[0] != "samples"] if isinstance(given, dict) else []
        try:
            json.dumps(texts, ensure_ascii=False, default=str).encode()
        except UnicodeEncodeError:
            raise ValueError("a name holds half of a surrogate pair, so send it as UTF-8") from None
        return given


class Samples(Facts):
    """One recording, as a device would send it. The speed and the orders are by default the asset's."""

    # Without these settings, one channel's numbers would each be refused as a row, which takes ten times as long.
    samples: Annotated[list[list[Value]], Field(fail_fast=True)] | Annotated[list[Value], Field(fail_fast=True)] = (
        Field(union_mode="left_to_right", description="A row for each sample, a column for each channel.")
    )
    rate: float = Field(gt=0, description="Samples a second.")
    recorded_at: Time | None = Field(None, description="The time of the first sample. By default, now.")


class BinaryFacts(Facts):
    scale: list[float] | None = Field(None, description="For int16, what one count is in each channel's unit.")


Parsed = TypeVar("Parsed", bound=Facts)


def recording_of(body: Samples) -> Recording:
    try:
        samples = np.array(body.samples)
    except ValueError:
        raise RecordingError("The rows of samples differ in length. Give each a number for each channel.") from None
    return _recording(samples, body.rate, body.recorded_at, body)


def is_binary(content: bytes) -> bool:
    return content.startswith(MAGIC)


def from_json(content: bytes) -> Recording:
    return recording_of(_parse(Samples, content))


def from_binary(content: bytes) -> Recording:
    if not is_binary(content) or len(content) < HEADER.size:
        raise RecordingError(f"A binary recording starts with a header of {HEADER.size} bytes, and that with FFR1.")
    _, kind, channels, rows, json_bytes, rate, microseconds = HEADER.unpack_from(content)
    if kind not in _TYPES or not 0 < channels <= MAX_CHANNELS or not rows or not is_positive(rate):
        raise RecordingError(
            f"The header gives the type {kind}, {channels} channels, {rows} rows and the rate {rate:g}. Give 1 for "
            f"float32 or 2 for int16, up to {MAX_CHANNELS} channels, and positive numbers, all little-endian."
        )
    start = HEADER.size + json_bytes
    if len(content) != (size := start + rows * channels * _TYPES[kind].itemsize):
        raise RecordingError(
            f"The recording has {len(content):,} bytes, but its header adds up to {size:,}. Send all of it, and check "
            "the header's type, channels, rows and length of JSON."
        )
    facts = _parse(BinaryFacts, content[HEADER.size : start] or b"{}")
    values = np.frombuffer(content, _TYPES[kind], offset=start).reshape(rows, channels)
    if len(facts.scale or ()) != (channels if kind == INT16 else 0):
        raise RecordingError(
            'Give int16 samples a scale for each channel, as in {"scale": [0.001]}, and give float32 samples none.'
        )
    samples = np.where(values == INT16_OVERLOAD, -np.inf, values * facts.scale) if facts.scale else values.copy()
    return _recording(samples, rate, _time_at(microseconds), facts)


def to_binary(recording: Recording) -> bytes:
    fields = {field: getattr(recording, field) for field in Facts.model_fields.keys() - {"bearing"}}
    facts = Facts.parse(**fields).model_dump_json(exclude_defaults=True).encode()
    time = ((recording.recorded_at or _EPOCH) - _EPOCH) // timedelta(microseconds=1)
    header = HEADER.pack(MAGIC, FLOAT32, len(recording.channels), len(recording), len(facts), recording.rate, time)
    return header + facts + recording.samples.astype(_TYPES[FLOAT32], copy=False).tobytes()


def _parse(model: type[Parsed], content: bytes) -> Parsed:
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        raise RecordingError(f"Correct the recording's JSON: {explain_invalid(error.errors()[:10])}.") from None


def _time_at(microseconds: int) -> datetime | None:
    if not 0 <= microseconds <= datetime(LAST_YEAR, 1, 1, tzinfo=UTC).timestamp() * 1e6:
        raise RecordingError(f"The header's time is {microseconds}. Give microseconds since 1970, or 0 for none.")
    return _EPOCH + timedelta(microseconds=microseconds) if microseconds else None


def _recording(samples: NDArray[np.floating], rate: float, recorded_at: datetime | None, facts: Facts) -> Recording:
    overloads = dict(hold_overloads(samples.reshape(len(samples), -1))) if samples.size else {}
    stated = facts.model_dump(include={"channels", "units", "name", "speed"})
    recording = Recording(samples, rate, orders=facts.all_orders, recorded_at=recorded_at, **stated)
    by_channel = {recording.channels[column]: Overloads.at(rows) for column, rows in overloads.items()}
    recording.origin = Origin((len(recording),), overloads=by_channel)
    return recording
