"""Which proxy the environment names for an address. httpx's own reading fails on [::1], and ignores ranges."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx

from faultferry.errors import SiteError
from faultferry.service.addresses import is_loopback


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """None for loopback, since a proxy has no business with a local site's token."""
    proxies = getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    if scheme not in proxies or is_loopback(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    if any(_covers(entry.strip(), url) for entry in proxies.get("no", "").split(",")):
        return None
    try:
        return httpx.Proxy(proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}")
    except (ValueError, httpx.InvalidURL):  # whose text may hold its password
        raise SiteError(
            503,
            f"{scheme.upper()}_PROXY is not an http, https or socks5 address. Correct it, or add {url.host} to "
            "NO_PROXY. For a source, do so where the target site runs.",
        ) from None


def _covers(entry: str, url: httpx.URL) -> bool:
    """The entries of NO_PROXY that urllib passes over."""
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry.replace("[", "").replace("]", ""), strict=False)
    return entry in ("*", f"{url.scheme}://{url.host}", f"{url.scheme}://{url.netloc.decode()}")
