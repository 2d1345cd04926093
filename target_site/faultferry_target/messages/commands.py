"""The commands for notifiers and their deliveries."""

import sys
from typing import Annotated

from typer import Argument, Option

from faultferry.cli.commands import PartlyDone
from faultferry.service.message_schemas import TAGS, URL, AddedNotifier, Delivery, Notifier
from faultferry.service.target_client import TargetClient
from faultferry_target.messages import wording  # noqa: F401  # registers the words for these results


def add_notifier(
    site: TargetClient,
    name: str,
    address: Annotated[  # since `url` is the option for the site's own
        str, Argument(metavar="URL", help=f"{URL} Give - for standard input, to keep it out of the shell's history.")
    ],
    tag: Annotated[list[str] | None, Option(help=f"{TAGS} May be repeated.")] = None,
) -> AddedNotifier:
    """Send alarms to a webhook, or by e-mail, Teams, Slack or another of Apprise's services."""
    return site.add_notifier(name, sys.stdin.read() if address == "-" else address, tag or [])


def notifiers(site: TargetClient) -> list[Notifier]:
    """List the notifiers, with how many of their messages wait or have failed."""
    return site.notifiers()


def remove_notifier(site: TargetClient, name: str) -> Notifier:
    """Remove a notifier. Its messages that wait are not sent."""
    return site.remove_notifier(name)


def test_notifier(site: TargetClient, name: str) -> Delivery:
    """Send a test message, and say whether it was delivered."""
    if (delivery := site.test_notifier(name)).state != "delivered":
        raise PartlyDone(delivery)
    return delivery


def deliveries(
    site: TargetClient, notifier: Annotated[str | None, Option(help="Only this notifier's.")] = None
) -> list[Delivery]:
    """List the messages, newest first, with why any has not arrived."""
    return site.deliveries(notifier)


COMMANDS = [add_notifier, notifiers, remove_notifier, test_notifier, deliveries]
