"""The bodies of the target site's requests and responses about notifiers and their messages."""

from pydantic import BaseModel, Field

from faultferry.options import Options
from faultferry.service.schemas import Name


class NewNotifier(Options):
    name: Name
    url: str
    tags: list[Name] = Field([])


class Notifier(BaseModel):
    name: str


class AddedNotifier(Notifier):
    secret: str | None


class Delivery(BaseModel):
    id: str
