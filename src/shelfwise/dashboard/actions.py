"""What each form does. Each returns the screen to go to."""

from collections.abc import Callable
from urllib.parse import urlencode

from shelfwise.core.settings import require_one_of
from shelfwise.dashboard.visits import Visit
from shelfwise.store.models import RULES

STEPS = ("gate", "shadow", "canary", "promote", "stop")
BUDGETS = ("2", "15", "60")  # minutes


def change_item(visit: Visit) -> str:
    workspace, item = visit.workspace, visit.required("item")
    changes = {
        "hide": (workspace.hide, True),
        "show": (workspace.hide, False),
        "pin": (workspace.pin, True),
        "unpin": (workspace.pin, False),
    }
    require_one_of(changes, visit["change"], "change")
    change, is_on = changes[visit["change"]]
    change(item, is_on)
    return f"data?{urlencode({'search': visit['search']})}#catalog"


def take_step(visit: Visit) -> str:
    """The form names what was on the screen, so a model or a trial that came since is never touched."""
    require_one_of(STEPS, step := visit["step"], "step")
    asking: dict[str, str | bool | None] = {"reason": visit.required("reason"), "who": visit.admin.name}
    visit.workspace.releases.standing().require_seen(visit["seen"])
    if step == "stop":
        asking["seen"] = visit["seen"]
    else:
        asking |= {
            "model": visit.required("model"),
            "compose": visit["compose"] or None,
            "force": bool(visit["force"]),
        }
    visit.jobs.act("release", step, asking)
    return "releases"


def roll_back(visit: Visit) -> str:
    model, seen = (RULES, None) if visit["to_rules"] else (None, visit["seen"])
    visit.workspace.releases.rollback(model, reason=visit.required("reason"), who=visit.admin.name, seen=seen)
    return "releases"


def compare(visit: Visit) -> str:
    require_one_of(BUDGETS, visit["minutes"], "budget of")
    visit.jobs.act("compare", int(visit["minutes"]))
    return "models"


ACTIONS: dict[str, Callable[[Visit], str]] = {
    "item": change_item,
    "step": take_step,
    "rollback": roll_back,
    "compare": compare,
}
