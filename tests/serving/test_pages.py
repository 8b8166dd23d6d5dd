import asyncio
from unittest.mock import AsyncMock

import polars as pl
import pytest

from shelfwise import Workspace
from shelfwise.api.requests import PageRequest
from shelfwise.serving import blocks
from tests.live import event, ids_in
from tests.servers import SLOT_COLUMNS, slots_of
from tests.worlds import campers, catalog, day, log

USERS = [f"u{n}" for n in range(0, 300, 15)]


def assert_equal_to_batch(live):
    for user in USERS:
        assert slots_of(live.post("page", user_id=user)) == live.workspace.pages(user)[SLOT_COLUMNS].rows()


def test_the_page_is_the_batch_page_before_and_after_new_events_are_folded_in(live):
    assert_equal_to_batch(live)
    live.send(*(event(user, f"i{n}", kind) for n, user in enumerate(USERS) for kind in ("click", "purchase")))
    live.refresh()
    assert_equal_to_batch(live)


def test_an_event_changes_the_next_page_of_another_worker_and_nobody_elses(live):
    other = live.another_worker()
    before, bystander = (other.post("page", user_id=user) for user in ("u1", "u2"))
    live.send(event("u1", ids_in(before)[0], "thumbs_down"))
    assert ids_in(before)[0] not in ids_in(other.post("page", user_id="u1"))
    assert other.post("page", user_id="u2")["rows"] == bystander["rows"]


def test_the_first_live_event_on_an_old_log_leaves_other_pages_as_they_were(live):
    before = [set(ids_in(live.post("page", user_id=user))) for user in USERS]
    live.send(event("newcomer", "i1"))
    live.refresh()
    after = [set(ids_in(live.post("page", user_id=user))) for user in USERS]
    assert sum(len(old & new) for old, new in zip(before, after, strict=True)) >= 0.95 * sum(map(len, before))


def test_pages_that_wait_together_are_one_block_and_each_is_what_it_is_alone(live, monkeypatch):
    live.send(event("u1", "i3", "thumbs_up"), {"session_id": "s", "item_id": "i4"})
    asked = [
        {"user_id": "u1"},
        {"user_id": "u2", "exclude": ["i1", "i2"]},
        {"session_id": "s"},
        {"user_id": "?"},
    ]
    asked += [{"user_id": "u3", "rows": 2}]
    sizes, compose = [], blocks.compose_pages
    alone = [live.post("page", **own) for own in asked]
    monkeypatch.setattr(blocks, "compose_pages", lambda calls: sizes.append(len(calls)) or compose(calls))
    # A request that has to wait for the journal would arrive after the others.
    monkeypatch.setattr(live.service, "_catch_up", AsyncMock())

    async def at_once():
        return await asyncio.gather(*(live.service.answer("page", PageRequest(**own)) for own in asked))

    together = live.http.blocking_portal.call(at_once)
    assert sizes == [4, 1]
    for page, own in zip(together, alone, strict=True):
        assert [(item.item_id, item.score) for row in page.rows for item in row.items] == [
            (s[2], s[6]) for s in slots_of(own)
        ]
        assert (page.fallback, page.next) == (own["fallback"], own["next"])


@pytest.mark.parametrize(("route", "size"), [("page", {"rows": 3}), ("recommendations", {"top": 70})])
def test_cursors_never_repeat_and_end_whoever_answers_and_whatever_arrives(live, route, size):
    workers, seen, cursor = [live, live.another_worker()], [], None
    for number in range(60):
        answer = workers[number % 2].post(route, user_id="u1", cursor=cursor, **size)
        seen, cursor = seen + ids_in(answer), answer["next"]
        live.send(event("u1", seen[-1]))
        if number == 1:
            live.put("items", [{"item_id": "a new one", "title": "Kite"}])
            live.refresh()
        if cursor is None:
            break
    assert cursor is None
    assert len(seen) == len(set(seen)) > 390


def test_a_session_is_personalised_through_folds_and_merges_into_a_user(database, make, serve):
    live = serve(make(log(campers()), config="[learning]\nrepeats = false"))

    def best(**who):
        return ids_in(live.post("recommendations", top=1, **who))

    assert live.post("page", session_id="s")["fallback"] == "unknown_user"
    live.send({"session_id": "s", "item_id": "tent", "type": "purchase"})
    live.refresh()
    live.send({"session_id": "s", "item_id": "stove", "type": "purchase"})
    assert best(session_id="s") == ["lamp"] != best(session_id="t")

    live.post("users/merge", session_id="s", user_id="zoe")
    assert best(user_id="zoe") == best(session_id="s") == ["lamp"]
    live.refresh()
    assert (
        best(user_id="zoe")
        == best(session_id="s")
        == live.workspace.recommend("zoe", 1)["item_id"].to_list()
        == ["lamp"]
    )
    live.send({"session_id": "s", "item_id": "lamp", "type": "purchase"})
    assert best(user_id="zoe") != ["lamp"]
    assert live.http.post("/v1/users/merge", json={"session_id": "s", "user_id": "eve"}).status_code == 409


