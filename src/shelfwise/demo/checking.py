"""The demo checks itself, as a browser would see it."""

import time

import httpx

from shelfwise.core.errors import ShelfwiseError
from shelfwise.dashboard.sessions import ROOT
from shelfwise.demo.stage import Stage

PATIENCE_SECONDS = 180
CHART, CARD = 'class="chart"', 'class="card'
# What each screen must have, and how many times.
CONTENT = {
    "": (CHART, 6),
    "/explorer?user={user}&b=rules": (CARD, 40),
    "/data": ("<table", 4),
    "/models": (CHART, 5),
    "/releases": (CHART, 1),
    "/surveys": (CHART, 2),
}


def check(stage: Stage) -> list[str]:
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        session = browser.post(f"{stage.shop}/token?regular", headers={"Origin": stage.shop}).json()
        page = browser.post(
            f"{stage.api}/v1/page", json={}, headers={"Authorization": f"Bearer {session['token']}"}
        )
        if not (page.is_success and page.json()["rows"] and page.json()["fallback"] is None):
            raise ShelfwiseError(f"The shop's page is wrong: {page.text[:300]}")
        browser.get(stage.sign_in)
        deadline = time.monotonic() + PATIENCE_SECONDS
        for screen, (mark, count) in CONTENT.items():
            url = stage.api + ROOT + screen.format(user=session["user"])
            while (html := browser.get(url).text).count(mark) < count or "Simulated traffic" not in html:
                if time.monotonic() > deadline or 'role="alert"' in html:
                    raise ShelfwiseError(f"{url} lacks its content, or shows an error.")
                time.sleep(1)
    return [f"Checked: the shop has a page, and all {len(CONTENT)} screens have content."]
