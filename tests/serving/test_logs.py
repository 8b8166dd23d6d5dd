import threading

import msgspec
import pytest

from shelfwise import InputError
from shelfwise.core.durations import DAY, now
from shelfwise.folder.journals import open_store
from tests.live import event, ids_in


@pytest.fixture
def exploring(database, own_copy, serve):
    return serve(own_copy, model=own_copy.status().candidate, serving="exploration = 0.3")


def test_every_kind_of_answer_is_replayed_exactly_after_the_world_has_moved_on(exploring):
    live, answers = exploring, []
    for round_ in range(2):
        live.send(event("u1", f"i{round_}"), {"session_id": "s", "item_id": "i9"})
        live.put(
            "items",
            [{"item_id": f"kite{round_}", "category": "Pets"}, {"item_id": f"i1{round_}", "hidden": True}],
        )
        live.post("users/profile", user_id="u2", avoid=[f"brand=brand {round_}"])
        answers += [
            first := live.post("page", user_id="u1", context={"item_ids": ["i5"]}),
            live.post("page", user_id="u1", cursor=first["next"], compose="rule", filters=["category!=Meat"]),
            live.post("recommendations", session_id="s", fields=["title"]),
            live.post("similar", item_ids=["i3"], user_id="u2"),
            live.post("rerank", item_ids=["i3", "i4"], user_id="u2", explain=True),
            live.http.get("/v1/onboarding").json(),
        ]
        live.send(event("u1", ids_in(first)[0], "dismiss"))
        live.refresh()
    live.configure('[business]\nhide = ["category=Dairy"]')
    live.workspace.train()
    for answer in answers:
        replayed = live.replay(answer)
        assert replayed.is_exact, replayed.verdict
        assert msgspec.to_builtins(replayed.answer) == answer


def test_a_record_outlives_its_inputs_and_then_expires(exploring):
    live = exploring
    live.send(event("u3", "i1"))
    live.refresh()  # The revision that the model was trained on would be kept.
    page = live.post(
        "page", user_id="u1", context={"note": "free text", "item_ids": ["free text"]}, exclude=["free text"]
    )
    live.await_log(page)
    live.send(event("u2", "i1"))
    live.refresh()
    live.upkeep.tidy(now() + DAY)
    replayed = live.replay(page)
    assert (replayed.answer, "keep_inputs" in replayed.verdict) == (None, True)
    assert replayed.logged["item_id"].to_list() == ids_in(page)
    assert {"sources", "head_target", "reason", "probability"} <= set(replayed.logged.drop_nulls().columns)
    assert (replayed.record["release"], replayed.record["arm"]) == (page["model"], "live")
    assert "free text" not in str(replayed.record)
    live.upkeep.tidy(now() + 31 * DAY)
    with pytest.raises(InputError, match="keep_logs"):
        live.workspace.replay(page["request_id"])
    assert live.workspace.traffic()["requests"].to_list() == [1]


def test_a_replay_that_differs_says_so(own_copy, serve, monkeypatch):
    live = serve(own_copy)
    page = live.post("page", user_id="u1")
    monkeypatch.setattr("shelfwise.engine.engine.SMALL_CATALOG", 0)
    assert "differs" in live.replay(page).verdict


def test_logs_that_cannot_be_written_hold_no_answer_up_and_are_written_later(own_copy, serve, monkeypatch):
    live, released = serve(own_copy), threading.Event()
    logs = live.service._sql.logs
    add = logs.add
    monkeypatch.setattr(logs, "add", lambda *rows: released.wait() and add(*rows))
    pages = [live.post("page", user_id="u1") for _ in range(50)]
    assert logs.record(pages[0]["request_id"]) is None
    released.set()
    assert live.replay(pages[-1]).is_exact


def test_clicks_and_revenue_are_counted_by_placement(live):
    home, cart = (live.post("page", user_id="u1", placement=name)["request_id"] for name in ("home", "cart"))
    last = live.post("page", user_id="nobody")
    live.send(
        event("u1", "i1", "impression", request_id=home), event("u1", "i2", "impression", request_id=home)
    )
    live.send(event("u1", "i1", "click", request_id=cart))
    live.send(event("u1", "i1", "click", request_id=home), event("u1", "i3", request_id=cart, price=5))
    live.send(
        event("u1", "i1", price=2, quantity=3), event("u1", "i2", price=100), event("u2", "i1", price=100)
    )
    live.await_log(last)
    assert live.workspace.traffic().rows() == [("cart", 1, 0, 0, 1, 1, 5.0), ("home", 2, 1, 2, 1, 1, 6.0)]


def test_an_impression_is_given_its_slot_and_probability_from_the_logs(exploring):
    live = exploring
    answers = [
        live.post("page", user_id="u1"),
        live.post("recommendations", user_id="u1"),
        live.post("page", user_id="u1", exclude=["i1"]),
    ]
    live.await_log(answers[-1])
    live.send(*(event("u1", ids_in(own)[9], "impression", request_id=own["request_id"]) for own in answers))
    stored = open_store(live.workspace.folder).events().filter(type="impression").collect()
    chances = [live.replay(own).logged["probability"][9] for own in answers]
    assert stored.select("row", "position", "probability").rows() == [
        (1, 1, chances[0]),
        (None, 9, chances[1]),
        (1, 1, None),
    ]
