"""Every failure as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from faultferry.errors import FaultFerryError, SiteError, TooLargeError, explain_invalid
from faultferry.service.schemas import Problem


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(body.model_dump(), status, headers, media_type="application/problem+json")


def answer_with_problems(app: FastAPI) -> None:
    for kind in (FaultFerryError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(_: Request, error: Exception) -> JSONResponse:
    match error:
        case SiteError():
            return problem(error.status, str(error))
        case TooLargeError():
            return problem(413, str(error))
        case FaultFerryError():
            return problem(422, str(error))
        case RequestValidationError():
            return problem(422, f"Correct the request: {explain_invalid(error.errors())}.")
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
    return problem(500, "The site failed unexpectedly. Its log has the details.")
