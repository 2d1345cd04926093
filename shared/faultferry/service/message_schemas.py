"""The bodies of the target site's requests and responses about notifiers and their messages."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from faultferry.options import Options
from faultferry.service.schemas import Name

DeliveryState = Literal["waiting", "delivered", "failed"]
URL = "http(s) gets a signed JSON webhook. Any other URL is Apprise's, such as mailtos://USER:PASSWORD@HOST?to=ADDRESS."
TAGS = "Only for the assets with any of these tags. By default, for all."


class NewNotifier(Options):
    name: Name
    url: str = Field(max_length=4096, repr=False, description=URL)
    tags: list[Name] = Field([], max_length=100, description=TAGS)


class Notifier(BaseModel):
    name: str
    scheme: str = Field(description="Of its URL. The rest is never shown, since any part may be a secret.")
    tags: list[str]
    waiting: int = Field(description="How many of its messages are still being tried.")
    failed: int = Field(description="How many were given up on, of those that are listed. Tests do not count.")
    created_at: datetime


class AddedNotifier(Notifier):
    secret: str | None = Field(repr=False, description="That a webhook's messages are signed with. Shown only once.")


class Delivery(BaseModel):
    """One message to one notifier."""

    id: str = Field(description="A webhook gets it as webhook-id, the same at every attempt.")
    notifier: str
    alarm: int | None = Field(description="Null for a test.")
    title: str
    state: DeliveryState
    attempts: int
    created_at: datetime
    attempted_at: datetime | None = Field(description="When the latest attempt ended.")
    error: str | None = Field(description="Why the latest attempt failed, if it did.")

    @property
    def outcome(self) -> str:
        if self.error:
            return f"The message to {self.notifier} failed. {self.error}"
        if self.state == "waiting":
            return f"The message to {self.notifier} is not sent yet. Check that the site has a worker."
        return f"The message to {self.notifier} was delivered."
