"""Releases as a server takes them up."""

import os
import shutil
from collections import Counter

import pytest

from shelfwise import GateError, Workspace
from shelfwise.client import Client
from shelfwise.core.durations import HOUR, SECOND, now
from shelfwise.serving import shadowing
from shelfwise.store.request_ids import request_id
from shelfwise.store.request_logs import Tally
from tests.live import event, ids_in
from tests.releases.conftest import RELEASE_CONFIG
from tests.servers import SLOT_COLUMNS, Server, eventually, slots_of
from tests.worlds import configure, log


def models_for(live, users):
    answers = [live.post("recommendations", user_id=user) for user in users]
    live.await_log(answers[-1])
    return [answer["model"] for answer in answers]


def users(count, prefix="u"):
    return [f"{prefix}{n}" for n in range(count)]


def test_a_rollback_is_in_every_workers_next_answer_with_no_help_from_upkeep(database, shop, serve):
    live, first = serve(shop), shop.status().candidate
    shop.releases.promote()
    assert live.post("page", user_id="u1")["model"].startswith("rules")  # Until it is loaded.
    live.tick()
    shop.releases.promote(compose="rule", force=True, reason="A drill.")
    live.tick()
    other, hidden = live.another_worker(), ids_in(live.post("page", user_id="u1"))[0]
    other.put("items", [{"item_id": hidden, "hidden": True}])

    def served():
        page = other.post("page", user_id="u1")
        assert (page["fallback"], hidden in ids_in(page), live.replay(page).is_exact) == (None, False, True)
        assert slots_of(page) == shop.pages("u1")[SLOT_COLUMNS].rows()
        return page["model"].partition("-")[0], page["compose"]

    assert served() == (first, "rule")
    refused = live.http.post(
        "/v1/releases/rollback", json={}, headers={"Authorization": f"Bearer {shop.create_key('app')}"}
    )
    assert (refused.status_code, live.post("releases/rollback", reason="Odd rows.")["live"][:12]) == (
        403,
        first,
    )
    assert served() == (first, "expected")
    shop.releases.rollback()
    assert served() == ("rules", "expected")


def test_the_environment_forces_the_rules_and_a_composer_with_the_database_down(shop, postgres, monkeypatch):
    shop.releases.promote()
    url = postgres.new_database()
    with Server(shop, url=url) as server:
        assert server.post("page", user_id="u1")["model"] == shop.status().live
    monkeypatch.setenv("SHELFWISE_FORCE_RULES", "1")
    monkeypatch.setenv("SHELFWISE_FORCE_COMPOSER", "rule")
    postgres.stop()
    try:
        with Server(shop, url=url) as server:
            page = server.post("page", user_id="u1", compose="expected")
            assert server.post("releases/rollback", model="rules")["live"] == "rules"
    finally:
        postgres.start()
    assert (page["model"][:5], page["compose"], page["fallback"]) == ("rules", "rule", "database_down")


def test_a_shadow_changes_no_answer_and_keeps_both_rankings(database, shop, serve, monkeypatch):
    live, candidate = serve(shop), shop.status().candidate
    monkeypatch.setattr(shadowing, "LOGGED_WITHIN", 0)
    monkeypatch.setattr(shadowing, "BUDGET_SECONDS", 60)

    def pages():
        answers = [live.post("page", user_id=user) for user in [*users(5), "stranger"]]
        live.await_log(answers[-1])
        return answers

    before = pages()
    shop.releases.shadow(1)
    live.tick()
    with pytest.raises(GateError, match="No request has been shadowed"):
        shop.releases.canary()
    during = pages()
    assert [own | {"request_id": ""} for own in during] == [own | {"request_id": ""} for own in before]
    live.send(event("u1", "i7", "dismiss"))
    live.await_log(last := live.post("page", user_id="u1"))
    live.tick()
    kept = shop.replay(last["request_id"] + ".shadow")
    assert (kept.is_exact, kept.record["watermark"], kept.record["model"]) == (True, 1, candidate)
    shadowed = shop.replay(during[2]["request_id"] + ".shadow").logged["item_id"]
    assert shadowed.to_list() != ids_in(during[2])
    monkeypatch.setattr(shadowing, "BUDGET_SECONDS", 0)
    pages(), live.tick()
    figures = shop.releases.status()["trial"]["evidence"].figures
    assert (figures["requests"], figures["shed"], figures["errors"], 0 < figures["overlap"] < 1) == (
        7,
        6,
        0,
        True,
    )
    with pytest.raises(GateError, match="needs 20 requests"):
        shop.releases.promote()
    assert [own["requests"] for own in figures["slices"]] == [6, 1, 7]
    assert (shop.traffic()["requests"].sum(), shop.erase("u1").requests) == (19, 6)


