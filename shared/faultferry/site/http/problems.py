"""Every failure as RFC 9457 problem details."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError
from starlette.exceptions import HTTPException

from faultferry.errors import FaultFerryError, SiteError, TooLargeError, explain_invalid
from faultferry.service.schemas import Problem
from faultferry.site.store.outages import TOO_LONG, outage_in, root_cause, sqlstate

log = logging.getLogger(__name__)


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(body.model_dump(), status, headers, media_type="application/problem+json")


def answer_with_problems(app: FastAPI) -> None:
    """For the failures that are expected. `observing` answers for the rest, since Starlette would raise them again."""

    async def answer(_: Request, error: Exception) -> JSONResponse:
        return problem_for(error)

    for kind in (FaultFerryError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)


def problem_for(error: Exception) -> JSONResponse:
    if outage := outage_in(error):
        if error.__cause__ or error is not outage:
            log.warning("%s (%s)", outage, root_cause(error))
        return problem(outage.status, str(outage), {"Retry-After": "5"})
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
        case IntegrityError():
            return problem(409, "Another request changed or deleted the same thing in the meantime. Try again.")
        case DBAPIError() if isinstance(error, DataError) or sqlstate(error) == TOO_LONG:
            return problem(422, "A value has a NUL character, or is too long or too large to store. Change it.")
    log.error("A request failed.", exc_info=error)
    return problem(500, "The site failed unexpectedly. Its log has the details.")
