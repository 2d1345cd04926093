"""E-mail, Teams, Slack and the rest, through Apprise. It is imported only when it is needed, since that is slow."""

import threading
from typing import TYPE_CHECKING

from faultferry.errors import OptionError
from faultferry_target.messages.content import Message, as_text

if TYPE_CHECKING:
    from apprise import NotifyBase

SECONDS = 20
# These act on the site's own machine: its desktop, system log, printers and USB lights.
LOCAL_SCHEMES = {
    *("dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "swiftdialog", "windows"),
    *("syslog", "cups", "cupss", "blink1"),
}
UNUSABLE = (
    "Apprise cannot use that URL: it is incomplete, names a file on the site's machine, or is for a service that "
    "is unknown or needs another package. Compare it with its service's page in Apprise's manual."
)

_loading = threading.Lock()  # Apprise imports each service at its first use


def check_url(url: str) -> None:
    if _service(url) is None:
        raise OptionError(UNUSABLE)


def send(url: str, message: Message) -> str | None:
    """Gives why it failed, if it did. Apprise's own words are left out, since they quote URLs and answers."""
    from apprise import Apprise, AppriseResultStatus, NotifyFormat, NotifyType

    if (service := _service(url)) is None:
        return "Apprise can no longer use its URL. Remove the notifier, and add it again."
    tone = {None: NotifyType.INFO, "cleared": NotifyType.SUCCESS}.get(message.event, NotifyType.FAILURE)
    with Apprise(service).notify(as_text(message), message.title, tone, NotifyFormat.TEXT, timeout=SECONDS) as result:
        if result.status == AppriseResultStatus.TIMEOUT:
            return f"The service did not answer within {SECONDS:g} s."
        if result.status != AppriseResultStatus.SUCCESS:
            return "The service could not be reached, or refused it. To see why, run: apprise -vv -b test URL"
    return None


def _service(url: str) -> "NotifyBase | None":
    with _loading:
        from apprise import Apprise, AppriseAsset
        from apprise.apprise import set_pool_size

        set_pool_size(1000)  # its threads are shared, and dead notifiers must not use them up
        asset = AppriseAsset(app_id="FaultFerry", app_desc="FaultFerry", allow_path=[], image_path_mask=False)
        try:
            service = Apprise.instantiate(url, asset)
        except Exception:  # of a service's parser, whose text may quote the URL
            return None
    if service is not None:
        # Whatever the URL says. An optional service reports its failures as successes.
        service.redirects = service.optional = False
    return service
