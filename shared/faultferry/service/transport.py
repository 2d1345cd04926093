"""How a client reaches a site, and sends and receives bodies."""

import math
import re
import ssl
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar
from urllib.parse import quote

import httpx
import socksio
from pydantic import BaseModel, ValidationError

from faultferry.errors import SiteError
from faultferry.models.file import MAX_MODEL_BYTES
from faultferry.progress import Progress, stretch
from faultferry.recordings.notes import tell
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import RecordingFile
from faultferry.recordings.rotation_text import orders_as_text
from faultferry.service import schemas
from faultferry.service.addresses import check_confidential
from faultferry.service.connection import ADDRESS_FILE, CERTIFICATE_FILE, TOKEN_FILE, Connection, SiteKind
from faultferry.service.deadline import Deadline
from faultferry.service.proxies import proxy_for

Reply = TypeVar("Reply", bound=BaseModel)
ReplyToFiles = TypeVar("ReplyToFiles", bound=schemas.ReplyToFiles)


class _FileInTransit:
    """Opens its file only while it is sent, so that a folder of thousands needs one descriptor."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self._chunks = self._read_chunks(path, progress)

    def read(self, _size: int) -> bytes:
        return next(self._chunks, b"")

    @staticmethod
    def _read_chunks(path: Path, progress: Progress) -> Iterator[bytes]:
        size = path.stat().st_size
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                progress(file.tell() / size)
                yield chunk


def key_header(idempotency_key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": idempotency_key} if idempotency_key else {}


def _facts_of(file: RecordingFile) -> schemas.FileFacts:
    modified_at = datetime.fromtimestamp(max(file.path.stat().st_mtime, 0), UTC)
    return schemas.FileFacts.parse(**dict(file.excerpt), modified_at=modified_at)


def _trust(url: httpx.URL, certificate: str | None) -> ssl.SSLContext:
    if certificate:
        return _trusting_only(certificate)
    try:
        # Plain HTTP, which is only ever on loopback, need not load the authorities' certificates.
        return httpx.create_ssl_context(verify=url.scheme != "http")
    except OSError as error:
        raise SiteError(503, f"SSL_CERT_FILE cannot be used ({error.strerror}). Set it to a PEM file.") from error


def _trusting_only(certificate: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False  # the certificate itself is the site's identity, at whatever address
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=certificate)
    except (ssl.SSLError, TypeError) as error:
        raise SiteError(422, f"That is not a PEM certificate. Give the site's {CERTIFICATE_FILE}.") from error
    return context


def _body_of(response: httpx.Response, most: int) -> bytes:
    """As it was sent, and never unpacked: one small chunk can unpack to gigabytes."""
    content = bytearray()
    for chunk in response.iter_raw():
        content += chunk
        if len(content) > most:
            raise SiteError(502, f"The answer is over the limit of {most >> 10:,} KiB. Tell the site's owner.")
    return bytes(content)


class Transport:
    kind: ClassVar[SiteKind]

    def __init__(
        self,
        url: str,
        token: str,
        *,
        certificate: str | None = None,
        timeout: float = 600,
        deadline: Deadline | None = None,
        most_json_bytes: int = MAX_MODEL_BYTES,
    ) -> None:
        """`certificate` is the only one to accept, as PEM. Without it, an authority must vouch for the site's.

        `timeout` is for each read or write, and `deadline` for all of the client's calls together.
        """
        check_confidential(url)
        if not re.fullmatch(r"[!-~]+", token):  # httpx's own error would quote it
            raise SiteError(401, "That is not a token. Give a file that holds one token and nothing else.")
        self.url, self._deadline, self._most_json_bytes = url.rstrip("/"), deadline, most_json_bytes
        self._http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {token}", "Accept-Encoding": "identity"},
            timeout=httpx.Timeout(timeout, connect=10),
            transport=httpx.HTTPTransport(verify=_trust(httpx.URL(url), certificate), proxy=proxy_for(httpx.URL(url))),
        )

    @classmethod
    def connect(cls, connection: Connection) -> Self:
        """Take from the site's home whatever `connection` does not give."""
        home = connection.home_of(cls.kind)
        token_file = connection.token_file or home / TOKEN_FILE
        pinned = connection.certificate or token_file.with_name(CERTIFICATE_FILE)
        certificate = pinned.read_text(errors="replace") if connection.certificate or pinned.exists() else None
        try:
            token = token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
            return cls(str(connection.url or (home / ADDRESS_FILE).read_text()), token, certificate=certificate)
        except FileNotFoundError as error:
            raise SiteError(
                503,
                f"{error.filename} does not exist. Start the site with `faultferry-{cls.kind} serve` and give the "
                "same `home` here, or give `url` and `token_file`.",
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _fetch(self, method: str, path: Sequence[str | int], most_bytes: int, **request: Any) -> bytes:
        url = "/".join(quote(str(part), safe="") for part in path)
        extensions = {"trace": self._deadline.trace} if self._deadline else None
        try:
            with self._http.stream(method, url, extensions=extensions, **request) as response:
                body = _body_of(response, most_bytes if response.is_success else self._most_json_bytes)
        except (httpx.HTTPError, socksio.SOCKSError) as error:
            self._check_deadline()
            message = f"{self.url} did not answer ({error}). Check that the site is running at that address."
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                message = (
                    f"{self.url} has a certificate that is not trusted, so it was sent nothing ({error}). "
                    f"Give its {CERTIFICATE_FILE} with `certificate` or, for a source, ask for a new invitation."
                )
            raise SiteError(503, message) from error
        self._check_deadline()  # an answer of unstated length looks whole when it is cut off
        if response.status_code == 413 and "json" not in response.headers.get("Content-Type", ""):
            raise SiteError(413, f"The request is too large for {self.url} or its proxy. Send less at a time.")
        if not response.is_success:
            raise SiteError(response.status_code, self._parse(schemas.Problem, body).detail)
        return body

    def _check_deadline(self) -> None:
        if self._deadline and self._deadline.has_passed:
            raise SiteError(
                503,
                f"{self.url} did not finish its answer within {self._deadline.seconds:g} s. Try again, or ask its "
                "owner for the model's file and import that.",
            )

    def _parse(self, reply: type[Reply], body: bytes) -> Reply:
        try:
            return reply.model_validate_json(body)
        except ValidationError as error:
            message = f"{self.url} did not answer as a FaultFerry {self.kind} site does. Check the address."
            raise SiteError(502, message) from error

    def _call(self, reply: type[Reply], method: str, path: Sequence[str | int], **request: Any) -> Reply:
        return self._parse(reply, self._fetch(method, path, self._most_json_bytes, **request))

    def _get(self, reply: type[Reply], *path: str | int) -> Reply:
        return self._call(reply, "GET", path)

    def _post(self, reply: type[Reply], *path: str | int, body: BaseModel | None = None) -> Reply:
        return self._call(reply, "POST", path, json=body and body.model_dump(mode="json"))

    def _delete(self, reply: type[Reply], *path: str | int) -> Reply:
        return self._call(reply, "DELETE", path)

    def _patch(self, reply: type[Reply], *path: str | int, body: BaseModel) -> Reply:
        return self._call(reply, "PATCH", path, json=body.model_dump(mode="json", exclude_unset=True))

    def _download(self, *path: str | int) -> bytes:
        return self._fetch("GET", path, MAX_MODEL_BYTES)

    def _list(self, item: type[Reply], *path: str | int, most_pages: float = math.inf, **query: object) -> list[Reply]:
        query = {key: value for key, value in query.items() if value is not None}
        items: list[Reply] = []
        page_type = schemas.Page[item]  # type: ignore[valid-type]
        while (most_pages := most_pages - 1) >= 0:
            page = self._call(page_type, "GET", path, params={"offset": len(items), **query})
            items += page.items
            if page.next_offset is None or not page.items:
                return items
        raise SiteError(502, f"{self.url} gave a list that does not end. Tell the site's owner.")

    def _send_files(
        self,
        reply: type[ReplyToFiles],
        path: Sequence[str | int],
        files: Sequence[RecordingFile],
        options: ReadOptions,
        progress: Progress,
        idempotency_key: str | None = None,
        **fields: object,
    ) -> ReplyToFiles:
        parts = [
            ("files", (file.name, _FileInTransit(file.path, stretch(progress, n / len(files), (n + 1) / len(files)))))
            for n, file in enumerate(files)
        ]
        if (size := sum(file.path.stat().st_size for file in files)) > schemas.MAX_UPLOAD_BYTES:
            # Here too, since a site learns the size of a streamed upload only as it arrives.
            limit = f"the limit of {schemas.MAX_UPLOAD_BYTES >> 20:,} MiB"
            raise SiteError(413, f"The files hold {size >> 20:,} MiB, which is over {limit}. Send less at a time.")
        fields["excerpt"] = [_facts_of(file).model_dump_json(exclude_defaults=True) for file in files]
        fields["orders"] = orders_as_text(options.orders) or None
        form = {key: value for key, value in (options.model_dump(mode="json") | fields).items() if value is not None}
        result = self._call(reply, "POST", path, files=parts, data=form, headers=key_header(idempotency_key))
        for note in result.notes:
            tell(note)
        return result
