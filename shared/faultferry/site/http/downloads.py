"""Answers that are files."""

from fastapi import Response


class FileDownload(Response):
    media_type = "application/octet-stream"


def saved_as(file_name: str) -> dict[str, str]:
    """The name needs no escaping, since the names that a site takes have only letters, digits and `._-`."""
    return {"Content-Disposition": f'attachment; filename="{file_name}"'}
