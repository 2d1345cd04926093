"""Failures as pages. The script moves each message from such a page to the field that it is about."""

from typing import Self
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from faultferry.errors import in_plain_words
from faultferry.service.schemas import Problem
from faultferry.site.console.pages import NotSignedInError
from faultferry.site.console.rendering import render
from faultferry.site.http.access import CONSOLE
from faultferry.site.http.problems import problem_for
from faultferry.text import OPTION


class FieldsError(Exception):
    def __init__(self, messages: dict[str, str]) -> None:
        super().__init__()
        self.messages = messages

    @classmethod
    def of(cls, invalid: ValidationError) -> Self:
        messages = {}
        for error in invalid.errors():
            message = (
                in_plain_words(error).replace("Input should", "This must").replace("Field required", "This is needed")
            )
            field = str(error["loc"][0]) if error["loc"] else ""
            messages[field] = f"{message[:1].upper()}{message[1:].rstrip('.')}."
        return cls(messages)


def answer_with_pages(console: FastAPI) -> None:
    for kind in (RequestValidationError, HTTPException):
        console.add_exception_handler(kind, _answer)
    console.add_middleware(_answering)


def _answering(app: ASGIApp) -> ASGIApp:
    """For every other failure. Starlette's own last resort would answer in plain text."""

    async def answered(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except ClientDisconnect:
            raise
        except Exception as error:
            await _answer(Request(scope), error)(scope, receive, send)

    return answered


def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, NotSignedInError):
        then = f"?{urlencode({'then': request.url.path})}" if request.method == "GET" else ""
        return RedirectResponse(f"{CONSOLE}/sign-in{then}", 303)
    if isinstance(error, FieldsError):
        return render(request, "failure.html", 422, title="Correct the form", messages=error.messages)
    problem = Problem.model_validate_json(bytes(problem_for(error).body))  # the status and the words that REST gives
    fields = " ".join(OPTION.findall(problem.detail))
    return render(request, "failure.html", problem.status, title=problem.title, messages={fields: problem.detail})