def test_a_canary_that_loses_clicks_is_rolled_back_and_stays_refused(database, shop, serve):
    live, candidate, crowd = serve(shop), shop.status().candidate, users(500, "visitor")
    shop.releases.canary([0.25, 0.5])
    live.tick()
    models = models_for(live, crowd)
    assert (models.count(candidate) / 500, models_for(live, crowd[:50])) == (
        pytest.approx(0.25, abs=0.08),
        models[:50],
    )
    with pytest.raises(GateError, match="Not enough data"):
        shop.releases.promote()
    live.upkeep.watch(now() + 2 * HOUR)
    assert shop.releases.status()["trial"]["share"] == 0.25  # Nothing yet rules out a large loss.
    live.send(
        *(event(user, "i1", "click") for user, model in zip(crowd, models, strict=True) if model != candidate)
    )
    crowd = users(500, "later")
    live.send(
        *(
            event(user, "i1", "click")
            for user, model in zip(crowd, models_for(live, crowd), strict=True)
            if model != candidate
        )
    )
    live.refresh()
    live.upkeep.watch(now())
    last = shop.releases.decisions()[-1]
    assert (last.action, last.why, last.evidence[0].kind) == ("rollback", "Engagement has fallen.", "live")
    assert (candidate in models_for(live, crowd[:50]), last.standing.is_held) == (False, True)
    configure(shop, RELEASE_CONFIG.replace("repeat = 0", "repeat = 0.001"))
    with pytest.raises(GateError, match="Engagement has fallen"):
        shop.releases.promote()


def test_an_ab_test_of_two_composers_finds_the_better_and_says_how_long_it_needs(shop, serve):
    shop.releases.promote()
    shop.releases.ab(compose="rule")
    live = serve(shop)

    def visit(crowd, more):
        pages = [live.post("page", user_id=user) for user in crowd]
        clicks = [n % 4 + more * (page["compose"] == "rule") for n, page in enumerate(pages)]
        live.send(
            *(
                event(user, f"i{n}", "click")
                for user, count in zip(crowd, clicks, strict=True)
                for n in range(count)
            )
        )
        live.await_log(pages[-1])
        return shop.releases.status()["trial"]["evidence"]

    early = visit(users(260, "early"), 0)
    assert (early.figures["outcome"], "more at the last step" in early.findings[-1]) == (
        "not enough data",
        True,
    )
    assert visit(users(260, "late"), 3).figures["outcome"] == "win"
    shop.erase("late1")
    assert shop.releases.promote().evidence[0].figures["users"] == 519
    live.tick()
    assert {live.post("page", user_id=user)["compose"] for user in users(10)} == {"rule"}


def test_a_shadow_waives_no_gate_and_its_faults_outlast_it(shop, serve, monkeypatch):
    monkeypatch.setattr(shadowing, "LOGGED_WITHIN", 0)
    monkeypatch.setattr(shadowing, "BUDGET_SECONDS", 60)
    live = serve(shop, "[value]\ntarget = -1")

    def shadowed(**asking):
        model = shop.releases.shadow(1, **asking).release.model
        live.tick(), models_for(live, users(25)), live.tick()
        return model, shop.releases.status()["trial"]["evidence"]

    assert shadowed(force=True, reason="Only to look.")[1].passed
    with pytest.raises(GateError, match="Fail: page_ndcg"):
        shop.releases.promote()
    shop.releases.stop()
    with monkeypatch.context() as broken:
        broken.setattr("shelfwise.ranking.forest.Forest.heads", None)
        broken.setattr(shadowing, "warm_up", lambda view: None)
        model, evidence = shadowed(model=shop.status().candidate)
    assert (evidence.is_harm, shop.releases.stop().standing.is_held) == (True, True)
    with pytest.raises(GateError, match="fails too often"):
        shop.releases.promote(model=model)


def test_guests_who_sign_in_keep_their_engagement_and_count_as_new(shop, serve):
    shop.releases.canary([0.5])
    live, candidate, guests = serve(shop), shop.status().candidate, users(300, "s")
    live.send(*({"session_id": own, "item_id": "i1", "type": "view"} for own in guests))
    answers = [live.post("recommendations", session_id=own) for own in guests]
    live.send(*({"session_id": own, "item_id": "i2", "type": "click"} for own in guests))
    for guest, answer in zip(guests, answers, strict=True):
        if answer["model"] == candidate:
            live.post("users/merge", session_id=guest, user_id=f"member {guest}")
    live.await_log(answers[-1])
    evidence = shop.releases.status()["trial"]["evidence"]
    assert (evidence.figures["engagement"].value, "of new users" in evidence.findings[-1]) == (0, True)


