"""The dashboard, in a real browser and on a real server."""

import io
import re
from contextlib import contextmanager
from urllib.parse import urlencode

import httpx
import polars as pl
import pytest
from playwright.sync_api import expect

from shelfwise.api.requests import Event
from shelfwise.dashboard.screens import SCREENS
from shelfwise.dashboard.sessions import COOKIE
from shelfwise.display import charts
from tests.bars import FORMULA, MARKUP, ODD_ID, regulars
from tests.servers import Server, eventually
from tests.worlds import configure, shown

TABS = ["Overview", "Page explorer", "Data", "Models", "Releases", "Surveys"]


@pytest.fixture
def admin(page, stage):
    page.goto(stage.sign_in)
    return page


@contextmanager
def signed_in(url, key):
    with httpx.Client(base_url=f"{url}/dashboard", timeout=90) as browser:
        assert browser.post("sign-in", data={"key": key}).status_code == 303
        yield browser


def form_token(browser):
    return re.search(r'name="token" value="(\w+)"', browser.get("releases").text)[1]


def go(page, tab):
    page.get_by_role("link", name=tab, exact=True).click()


def test_signing_in_and_out_by_keyboard(page, stage, bar):
    page.goto(f"{stage.api}/dashboard/releases")
    page.get_by_label("Admin key").fill(bar.create_key("app"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not an admin key")
    assert "403" in page.errors.pop()
    page.get_by_label("Admin key").fill(stage.admin_key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    page.goto(f"{stage.api}/dashboard/releases")
    for key in "Tab", "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Page explorer")
    page.get_by_role("button", name="Sign out").press("Enter")
    expect(page.get_by_label("Admin key")).to_be_visible()
    assert not page.context.cookies()


def test_exploring_and_comparing_logs_no_traffic(admin, bar):
    model, logged = bar.status().models[0], bar.inspect.requests(top=1000).height
    go(admin, "Page explorer")
    admin.get_by_label("User").fill("guest-7")
    admin.get_by_label("Beside").select_option(model)
    admin.get_by_role("button", name="Show").click()
    ours, theirs = (shown(bar.pages("guest-7", model=own)) for own in ("rules", model))
    cards = admin.locator("#side-b a.card")
    expect(cards).to_have_count(len(theirs))
    assert [re.search(r"item=([^&]+)", own.get_attribute("href"))[1] for own in cards.all()] == theirs
    expect(admin.locator("#side-b .card.only")).to_have_count(len({*theirs} - {*ours}))
    cards.first.click()
    for words in "is shown in row 0, position 0", "bought_before", "habit.", "eligible":
        expect(admin.locator("#item")).to_contain_text(words)
    admin.get_by_label("Item id").fill(min({*bar.inspect.items(top=999)["item_id"]} - {*ours, ODD_ID}))
    admin.get_by_role("button", name="Ask").click()
    expect(admin.locator("#item")).to_contain_text("is not shown")
    assert bar.inspect.requests(top=1000).height == logged


def test_a_logged_request_opens_and_is_computed_again(admin, stage, bar):
    answer = stage.client.page("guest-8")
    eventually(lambda: bar.inspect.requests("guest-8").height)
    admin.goto(f"{stage.api}/dashboard/explorer?user=guest-8")
    admin.get_by_role("link", name="UTC").click()
    expect(admin.locator(".card")).to_have_count(sum(len(row.items) for row in answer.rows))
    admin.get_by_role("button", name="Compute it again").click()
    expect(admin.get_by_text("every slot is exactly as it was logged")).to_be_visible()


def test_hiding_and_pinning_reach_the_live_page(admin, stage, bar):
    def live():
        return [item.item_id for item in stage.client.recommendations("guest-9").items]

    config, (first, *_, last) = bar.folder / "shelfwise.toml", live()
    config.write_text(f"# Mine.\n{config.read_text()}")
    go(admin, "Data")
    for item, change, holds in [
        (first, "Hide", lambda: first not in live()),
        (last, "Pin", lambda: live()[0] == last),
        (last, "Unpin", lambda: live()[0] != last),
        (first, "Show", lambda: live()[0] == first),
    ]:
        admin.get_by_role("searchbox").fill(item)
        admin.get_by_role("button", name="Search").click()
        expect(admin.locator("#catalog tbody tr")).to_have_count(1)
        admin.get_by_role("button", name=re.compile(f"^{change} ")).click()
        eventually(holds)
    assert config.read_text().startswith("# Mine.\n")


def test_promoting_and_rolling_back_with_reasons(admin, stage, bar):
    model = bar.status().candidate
    go(admin, "Releases")
    admin.get_by_label("Step").select_option("promote")
    admin.get_by_label("Reason", exact=True).fill(MARKUP)
    admin.get_by_label("Override").check()
    admin.get_by_role("button", name="Take the step").click()
    expect(admin.locator("#live")).to_contain_text(model)
    expect(admin.locator(".ladder .pill")).to_have_text([re.compile("passed"), "skipped", "skipped", "live"])
    eventually(lambda: stage.client.page("guest-1").model == model)
    go(admin, "Models")
    expect(admin.locator("svg.chart")).to_have_count(4)  # metrics, calibration, slices and importance
    expect(admin.get_by_text("Boosted trees over")).to_be_visible()
    go(admin, "Releases")
    admin.get_by_label("Reason to roll back").fill("Sales fell")
    admin.get_by_role("button", name="Roll back").click()
    expect(admin.locator("#live")).to_have_text("rules")
    expect(admin.locator(".ladder .pill").last).to_have_text("rolled back")
    eventually(lambda: stage.client.page("guest-1").model.startswith("rules"))
    *_, promotion, rollback = bar.releases.decisions()
    assert (promotion.why, rollback.why, "dashboard" in rollback.who) == (MARKUP, "Sales fell", True)
    assert admin.locator("main img").count() == 0


def test_users_text_stays_text_in_pages_and_downloads(admin, stage, bar):
    kinds = ["top_picks", "buy_again", "category"]
    # A page goes out without its prompt when the disk is slow.
    answer = eventually(lambda: (own := stage.client.page(MARKUP, row_kinds=kinds)).survey and own)
    stage.client.send([Event(user_id=MARKUP, item_id=ODD_ID, type="click", request_id=answer.request_id)])
    stage.client.answer(answer.survey.prompt_id, 1, text=FORMULA + MARKUP)
    [rejected] = bar.inspect.rejected()
    queries = {
        "explorer": {"user": MARKUP, "item": ODD_ID},
        "data": {"search": ODD_ID},
        "rejected": {"file": rejected},
        "answers": {},
    }
    for screen, query in queries.items():
        admin.goto(f"{stage.api}/dashboard/{screen}?{urlencode(query)}")
        expect(admin.get_by_text(MARKUP).first).to_be_attached()
        assert admin.locator("main img, main i, main b b").count() == 0
    with signed_in(stage.api, stage.admin_key) as browser:
        for name, query in ("answers.csv", {}), ("rejected.csv", {"file": rejected}):
            cells = pl.read_csv(
                io.BytesIO(browser.get(name, params=query).content), infer_schema=False
            ).unpivot()["value"]
            assert (cells.str.starts_with("'=").sum(), cells.str.starts_with("=").sum()) == (1, 0)
        assert browser.get("rejected.csv", params={"file": "../keys.json"}).status_code == 404


def test_the_overview_counts_what_was_served_and_bought(admin, stage, bar):
    answer = stage.client.page("guest-2", placement="email")
    item = answer.rows[0].items[0].item_id
    stage.client.send(
        [Event(user_id="guest-2", item_id=item, type="purchase", price=12.5, request_id=answer.request_id)]
    )
    eventually(lambda: bar.inspect.requests("guest-2").height)
    steps, placements = bar.inspect.activity()
    assert steps["requests"].sum() == bar.traffic()["requests"].sum()
    assert placements.filter(placement="email")["revenue"].sum() == 12.5
    admin.goto(f"{stage.api}/dashboard?days=30")
    expect(admin.locator(".tiles")).to_contain_text(f"Requests{steps['requests'].sum()}")
    expect(admin.get_by_role("row", name=re.compile(r"^email 1 0 0 0 1 12\.5$"))).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_screen_fits_a_phone(admin, scheme):
    admin.set_viewport_size({"width": 360, "height": 700})
    admin.emulate_media(color_scheme=scheme)
    for tab in TABS:
        go(admin, tab)
        expect(admin.get_by_role("heading", level=1).first).to_have_text(tab)
        expect(admin.get_by_text("Working it out")).to_have_count(0)
        assert admin.evaluate("document.documentElement.scrollWidth") == 360
        assert admin.get_by_role("alert").count() == 0
    red = int(re.search(r"\d+", admin.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red > 128) == (scheme == "light")


def test_only_an_admin_keys_session_opens_anything(stage, bar):
    app_key, token = bar.create_key("app"), stage.client.token("guest-1").token
    link = stage.sign_in.partition("link=")[2]
    with httpx.Client(base_url=f"{stage.api}/dashboard") as browser:
        for secret in app_key, token, stage.admin_key, link, "":
            headers = {"Authorization": f"Bearer {secret}".strip(), "Cookie": f"{COOKIE}={secret}"}
            replies = [browser.get(screen, headers=headers) for screen in (*SCREENS, "answers.csv")]
            replies.append(browser.post("rollback", headers=headers))
            assert {own.headers.get("location") for own in replies} == {"/dashboard/sign-in"}
        assert browser.get("sign-in", params={"link": token.replace("swt_", "swl_")}).status_code == 403
    with signed_in(stage.api, key := bar.create_key("admin")) as browser:
        as_api = {"Authorization": f"Bearer {browser.cookies[COOKIE].replace('sws_', 'swt_')}"}
        assert httpx.post(f"{stage.api}/v1/page", json={}, headers=as_api).status_code == 401
        assert browser.get("releases").status_code == 200
        bar.revoke_key(key)
        assert browser.get("releases").status_code == 303


def test_a_form_from_elsewhere_does_nothing(stage, bar):
    hiding = {"item": "beer-01", "change": "hide"}
    with signed_in(stage.api, stage.admin_key) as browser, signed_in(stage.api, stage.admin_key) as other:
        for token, site in (
            ("", "same-origin"),
            (form_token(other), "same-origin"),
            (form_token(browser), "same-site"),
        ):
            assert (
                browser.post(
                    "item", data=hiding | {"token": token}, headers={"Sec-Fetch-Site": site}
                ).status_code
                == 403
            )
        assert browser.get("item", params=hiding).status_code == 404
        assert browser.post("item", data={"token": "x" * 100_000}).status_code == 413
        assert "Give a reason" in browser.post("rollback", data={"token": form_token(browser)}).text
    assert not bar.inspect.items("beer-01")["hidden"][0]


def test_empty_and_damaged_workspaces_say_what_is_wrong(make):
    workspace = make(None, pl.DataFrame({"item_id": ["tea", "rum"]}))
    with Server(workspace) as server, signed_in(server.url, server.key) as browser:
        screens = ["", "explorer?user=ann&item=tea", "data", "models", "releases", "surveys"]
        eventually(lambda: not any("Working it out" in browser.get(own).text for own in screens))
        assert [own for own in screens if 'role="alert"' in browser.get(own).text] == []
        assert "There are no events yet" in browser.get("").text
        assert "There is no item &#39;gin&#39;" in browser.get("explorer?user=ann&item=gin").text
        for screen in "request?id=0", "models?model=..", "answers":
            assert browser.get(screen).status_code == 404
        (workspace.folder / "shelfwise.toml").write_text("[pages")
        assert "not valid TOML" in browser.get("explorer?user=ann").text
        assert "Go back" in browser.get("releases").text


@pytest.fixture
def released(tmp_path):
    """Its model is live, under a composer that is not the config's."""
    workspace = regulars(tmp_path / "bar")
    model = workspace.train().model
    workspace.releases.promote(model=model, compose="rule", force=True, reason="To begin with")
    return workspace, model


def test_the_explorer_shows_the_live_release_and_stale_forms_do_nothing(released):
    workspace, model = released
    with Server(workspace) as server, signed_in(server.url, server.key) as browser:

        def shelves(query):
            return re.findall(r"<h3>.*?</h3>|<b>.*?</b>", browser.get(f"explorer?user=guest-1{query}").text)

        assert shelves("") == shelves(f"&a={model}&a_compose=rule") != shelves(f"&a={model}")
        before = {"token": form_token(browser), "reason": "Late", "seen": workspace.releases.standing().mark}
        workspace.releases.ab(compose="expected", force=True, reason="To compare")
        assert browser.post("step", data=before | {"step": "stop"}).status_code == 409
        assert browser.post("rollback", data=before).status_code == 409
        fresh = before | {"seen": re.search(r'name="seen" value="(.*?)"', browser.get("releases").text)[1]}
        assert [browser.post("rollback", data=fresh).status_code for _ in range(2)] == [303, 409]
    assert (workspace.releases.standing().live.model, workspace.releases.standing().trial) == (model, None)
    assert workspace.releases.ladder(model)[2].state == "skipped"


def test_a_version_of_a_models_weights_can_be_chosen(released):
    workspace, model = released
    configure(workspace, "[value]\ntarget = 2")
    workspace.releases.ab(force=True, reason="Other weights")
    version = workspace.releases.standing().trial.release.model
    assert version.startswith(f"{model}-")
    with Server(workspace) as server, signed_in(server.url, server.key) as browser:
        assert (
            f"<option selected>{version}</option>" in browser.get(f"explorer?user=guest-1&b={version}").text
        )
        for chosen in model, version:
            options = re.findall(
                r'<option value="([\w-]+)"( selected)?', browser.get(f"models?model={chosen}").text
            )
            assert options == [(own, " selected" * (own == chosen)) for own in (model, version)]


def test_damaged_models_and_decisions_are_named_and_leave_a_way_back(released):
    workspace, model = released
    for name in "arrays.bin", "evaluation.json":
        (workspace.folder / "models" / model / name).write_text("{")
    with Server(workspace) as server, signed_in(server.url, server.key) as browser:
        assert "is live but cannot be loaded" in browser.get("").text
        assert "evaluation.json is damaged" in browser.get(f"models?model={model}").text
        (workspace.folder / "releases" / f"{len(workspace.releases.decisions()) + 1:06}.json").write_text("{")
        assert "Roll back to the rules" in browser.get("releases").text
        browser.post("rollback", data={"token": form_token(browser), "reason": "Damage", "to_rules": "1"})
    assert workspace.releases.standing().live.model == "rules"


def test_a_line_breaks_where_its_value_is_unknown():
    def strokes(values):
        return charts.lines([{"x": x, "y": y} for x, y in enumerate(values)], "x", "y").svg.count(
            "line reactive"
        )

    assert (strokes([1, 2, 3, 4, 5]), strokes([1, 2, None, 4, 5])) == (1, 2)
