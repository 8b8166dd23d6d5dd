"""Errors as RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Response
from litestar.exceptions import HTTPException

from shelfwise.api.responses import Problem
from shelfwise.core.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    LimitError,
    NotFoundError,
    UnavailableError,
)
from shelfwise.serving.faults import report

# The most exact first.
STATUSES: dict[type[Exception], int] = {
    msgspec.DecodeError: 400,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    InputError: 422,
    LimitError: 429,
    UnavailableError: 503,
    OSError: 503,
}
# An HTTPException, or a 503 for keys that can't be read, comes before the request's body is read. Granian
# then ends the connection, at times without saying so, and the caller's next request on it would be lost.
CLOSING = {"Connection": "close"}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "60"},
    503: {"Retry-After": "1"} | CLOSING,
}
LONGEST_DETAIL = 1000


def problem(error: Exception) -> Response[Any]:
    status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)
    detail, headers = str(error).replace("`$.", "`")[:LONGEST_DETAIL], {}
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, CLOSING | (error.headers or {})
    elif status >= 500:
        # The cause names hosts and paths, which are for the operator, not for a browser.
        report("A request failed", error)
        detail = (
            "Nothing is acknowledged. Send it again shortly."
            if status == 503
            else "The server's log says why."
        )
    return Response(
        Problem("about:blank", HTTPStatus(status).phrase, status, detail),
        status_code=status,
        media_type="application/problem+json",
        headers=headers | HEADERS.get(status, {}),
    )
