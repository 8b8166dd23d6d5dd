import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from shelfwise.core.durations import DAY, microseconds, now
from shelfwise.folder.journals import open_store
from shelfwise.serving import writer
from tests.live import event
from tests.worlds import log


def stored(live, **equal):
    return open_store(live.workspace.folder).events(context=True).filter(**equal).collect()


def counts(receipt):
    return receipt["accepted"], receipt["duplicates"], len(receipt["rejected"])


def test_a_retry_is_a_duplicate_on_any_worker_and_after_any_fold(live):
    other, batch = live.another_worker(), [event("ann", "i1", event_id=f"e{n % 3}") for n in range(4)]
    assert counts(live.send(*batch)) == (3, 1, 0)
    assert counts(other.send(*batch)) == (0, 4, 0)
    live.refresh()
    live.upkeep.tidy(now() + 100 * DAY)
    live.upkeep.tidy(now() + 100 * DAY)
    assert counts(other.send(*batch, event("ann", "i1", event_id="e3"))) == (1, 4, 0)
    assert sorted(stored(live, user_id="ann")["event_id"]) == ["e0", "e1", "e2", "e3"]


def test_the_same_batches_sent_to_two_workers_at_once_are_accepted_once(live):
    workers = [live, live.another_worker()] * 2
    batches = [[event("ann", "i1", event_id=f"{batch}-{n}") for n in range(5)] for batch in range(20)]
    with ThreadPoolExecutor(4) as pool:
        accepted = pool.map(lambda worker: sum(worker.send(*own)["accepted"] for own in batches), workers)
    assert sum(accepted) == stored(live, user_id="ann").height == 100


def test_an_event_without_a_key_is_accepted_each_time_and_counted(live):
    before = live.metric('shelfwise_events_total{outcome="keyless"}')
    same = event("ann", "i1", timestamp="2024-03-01T00:00:00Z")
    for _ in range(2):
        assert counts(live.send(same, same)) == (2, 0, 0)
        live.refresh()
    assert (
        stored(live, user_id="ann").height
        == live.metric('shelfwise_events_total{outcome="keyless"}') - before
        == 4
    )


BAD = {
    "item_id": {"user_id": "ann"},
    "session_id": {"item_id": "i1", "user_id": " "},
    "event type": event("ann", "i1", "bought"),
    "future": event("ann", "i1", timestamp="2099-01-01T00:00:00Z"),
    "placeholder": event("ann", "i1", timestamp="0001-01-01T00:00:00+14:00"),
    "timestamp": event("ann", "i1", timestamp="yesterday"),
    "stars": event("ann", "i1", "rating"),
    "share watched": event("ann", "i1", "watch", value=80),
    "price": event("ann", "i1", price=-1),
    "unknown field": event("ann", "i1", userId="ann"),
    "Expected `str": event(7, "i1"),
    "Expected `object`": [1],
}


def test_each_bad_event_is_rejected_with_its_cause_and_sinks_no_other(own_copy, serve):
    live = serve(own_copy)
    receipt = live.send(event("ann", "i1"), *BAD.values(), event("ann", "i2"))
    assert [own["index"] for own in receipt["rejected"]] == list(range(1, len(BAD) + 1))
    assert [
        own for cause, own in zip(BAD, receipt["rejected"], strict=True) if cause not in own["reason"]
    ] == []
    huge = b'{"events": [{"value": 1e999}, {"user_id": "ann", "item_id": "i3"}]}'
    assert counts(live.http.post("/v1/events", content=huge).json()) == (1, 0, 1)
    cut = (
        rb'{"events": [{"user_id": "ann", "item_id": "i4", "context": {"q": "\ud83d\ude00 \\ud83d \ud83d"}}]}'
    )
    assert counts(live.http.post("/v1/events", content=cut).json()) == (1, 0, 0)
    assert stored(live, user_id="ann")["item_id"].to_list() == ["i1", "i2", "i3", "i4"]
    assert json.loads(stored(live, item_id="i4", user_id="ann")["context"].item()) == {
        "q": "😀 \\ud83d \ufffd"
    }


def test_every_field_is_stored_and_a_time_is_read_in_the_workspaces_zone(make, serve):
    live = serve(make(log([("ann", "tea", 1)]), timezone="Europe/Berlin"))
    sent = {"event_id": "e", "session_id": "s", "request_id": "r", "row": 1, "position": 2, "value": 3.0}
    sent |= event("bob", "tea", quantity=2.0, price=1.5, order_id="o", venue_id="v")
    soon = datetime.now(UTC) + timedelta(minutes=5)
    live.send(
        sent | {"timestamp": "2024-01-05T12:00:00", "context": {"app": 1}},
        event("cy", "tea", timestamp=soon.isoformat()),
    )
    [row] = stored(live, user_id="bob").to_dicts()
    assert {name: row[name] for name in sent} == sent
    assert (row["timestamp"], json.loads(row["context"])) == (
        microseconds(datetime(2024, 1, 5, 11)),
        {"app": 1},
    )
    assert stored(live, user_id="cy")["timestamp"].item() <= now()


@pytest.mark.parametrize("order", ["live, import", "import, live", "import, refresh, live", "live, live"])
def test_a_purchase_counts_once_by_its_order(live, order):
    for number, step in enumerate(order.split(", ")):
        if step == "import":
            live.workspace.import_data(log([("ann", "i1", 99, "A-1"), ("ann", "i2", 99, "A-1")], "order_id"))
        elif step == "live":
            live.send(
                *(event("ann", item, order_id="A-1", event_id=f"{number}{item}") for item in ("i1", "i2"))
            )
        else:
            live.refresh()
    assert sorted(stored(live, order_id="A-1")["item_id"]) == ["i1", "i2"]


def test_commands_see_what_was_acknowledged_without_waiting_for_upkeep(live):
    before = live.workspace.status()
    live.send(event("ann", "i1"))
    after = live.workspace.status()
    assert (after.events - before.events, after.users - before.users) == (1, 1)


def test_writes_are_refused_while_upkeep_is_too_far_behind(own_copy, serve, monkeypatch):
    live = serve(own_copy)
    monkeypatch.setattr(writer, "LONGEST_TAIL", 1)
    live.send(event("ann", "i1"), event("ann", "i2"))
    refused = live.http.post("/v1/events", json={"events": [event("ann", "i3")]})
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    live.refresh()
    assert live.send(event("ann", "i3"))["accepted"] == 1


def test_many_folds_leave_few_segments_and_every_event_in_order(own_copy, serve):
    live = serve(own_copy)
    for number in range(40):
        live.send(event(f"new{number}", "i1", event_id=f"{number:02}"))
        store = open_store(own_copy.folder)
    assert len(store.manifest.segments) < 15
    assert store.events().collect()["event_id"].drop_nulls().to_list() == [f"{n:02}" for n in range(40)]
    earlier = store.as_of(store.manifest.revisions[-11].stamp)
    assert (earlier.events().collect()["event_id"][-1], earlier.user_ids()[-1]) == ("29", "new29")
