"""What only a large log does, on a small one with small parts."""

import numpy as np
import polars as pl
import pytest

from shelfwise.core import threads
from shelfwise.core.bundles import parts_of
from shelfwise.core.durations import HOUR
from shelfwise.core.lists import lists_at
from shelfwise.evaluation.periods import last_periods
from shelfwise.snapshot import histories, ledger, ordering, parts, snapshot
from shelfwise.snapshot.event_keys import EventKeys
from shelfwise.snapshot.ledger import Ledger, Scope
from shelfwise.snapshot.plan import LearningConfig, fit_plan
from shelfwise.store.store import Store
from tests.worlds import configure


def make_small(monkeypatch):
    monkeypatch.setattr(parts, "PART_ROWS", 100)
    monkeypatch.setattr(threads, "STRETCH", 64)
    monkeypatch.setattr(ordering, "SAMPLE_STEP", 4)
    monkeypatch.setattr(ordering, "SAMPLES_IN_A_STRETCH", 16)
    monkeypatch.setattr(histories, "COPIED_AT_ONCE", 50)
    monkeypatch.setattr(snapshot, "COPIED_AT_ONCE", 50)


def events(seed, count, first_day=0, days=150):
    """In no order, with ties, guests, sessions and returns."""
    random = np.random.default_rng(seed)

    def ids(prefix, kinds, missing=0.0):
        return [
            None if random.random() < missing else f"{prefix}{n}" for n in random.integers(kinds, size=count)
        ]

    return pl.DataFrame(
        {
            "user_id": ids("u", 30, 0.2),
            "item_id": ids("i", 25),
            "timestamp": (20_000 + first_day + random.integers(days, size=count)) * 24 * HOUR,
            "type": random.choice(["purchase", "purchase", "view", "return", "impression"], count),
            "order_id": ids("o", 5, 0.5),
            "session_id": ids("s", 12, 0.3),
            "price": random.random(count),
        }
    )


@pytest.fixture
def store(tmp_path):
    store = Store.create(tmp_path / "store")
    store.commit(events=[events(0, 330), events(1, 250, 150, 3)])
    merges = pl.DataFrame({"session_id": ["s1", "s2"], "user_id": ["u3", "new"], "timestamp": [0, 0]})
    store.commit(events=events(2, 75).drop("price"), merges=merges)
    return store


def snapshot_in(store, **asked):
    read = Ledger.read(store)
    return snapshot.snapshot_of(snapshot.shop_of(read, fit_plan(read, LearningConfig(horizon="7d"))), **asked)


def contents(bundle):
    return {name: own.rows() if hasattr(own, "rows") else own.tobytes() for name, own in parts_of(bundle)}


def kept_parts(store):
    return sorted(store.folder.parent.glob("snapshots/parts-*/*"))


def test_parts_give_the_same_snapshot_and_keys_whether_kept_or_cut_short(store, monkeypatch):
    whole = contents(snapshot_in(store)), contents(EventKeys.of(store))
    make_small(monkeypatch)
    for state in "made", "kept", "one cut short":
        assert (contents(snapshot_in(store)), contents(EventKeys.of(store))) == whole
        assert len(kept_parts(store)) == 12
        if state == "kept":
            kept_parts(store)[0].write_bytes(kept_parts(store)[0].read_bytes()[:200])


def test_after_another_day_only_the_last_part_is_parsed(store, monkeypatch):
    make_small(monkeypatch)
    Ledger.read(store)
    store.commit(events=events(3, 20, 153, 1))
    parsed, coded = [], ledger._coded
    monkeypatch.setattr(
        ledger, "_coded", lambda rows, *ids: parsed.append(rows.collect().height) or coded(rows, *ids)
    )
    assert Ledger.read(store).events.height == store.events().remove(type="impression").collect().height
    assert parsed == [75]


def test_an_erasure_leaves_no_part_behind_and_renumbers_none_wrongly(make, monkeypatch):
    make_small(monkeypatch)
    stored = events(0, 400).with_columns(
        user_id=pl.when(pl.int_range(400) == 399).then(pl.lit("a")).otherwise("user_id")
    )
    workspace = make(stored)
    Ledger.read(before := Store.open(workspace.folder / "store"))
    workspace.erase(["a"])
    assert kept_parts(before) == []
    read = Ledger.read(Store.open(workspace.folder / "store"))
    named = read.users["user_id"].gather(read.events.filter(pl.col("user") >= 0)["user"])
    expected = stored.head(399).remove(type="impression")["user_id"].drop_nulls()
    assert sorted(named) == sorted(expected)


def test_a_snapshot_for_a_few_users_lacks_only_the_others_histories(store, monkeypatch):
    whole, asking = snapshot_in(store), np.array([0, 7, 8, 30], np.int32)
    make_small(monkeypatch)
    few = snapshot_in(store, asking=asking)
    assert contents(few._replace(histories=whole.histories)) == contents(whole)
    assert few.histories.values.tobytes() == lists_at(whole.histories, asking).values.tobytes()
    assert contents(lists_at(few.histories, asking)) == contents(lists_at(whole.histories, asking))


@pytest.mark.parametrize(("most", "days"), [(10**6, 10), (300, 3), (301, 4), (5, 1)])
def test_the_scope_holds_the_fewest_latest_hours_that_are_enough(tmp_path, most, days):
    store = Store.create(tmp_path / "store")
    store.commit(events=[events(day, 100, day, 1).with_columns(type=pl.lit("view")) for day in range(10)])
    assert Ledger.read(store, Scope(most_events=most)).events.height == 100 * days


def test_a_memory_limit_forgets_old_purchases_but_no_dismissal(own_copy, grocer):
    user, first = grocer.events["user_id"][0], grocer.events["timestamp"].min()
    favourite = own_copy.recommend([user], top=1, model="rules")["item_id"][0]
    own_copy.import_data(
        pl.DataFrame({"user_id": user, "item_id": [favourite], "timestamp": first, "type": "dismiss"})
    )
    configure(own_copy, "[memory]\nevents = 2000")
    assert favourite not in own_copy.recommend([user], top=50, model="rules")["item_id"]
    [index] = own_copy.folder.glob("snapshots/2-*/arrays.json")
    assert 2000 < pl.read_json(index)["histories.values"][0]["shape"][0] < 2200


def test_old_thumbs_set_neither_the_target_nor_the_periods(tmp_path):
    store = Store.create(tmp_path / "store")
    thumbs = events(0, 900, 0, 200).with_columns(type=pl.lit("thumbs_up"))
    store.commit(events=[thumbs, events(1, 120, 200, 30).with_columns(type=pl.lit("purchase"))])
    read = Ledger.read(store, Scope(most_events=100))
    assert (read.events["type"] == "thumbs_up").sum() == 900
    assert fit_plan(read, LearningConfig()).target == "purchase"
    periods = last_periods(read.events["time"].to_numpy(), 7 * 24 * HOUR, 48)
    assert min(period.start for period in periods) > read.since
