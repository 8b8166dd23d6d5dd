"""The dashboard's routes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from litestar import Request, Response
from litestar.datastructures import Cookie
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler

from shelfwise.core.errors import ShelfwiseError
from shelfwise.dashboard.sessions import COOKIE, ROOT
from shelfwise.server.problems import problem
from shelfwise.serving.service import Service

if TYPE_CHECKING:
    from shelfwise.dashboard.site import Reply, Site

LARGEST_FORM = 64 * 1024
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src https: http: data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def dashboard(service: Service) -> HTTPRouteHandler:
    screens = ThreadPoolExecutor(2, "dashboard")  # An action never waits behind these.

    @cache
    def site() -> "Site":
        from shelfwise.dashboard.site import Site  # A worker that nobody looks at need not load it.

        return Site(service.workspace, lambda: service.view.edition)

    async def handle(request: Request[Any, Any, Any]) -> Response[Any]:
        path, cookie = request.path_params.get("screen", ""), request.cookies.get(COOKIE, "")
        is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
        try:
            if request.method == "GET":
                fields = dict(parse_qsl(request.url.query))
                reply = await asyncio.wrap_future(screens.submit(lambda: site().get(path, fields, cookie)))
            elif request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
                raise HTTPException("That form was sent from another site.", status_code=403)
            else:
                fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
                reply = await asyncio.to_thread(lambda: site().post(path, fields, cookie))
        except Exception as error:
            refusal = problem(error)
            cause = str(error) if isinstance(error, ShelfwiseError | OSError) else ""
            reply = site().failure(refusal.content.status, refusal.content.detail, cause, cookie)
            return _response(reply, is_secure, refusal.headers)
        return _response(reply, is_secure, {})

    paths = [ROOT, f"{ROOT}/{{screen:str}}"]
    return HTTPRouteHandler(paths, http_method=["GET", "POST"], request_max_body_size=LARGEST_FORM)(handle)


def _response(reply: "Reply", is_secure: bool, more_headers: dict[str, Any]) -> Response[Any]:
    headers, cookies = HEADERS | more_headers, []
    if reply.to is not None:
        headers["Location"] = f"{ROOT}/{reply.to}".rstrip("/")
    if reply.media_type == "text/csv":
        headers["Content-Disposition"] = "attachment"
    if reply.cookie is not None:
        age = None if reply.cookie else 0
        cookies.append(
            Cookie(
                COOKIE,
                path=ROOT,
                value=reply.cookie,
                max_age=age,
                secure=is_secure,
                httponly=True,
                samesite="lax",
            )
        )
    status = reply.status if reply.to is None else 303
    return Response(
        reply.body, status_code=status, media_type=reply.media_type, headers=headers, cookies=cookies
    )
