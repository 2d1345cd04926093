"""The commands for alarms and for tags."""

from typing import Annotated, Literal

from typer import Option

from faultferry.service.alarm_schemas import SENSITIVITY, Alarm, AlarmFilter, Comment, Shelving, Tag
from faultferry.service.target_client import TargetClient


def alarms(site: TargetClient, wanted: AlarmFilter) -> list[Alarm]:
    """List the open alarms, newest first."""
    return site.alarms(**dict(wanted))


def alarm(site: TargetClient, alarm: int) -> Alarm:
    """Show an alarm, with all that has happened to it."""
    return site.alarm(alarm)


def acknowledge(site: TargetClient, said: Comment, alarm: int) -> Alarm:
    """Say that you have seen an alarm. It leaves the list once it has cleared too."""
    return site.acknowledge(alarm, said.comment)


def shelve(site: TargetClient, shelving: Shelving, alarm: int) -> Alarm:
    """Put an alarm aside for a time. It comes back sooner if the fault gets much worse."""
    return site.shelve(alarm, **dict(shelving))


def unshelve(site: TargetClient, said: Comment, alarm: int) -> Alarm:
    """Bring a shelved alarm back."""
    return site.unshelve(alarm, said.comment)


def clear(site: TargetClient, said: Comment, alarm: int) -> Alarm:
    """End an alarm. If the fault is still there, the next recording that shows it raises another."""
    return site.clear(alarm, said.comment)


def tags(site: TargetClient) -> list[Tag]:
    """List the tags."""
    return site.tags()


def change_tag(
    site: TargetClient,
    tag: str,
    sensitivity: Annotated[Literal["low", "normal", "high", "default"], Option(help=SENSITIVITY)],
) -> Tag:
    """Set the sensitivity of the assets with a tag, unless they have their own."""
    return site.change_tag(tag, None if sensitivity == "default" else sensitivity)


COMMANDS = [alarms, alarm, acknowledge, shelve, unshelve, clear, tags, change_tag]
