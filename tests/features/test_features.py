from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfwise import Workspace
from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import one_list
from shelfwise.core.durations import WEEK, microseconds
from shelfwise.features.groups import feature_names, features_of
from shelfwise.snapshot.plan import Plan
from tests.worlds import catalog, day, engine_of, grocer, item_ids, log, requests_for

PLAN = Plan("purchase", 5.0, WEEK, True, ("category", "title", "brand"), ("age",))
WORLD = grocer(users=20, weeks=6, per_aisle=4)
MOMENT = 30


def features(workspace, *users, before=None):
    """{(user, item): {feature: value}}"""
    engine = engine_of(workspace, PLAN, before)
    slate = Slate(*engine.candidates(requests_for(engine, *users)))
    rows = zip(
        slate.requests, item_ids(engine, slate.items), np.hstack(features_of(slate)).tolist(), strict=True
    )
    return {(users[user], item): dict(zip(feature_names(PLAN), row, strict=True)) for user, item, row in rows}


later_events = st.lists(
    st.tuples(
        st.sampled_from(["u0", "u1", "u2", "a newcomer", None]),
        st.sampled_from(["i0", "i1", "i2", "i17", "a new item"]),
        st.one_of(st.just(MOMENT), st.floats(MOMENT, MOMENT + 0.5), st.floats(MOMENT, 30_000)),
        st.floats(0.1, 99),
        st.sampled_from(["purchase", "view", "return"]),
        st.sampled_from([None, "an order"]),
    ),
    min_size=1,
    max_size=40,
)


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    events = WORLD.events.filter(WORLD.events["timestamp"] < day(MOMENT))
    # An order and a visit that go on across the moment.
    edge = log([("u0", "i3", MOMENT - 1e-6, "an order"), ("u1", "i3", MOMENT - 1e-6, None)], "order_id")
    workspace = Workspace.create(tmp_path_factory.mktemp("past"), [events, edge], WORLD.items, WORLD.users)
    return [events, edge], features(workspace, "u0", "u1", "u2", "a newcomer")


@given(later=later_events)
def test_no_event_at_or_after_a_moment_changes_a_feature_at_it(past, later):
    events, expected = past
    with TemporaryDirectory() as folder:
        workspace = Workspace.create(folder, events, WORLD.items, WORLD.users)
        workspace.import_data(log(later, "price", "type", "order_id"))
        assert (
            features(workspace, "u0", "u1", "u2", "a newcomer", before=microseconds(day(MOMENT))) == expected
        )


def test_an_item_that_only_later_events_describe_is_no_candidate(make):
    workspace = make(
        log([("ann", "tea", 0, "Drinks"), ("bob", "cola", 9, "Drinks")], "category"), None, WORLD.users
    )
    assert list(features(workspace, "ann", before=microseconds(day(5)))) == [("ann", "tea")]
    workspace.import_data(items=catalog([("cola", "Drinks")], "category"))
    assert ("ann", "cola") in features(workspace, "ann", before=microseconds(day(5)))


def test_an_event_just_before_the_moment_does_change_them(make, past):
    events, expected = past
    workspace = make([*events, log([("u2", "i0", MOMENT - 1e-6)])], WORLD.items, WORLD.users)
    found = features(workspace, "u2", before=microseconds(day(MOMENT)))
    assert found["u2", "i0"]["habit.times"] == expected["u2", "i0"]["habit.times"] + 1


def test_features_hold_the_values_worked_out_by_hand(make):
    milk = [("ann", "milk", when, price) for when, price in [(0, 2.0), (7, 2.0), (14, 2.0), (14, 2.0)]]
    others = [(f"u{when}", "tea", when, 4.0) for when in range(22)]
    items = catalog([("milk", "Dairy"), ("cream", "Dairy"), ("tea", "Drinks")], "category")
    found = features(make(log([*milk, *others, ("ann", "tea", 21, 1.0)], "price"), items, WORLD.users), "ann")
    own, cream = found["ann", "milk"], found["ann", "cream"]
    assert len(own) >= 40
    assert (own["habit.times"], own["habit.visits_since"], own["shopper.visits"]) == (3, 1, 4)
    assert (own["habit.last"], own["habit.first"], own["habit.quantity"]) == pytest.approx((1, 3, 4 / 3))
    assert own["habit.due"] == pytest.approx(1 / 1.1)
    assert (own["item.week"], own["item.fortnight"]) == pytest.approx((0, 1 / 16))
    assert found["ann", "tea"]["item.price_change"] < -0.3
    assert cream["affinity.category.rate"] == own["affinity.category.rate"] > 0 == cream["habit.times"]


def test_every_feature_is_finite_and_most_vary(trained):
    matrix = np.array([list(row.values()) for row in features(trained, "u1", "u2", "nobody").values()])
    assert np.isfinite(matrix).all()
    assert (matrix.std(axis=0) > 0).sum() >= 60


def test_events_since_the_snapshot_count_as_history(trained):
    engine = engine_of(trained)
    known, stranger = requests_for(engine, "u1"), requests_for(engine, "nobody")
    starts, events = engine.snapshot.histories
    replayed = stranger._replace(later=one_list(events[starts[known.users[0]] : starts[known.users[0] + 1]]))
    assert (
        engine.lists(replayed, 20).tolist()
        == engine.lists(known, 20).tolist()
        != engine.lists(stranger, 20).tolist()
    )
