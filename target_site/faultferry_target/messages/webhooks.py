"""Signed JSON over HTTP, as the Standard Webhooks specification has it.

Nothing here quotes a URL, an answer's body or a library's error, since any of them may hold a secret.
"""

import base64
import secrets
import socket
import ssl
from contextlib import closing
from datetime import UTC, datetime
from functools import cache

import httpx
import pydantic_core
import socksio
from standardwebhooks import Webhook

from faultferry.errors import OptionError, SiteError
from faultferry.service.deadline import Deadline
from faultferry.service.proxies import proxy_for
from faultferry_target.messages.content import Message

SCHEMES = ("http", "https")
SECONDS = 10
CAUSES: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "Its certificate is not trusted. Give its authority in the site's SSL_CERT_FILE.",
    ssl.SSLError: "TLS failed. Check that the receiver speaks https.",
    socket.gaierror: "Its host's name was not found. Check the URL, and the site's DNS.",
    ConnectionRefusedError: "The connection was refused. Check that the receiver, and any proxy, is running.",
    httpx.ProxyError: "The proxy refused it. Check the site's HTTPS_PROXY and NO_PROXY.",
}


def check_url(url: str) -> None:
    try:
        parsed = httpx.URL(url)
        is_sound = parsed.host and " " not in url and 0 < (parsed.port or 1) < 2**16
    except (httpx.InvalidURL, ValueError):
        is_sound = False
    if not is_sound:
        raise OptionError("That URL is not a web address. Give https://HOST[:PORT]/PATH, with no spaces.")


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def send(url: str, secret: str, key: str, created_at: datetime, message: Message) -> str | None:
    """Gives why it failed, if it did."""
    kind = f"alarm.{message.event}" if message.event else "test"
    body, now = pydantic_core.to_json({"type": kind, "timestamp": created_at, "data": message}), datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "FaultFerry",
        "webhook-id": key,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(key, now, body),
    }
    try:
        transport = httpx.HTTPTransport(verify=_authorities(), proxy=proxy_for(httpx.URL(url)))
    except (SiteError, OSError):
        return "The site's proxy variables or its SSL_CERT_FILE cannot be used. Correct them, and start it again."
    with closing(Deadline(SECONDS)) as deadline, httpx.Client(transport=transport, timeout=SECONDS) as client:
        try:
            with client.stream("POST", url, content=body, headers=headers, extensions={"trace": deadline.trace}) as got:
                return _refusal(got.status_code)
        except (httpx.HTTPError, socksio.SOCKSError) as error:
            is_late = deadline.has_passed or isinstance(error, httpx.TimeoutException)
            return f"The receiver did not answer within {SECONDS:g} s." if is_late else _cause(error)


@cache
def _authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _refusal(status: int) -> str | None:
    if httpx.codes.is_redirect(status):
        return f"The receiver answered {status}, and redirects are not followed. Add the notifier with its final URL."
    answer = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
    return None if httpx.codes.is_success(status) else f"The receiver answered {answer}."


def _cause(error: BaseException | None) -> str:
    if error is None:
        return "The connection failed, or was closed with no answer. Check the receiver and the network."
    known = (words for kind, words in CAUSES.items() if isinstance(error, kind))
    return next(known, None) or _cause(error.__cause__ or error.__context__)
