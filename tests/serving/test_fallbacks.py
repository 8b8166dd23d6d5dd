import shutil
import threading

import pytest

from shelfwise.pages.composers import COMPOSERS
from shelfwise.ranking.forest import Forest
from shelfwise.serving import composing
from tests.live import event, ids_in
from tests.servers import eventually

SENT = "what a user sent"


def assert_falls_back(live, reason, user="u1"):
    counter = f'shelfwise_fallbacks_total{{reason="{reason}"}}'
    before, page = live.metric(counter), live.post("page", user_id=user)
    assert (page["fallback"], len(ids_in(page)), live.metric(counter) - before) == (reason, 48, 1)
    return page


def fail(*_):
    raise RuntimeError(SENT)


@pytest.fixture
def learned(own_copy, serve):
    composing._last_seconds.clear()
    return serve(own_copy, model=own_copy.status().candidate)


def test_an_unknown_user_gets_what_is_popular(learned):
    assert_falls_back(learned, "unknown_user", "nobody")
    assert learned.post("page", user_id="u1")["fallback"] is None


@pytest.mark.parametrize("damage", [shutil.rmtree, lambda folder: (folder / "arrays.bin").write_bytes(b"x")])
def test_rules_stand_in_for_a_model_until_it_is_back(own_copy, trained, serve, damage):
    model = own_copy.status().candidate
    damage(own_copy.folder / "models" / model)
    live = serve(own_copy, model=model)
    assert assert_falls_back(live, "model_unavailable")["model"].startswith("rules-")
    assert live.http.get("/readyz").json()["degraded"] == ["model_unavailable"]
    shutil.copytree(trained.folder / "models" / model, own_copy.folder / "models" / model, dirs_exist_ok=True)
    live.tick()
    assert live.post("page", user_id="u1")["model"] == model


def test_a_model_that_is_damaged_while_it_is_served_does_no_harm(learned):
    before = learned.post("page", user_id="u1")
    (learned.workspace.folder / "models" / before["model"] / "arrays.bin").write_bytes(b"")
    assert learned.post("page", user_id="u1")["rows"] == before["rows"]


def test_rules_answer_where_the_model_fails_and_the_log_quotes_nobody(learned, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(Forest, "heads", fail)
        page = assert_falls_back(learned, "model_failed")
    assert ids_in(page) == learned.workspace.pages("u1", model="rules")["item_id"].to_list()
    assert learned.replay(page).is_exact
    assert "RuntimeError" in caplog.text
    assert SENT not in caplog.text


@pytest.mark.parametrize("reason", ["composer_failed", "composer_timeout"])
def test_another_composer_answers_for_one_that_fails_or_hangs(learned, monkeypatch, reason):
    released = threading.Event()
    composing._last_seconds.clear()
    with monkeypatch.context() as patch:
        patch.setitem(
            COMPOSERS, "expected", fail if reason == "composer_failed" else lambda *_: released.wait(60)
        )
        page = assert_falls_back(learned, reason)
        released.set()
    assert (page["compose"], page["rows"]) == (
        "rule",
        learned.post("page", user_id="u1", compose="rule")["rows"],
    )
    assert learned.replay(page).is_exact
    assert learned.post("page", user_id="u1")["compose"] == "expected"


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_with_the_database_down_pages_come_keys_are_checked_and_writes_are_refused(live, postgres, caplog):
    doomed = live.workspace.create_key("app")
    disliked = ids_in(live.post("page", user_id="u1"))[0]
    live.send(event("u1", disliked, "dismiss"))
    postgres.stop()
    try:
        assert disliked not in ids_in(page := assert_falls_back(live, "database_down"))
        assert live.another_worker().post("page", user_id="u1")["fallback"] == "database_down"
        writes = [
            live.http.post("/v1/events", json={"events": [event("u1", "i1")]}),
            live.http.put("/v1/items", json={"items": [{"item_id": "i1"}]}),
            live.http.post("/v1/users/erase", json={"user_id": "u1"}),
        ]
        assert [own.status_code for own in writes] == [503] * 3
        live.workspace.revoke_key(doomed)
        assert live.http.get("/metrics", headers={"Authorization": f"Bearer {doomed}"}).status_code == 401
    finally:
        postgres.start()
    eventually(lambda: live.post("page", user_id="u1")["fallback"] is None)
    assert live.send(event("u1", "i1"))["accepted"] == 1
    assert live.replay(page).is_exact
    assert postgres.PASSWORD not in caplog.text