def test_one_persons_faults_count_once(shop, serve):
    shop.releases.promote()
    shutil.rmtree(shop.folder / "models" / shop.status().live)
    live = serve(shop)
    models_for(live, ["u1"] * 50)
    live.upkeep.watch(now())
    assert shop.status().live != "rules"


@pytest.mark.parametrize("step", ["canary", "promote", "ab"])
def test_a_release_that_cannot_be_loaded_is_rolled_back(shop, serve, step):
    decision = shop.releases.canary([0.5]) if step == "canary" else shop.releases.promote()
    if step == "ab":  # Then both arms are broken alike.
        shop.releases.ab(compose="rule")
    shutil.rmtree(shop.folder / "models" / decision.release.model)
    live = serve(shop)
    models_for(live, users(100))
    live.upkeep.watch(now())
    assert (shop.status().live, shop.releases.decisions()[-1].why[:18]) == ("rules", "Too many fallbacks")
    assert live.post("page", user_id="u1")["fallback"] is None


@pytest.mark.parametrize(("clicks", "delay", "stays"), [(250, 0, True), (100, 0, False), (0, 4 * HOUR, True)])
def test_with_no_canary_a_collapse_of_engagement_still_rolls_back(
    shop, serve, monkeypatch, clicks, delay, stays
):
    live = serve(shop)
    standing = shop.releases.promote().standing
    logs, since = live.service._sql.logs, standing.promoted_at
    for moment, arm, count in (since - 5 * HOUR, "live", 300), (since + SECOND, standing.arm, clicks):
        logs.add([], {Tally(moment - moment % HOUR, "home", "", arm, "requests"): 1000})
        monkeypatch.setattr("shelfwise.serving.writer.now", lambda moment=moment: moment + delay)
        live.send(
            *(event(user, "i1", "click", request_id=request_id(moment, 1, "home")) for user in users(count))
        )
    live.refresh()
    live.upkeep.watch(since + 3 * HOUR)
    assert (shop.status().live != "rules") == stays


@pytest.mark.parametrize(
    ("automatic", "steps"),
    [("never", []), ("after_gate", ["gate", "promote"]), ("after_canary", ["gate", "canary"])],
)
def test_a_scheduled_retraining_goes_on_only_by_the_policy(shop, serve, automatic, steps):
    shop.releases.promote()
    configure(shop, f'{RELEASE_CONFIG}automatic = "{automatic}"')
    shop.import_data(log([("u1", "i1", 97.9)]))
    live = serve(shop)
    live.upkeep.tick()
    os.utime(shop.folder / "models/retrained", (0, 0))
    live.upkeep.tick()
    eventually(lambda: live.upkeep.tick() or live.upkeep._retraining._process is None, 120)
    assert [own.action for own in shop.releases.decisions()[2:]] == steps
    assert (shop.status().candidate is None) == (automatic == "after_gate")


def test_the_whole_ladder_over_http_with_virtual_users(tmp_path):
    shop = Workspace.generate(tmp_path, events=30_000, users=1500, items=200)
    # Poor rules are live, so that a few hundred users can show the model's lead.
    poor = "[scoring.weights]\nrepeat = 0\ntaste = 0\ncategory = 0\ntrend = 0\npopularity = 0\n"
    quick = "[serving]\nrefresh_seconds = 1\n[release]\nplan = { periods = 1 }\nstep_minutes = 0\n"
    configure(shop, f"{poor}{quick}margin = 0.3")
    candidate = shop.train().model

    def trial():
        return shop.releases.status()["trial"]

    with Server(shop, "--workers", 2) as server, Client(server.url, server.key) as client:
        eventually(lambda: f"The candidate {candidate} is waiting" in server.log.read_text())

        def after_visits(check):
            eventually(
                lambda: shop.simulate("live", "live", client=client, users=150, days=2) and check(), 180
            )

        shop.releases.shadow(0.5)
        after_visits(lambda: trial()["evidence"].passed)
        shop.releases.canary([0.25, 0.5], then_promote=True)
        after_visits(lambda: shop.status().live == candidate)
        eventually(lambda: client.page("ann").model == candidate)
        server.post("releases/rollback", reason="A drill.")
        server.http.headers["Connection"] = "close"  # So that each request may go to either worker.
        assert Counter(server.post("page", user_id="ann")["model"][:5] for _ in range(20)) == {"rules": 20}
        assert "Traceback" not in server.log.read_text()
    decisions = shop.releases.decisions()
    assert [own.action for own in decisions] == ["gate", "shadow", "canary", "ramp", "promote", "rollback"]
    assert [own.kind for own in decisions[2].evidence + decisions[4].evidence] == [
        "offline",
        "shadow",
        "simulated",
    ]
