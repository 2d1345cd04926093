"""Notifiers and tests in words."""

from faultferry.cli.wording import in_words
from faultferry.service.message_schemas import AddedNotifier, Delivery, Notifier


@in_words.register
def _added(added: AddedNotifier) -> str:
    assets = f"the assets tagged {' or '.join(added.tags)}" if added.tags else "all assets"
    lines = [f"Added {added.name}, for {assets}. To try it: test-notifier {added.name}"]
    if added.secret:
        lines += ["Give its receiver this signing secret, which is shown only once:", added.secret]
    return "\n".join(lines)


@in_words.register
def _removed(notifier: Notifier) -> str:
    dropped = f" Messages that were waiting, and will not be sent: {notifier.waiting}." if notifier.waiting else ""
    return f"Removed {notifier.name}.{dropped}"


@in_words.register
def _tested(delivery: Delivery) -> str:
    return delivery.outcome
