"""From a request to a reply, with no web framework in between."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from shelfwise.core.caches import Recent
from shelfwise.core.errors import ForbiddenError, NotFoundError
from shelfwise.core.progress import SILENT
from shelfwise.dashboard.actions import ACTIONS
from shelfwise.dashboard.jobs import Job, Jobs
from shelfwise.dashboard.screens import DOWNLOADS, SCREENS
from shelfwise.dashboard.sessions import ROOT, Admin, Sessions
from shelfwise.dashboard.visits import Failure, Visit, attempt
from shelfwise.display.rendering import style, templates
from shelfwise.store.records import Edition
from shelfwise.workspace.workspace import Workspace

TABS = {
    "": "Overview",
    "explorer": "Page explorer",
    "data": "Data",
    "models": "Models",
    "releases": "Releases",
    "surveys": "Surveys",
}
SIGN_IN = "sign-in"


class Reply(NamedTuple):
    body: str | bytes = ""
    status: int = 200
    media_type: str = "text/html"
    to: str | None = None  # a screen to go to
    cookie: str | None = None  # a session to begin, or nothing to end one


class Site:
    def __init__(self, folder: Path, edition: Callable[[], Edition]) -> None:
        self._folder, self._edition = folder, edition
        self._sessions, self._jobs = Sessions(folder), Jobs(folder)
        self._workspaces = Recent[str, tuple[Workspace, bool]](1)

    def get(self, path: str, fields: dict[str, str], cookie: str) -> Reply:
        if path == "style.css":
            return Reply(style("shelves", "pages"), media_type="text/css")
        if path == SIGN_IN:
            link = fields.get("link")
            return (
                self._signing_in(self._sessions.begin_by_link, link) if link else _page("sign_in", error=None)
            )
        if not (admin := self._sessions.admin(cookie)):
            return Reply(to=SIGN_IN)
        visit, is_simulated = self._visit(admin, fields)
        if path in DOWNLOADS:
            return Reply(DOWNLOADS[path](visit), media_type="text/csv")
        if path not in SCREENS:
            raise NotFoundError("There is no such screen.")
        tab, screen = SCREENS[path]
        context = screen(visit)
        return _page(
            screen.__name__,
            **context,
            admin=admin,
            tab=tab,
            visit=visit,
            is_simulated=is_simulated,
            is_waiting=any(isinstance(own, Job) and own.is_awaited for own in context.values()),
            here=lambda **changes: (
                f"?{urlencode({name: own for name, own in (fields | changes).items() if own})}"
            ),
        )

    def post(self, path: str, fields: dict[str, str], cookie: str) -> Reply:
        if path == SIGN_IN:
            return self._signing_in(self._sessions.begin, fields.get("key", ""))
        if not (admin := self._sessions.admin(cookie)):
            return Reply(to=SIGN_IN)
        admin.require_own(fields.get("token", ""))
        if path == "sign-out":
            return Reply(to=SIGN_IN, cookie="")
        if path not in ACTIONS:
            raise NotFoundError("There is no such action.")
        return Reply(to=ACTIONS[path](self._visit(admin, fields)[0]))

    def failure(self, status: int, detail: str, cause: str, cookie: str) -> Reply:
        """The `cause` may name hosts and paths, so only an admin is told it."""
        admin = found if isinstance(found := attempt(lambda: self._sessions.admin(cookie)), Admin) else None
        return _page("failure", detail=(admin and cause) or detail, admin=admin)._replace(status=status)

    def _signing_in(self, begin: Callable[[str], str], secret: str) -> Reply:
        try:
            return Reply(to="", cookie=begin(secret))
        except ForbiddenError as error:
            return _page("sign_in", error=str(error))._replace(status=403)

    def _visit(self, admin: Admin, fields: dict[str, str]) -> tuple[Visit, bool]:
        """And whether its traffic is simulated."""
        edition = self._edition()

        def opened() -> tuple[Workspace, bool]:
            workspace = Workspace(self._folder, SILENT, edition.stamp)
            return workspace, attempt(workspace.inspect.is_simulated) is True

        workspace, is_simulated = self._workspaces.get(edition.stamp, opened)
        return Visit(workspace, edition, self._jobs, admin, fields), is_simulated


def _page(name: str, **context: Any) -> Reply:
    environment = templates("shelfwise.dashboard")
    environment.tests["failed"] = lambda part: isinstance(part, Failure)
    usual = {
        "root": ROOT,
        "tabs": TABS,
        "tab": None,
        "admin": None,
        "visit": None,
        "is_simulated": False,
        "is_waiting": False,
    }
    return Reply(environment.get_template(f"{name}.html").render(usual | context))