@pytest.mark.parametrize("is_folded", [False, True])
def test_a_late_event_lands_before_what_came_after_it(make, serve, is_folded):
    history = log([("ann", "tin", 5, "thumbs_up")], "type")
    live = serve(make([log(campers()), history]))
    live.send(event("ann", "tin", "thumbs_down", timestamp=day(2).isoformat()))
    live.send(event("bob", "tin", "thumbs_down", timestamp=day(20).isoformat()))
    live.send(event("bob", "tin", "thumbs_up", timestamp=day(19).isoformat()))
    if is_folded:
        live.refresh()
    assert "tin" in ids_in(live.post("recommendations", user_id="ann"))
    assert "tin" not in ids_in(live.post("recommendations", user_id="bob"))


def test_trending_follows_new_events_at_the_scheduled_refresh(own_copy, serve):
    own_copy.import_data(items=catalog([("fad", "Toys")], "category"))
    live = serve(own_copy, serving="exploration = 0\nrefresh_seconds = 0.000001")

    def trending():
        return ids_in(live.post("page", user_id="nobody", row_kinds=["trending"]))

    assert "fad" not in trending()
    live.send(*(event(f"fan{n}", "fad") for n in range(100)))
    live.tick()
    live.tick()
    assert trending()[0] == "fad"


PLACEMENTS = """
[placements.cart]
top = 3
fields = ["title", "category"]
pages = { rows = 1, cols = 4 }
business = { only = ["category=Pets|Soap"] }

[context.country.DE]
business = { hide = ["category=Pets"] }
"""


def test_a_placement_and_the_context_bring_their_settings_and_rules(own_copy, serve):
    live = serve(own_copy, PLACEMENTS)

    def categories(**asked):
        items = live.post("recommendations", user_id="u1", placement="cart", **asked)["items"]
        return {item["fields"]["category"][0] for item in items}

    assert categories(top=100) == {"Pets", "Soap"}
    assert categories(top=100, context={"Country": "de", "note": "free text"}) == {"Soap"}
    assert categories(top=100, filters=["category!=Soap"]) == {"Pets"}
    page = live.post("page", user_id="u1", placement="cart")
    assert slots_of(page) == own_copy.pages("u1", placement="cart", model="rules")[SLOT_COLUMNS].rows()
    assert (len(ids_in(page)), len(ids_in(live.post("page", user_id="u1")))) == (4, 48)


def test_what_is_in_view_counts_as_interest_and_is_not_shown(make, serve):
    live = serve(make(log(campers())))
    found = ids_in(live.post("recommendations", session_id="s", context={"item_ids": ["tent", "stove"]}))
    assert found[0] == "lamp"
    assert not {"tent", "stove"} & set(found)


def test_similar_and_rerank_agree_with_python(own_copy, serve):
    live, given = serve(own_copy), [f"i{n}" for n in range(30)]
    for kind in "alike", "together":
        expected = own_copy.similar("i5", kind, user="u1", model="rules")["item_id"].to_list()
        assert ids_in(live.post("similar", item_ids=["i5"], kind=kind, user_id="u1")) == expected
    ranked = [item for item in own_copy.recommend("u1", 400, model="rules")["item_id"] if item in given]
    reranked = own_copy.rerank("u1", given, model="rules")["item_id"].to_list()
    assert (reranked[0], set(reranked)) == (ranked[0], set(given))
    live.put("items", [{"item_id": reranked[-1], "hidden": True}])
    assert ids_in(live.post("rerank", user_id="u1", item_ids=["unheard of", *given])) == [
        *reranked[:-1],
        "unheard of",
    ]


def test_rerank_keeps_each_variant_and_what_was_had(make):
    items = catalog([("tent", None), ("tin", "box"), ("crate", "box"), ("lamp", None)], "group_id")
    shop = make(log(campers()), items, config="[learning]\nrepeats = false")
    ranked = shop.rerank("novice", ["crate", "lamp", "tent", "tin"])["item_id"].to_list()
    assert (set(ranked[:2]), ranked[2:]) == ({"lamp", "tent"}, ["crate", "tin"])


def test_an_empty_workspace_is_served_and_filled_over_http(database, tmp_path, serve):
    live = serve(Workspace.create(tmp_path / "empty"))
    assert (
        live.post("page", user_id="ann")["rows"],
        live.post("recommendations", user_id="ann")["next"],
    ) == ([], None)
    live.put("items", [{"item_id": f"tea{n}", "category": "Tea"} for n in range(5)])
    live.send(event("ann", "tea3"))
    assert len(ids_in(live.post("page", user_id="ann"))) >= 4
    live.refresh()
    assert live.workspace.recommend("ann").filter(pl.col("rank") == 1)["item_id"].item() == "tea3"
