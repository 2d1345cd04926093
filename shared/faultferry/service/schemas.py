"""The bodies of the requests and responses that both sites have."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from faultferry.options import Options
from faultferry.recordings.options import Excerpt
from faultferry.recordings.rotation import Speed
from faultferry.recordings.times import Time

Item = TypeVar("Item")
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]
Number = Annotated[int, Field(ge=1, lt=2**31)]
Notes = Annotated[list[str], Field(description="What reading the files left out, and where it split them.")]
Days = Annotated[float | None, Field(gt=0, le=36_500, description="Days until it expires. By default, it never does.")]
UsualSpeed = Annotated[Speed | None, Field(description="In rpm, or a channel's name. For recordings that state none.")]
UsualOrders = Annotated[dict[str, float], Field(description="For recordings that state none.")]
StaffRole = Literal["administrator", "operator", "read-only", "diagnose-only"]
Role = Literal[StaffRole, "partner"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]

MAX_UPLOAD_BYTES = 8 * 2**30
MAX_BINARY_BYTES = 64 * 2**20  # of one recording that is held in memory
OWN_LABELS = "*"  # in place of a label: take them from the file's label column, or from an archive's folders


class Page(BaseModel, Generic[Item]):
    items: list[Item] = Field(fail_fast=True)  # or a list of junk takes hundreds of times its size in findings
    next_offset: int | None = Field(description="Pass it as `offset` for the next page. Null on the last page.")


class Problem(BaseModel):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Job(BaseModel):
    id: str
    subject: str = Field(description="The model being trained, or the asset or pool being adapted to.")
    batch: str | None = Field(description="The id of the request for many assets that made it.")
    state: JobState
    progress: float
    result: int | None = Field(description="The number of the model that the job made.")
    error: str | None
    created_at: datetime


class FromRow(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class AuditEntry(FromRow):
    created_at: datetime
    actor: str = Field(description="The name of the token that was used.")
    action: str
    subject: str
    detail: str
    non_private: bool = Field(description="The source's own recordings were involved.")


class NewToken(Options):
    name: Name
    role: StaffRole
    days: Days = None


class Token(FromRow):
    name: str
    role: Role
    expires_at: datetime | None


class IssuedToken(Token):
    token: str = Field(description="A secret, shown only once.")


class StoredRecording(FromRow):
    id: int
    name: str
    label: str | None
    channels: list[str]
    units: dict[str, str]
    rate: float
    samples: int
    speed: Speed | None = Field(description="Its own, in rpm or as a channel's name.")
    orders: dict[str, float] = Field(description="Its own.")
    recorded_at: datetime
    notes: Notes = []


class FileFacts(Excerpt):
    """What the sender knows of one file."""

    modified_at: Time | None = Field(None, description="When the file was last written. By default, now.")


class ReplyToFiles(BaseModel):
    notes: Notes = []


class Upload(ReplyToFiles):
    added: list[StoredRecording]
    already_stored: int
