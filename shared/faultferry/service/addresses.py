"""Which addresses may carry a token."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from faultferry.errors import SiteError


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_confidential(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise SiteError(422, f"{url} would carry tokens in clear. Use the site's https address.")
