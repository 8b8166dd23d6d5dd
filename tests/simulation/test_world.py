import numpy as np
import polars as pl
import pytest

from shelfwise import Workspace
from shelfwise.core.durations import DAY
from shelfwise.core.errors import InputError
from shelfwise.simulation.crowd import ENGAGEMENT, SATISFACTION, Crowd
from shelfwise.simulation.draws import Draws
from shelfwise.simulation.generating import purchases
from shelfwise.simulation.invented import Blueprint, invented_world
from shelfwise.simulation.likeness import world_around
from shelfwise.simulation.reactions import ENGAGING, react
from shelfwise.simulation.storefront import SLOT_SCHEMA
from tests.worlds import catalog, ledger_of, log

WORLD = invented_world(Blueprint(users=3000, items=1000))
EVERYONE = np.arange(3000)


class Window:
    """Shows everyone the same items, four to a row."""

    def __init__(self, items):
        self.ids, self.told = WORLD.goods.ids.gather(items), []

    def pages(self, visits):
        slots = [
            (visit, f"request {seed}", item, *divmod(place, 4), 1.0)
            for visit, seed in enumerate(visits.seeds)
            for place, item in enumerate(self.ids)
        ]
        return pl.DataFrame(slots, SLOT_SCHEMA, orient="row")

    def record(self, events):
        self.told.append(events)


def spend(window, days):
    crowd = Crowd(WORLD, Draws(1), EVERYONE, 0)
    for day in range(days):
        crowd.spend_day(window, day)
    return {name: own.value for name, own in crowd.measured().simulated.items()}


def test_a_draw_depends_on_each_key_and_not_on_the_order():
    draws, users = Draws(1), np.arange(5000)
    usual = draws.uniform("click", users, 2, 7)
    assert (draws.uniform("click", users[::-1], 2, 7)[::-1] == usual).all()
    others = [
        draws.uniform("save", users, 2, 7),
        draws.uniform("click", users, 7, 2),
        draws.uniform("click", users + 1, 2, 7),
        Draws(2).uniform("click", users, 2, 7),
    ]
    assert np.abs(np.corrcoef([usual, *others])[0, 1:]).max() < 0.05


def test_a_better_slot_never_loses_a_click():
    items = EVERYONE % 1000
    low, high = (react(WORLD, Draws(1), 0, EVERYONE, items, np.full(3000, look)) for look in (0.3, 0.9))
    assert (low.happened["click"] <= high.happened["click"]).all()
    assert 0 < 2 * low.happened["click"].sum() < high.happened["click"].sum()


def test_bait_wins_clicks_and_loses_satisfaction_and_visits():
    bait, honest = (
        spend(Window(np.flatnonzero(WORLD.goods.is_bait == own)[:12]), 6) for own in (True, False)
    )
    assert bait["click rate"] > 1.5 * honest["click rate"]
    assert bait[SATISFACTION] < honest[SATISFACTION] / 2
    assert bait["visits per user"] < 0.95 * honest["visits per user"]


def test_events_follow_the_true_chances_and_the_funnel():
    figures, events = spend(window := Window(np.arange(12)), 3), pl.concat(window.told)
    engaging = events["type"].is_in(ENGAGING).sum() / events["request_id"].n_unique()
    assert engaging == pytest.approx(figures[ENGAGEMENT], rel=0.1)
    seen = events.filter(type="impression")
    assert seen.filter(row=2, position=1).height / seen.filter(row=0, position=0).height == pytest.approx(
        0.75**2 * 0.8, abs=0.03
    )
    slots = events.group_by("request_id", "item_id").agg("type")["type"]
    assert {tuple(own[:2]) for own in slots.to_list()} == {("impression",), ("impression", "click")}
    assert (window.told[2]["timestamp"].cast(pl.Int64) // DAY).unique().to_list() == [2]
    assert events["timestamp"].dt.hour().n_unique() >= 23


def test_a_real_users_taste_leans_to_their_history(make):
    rows = [
        (f"{kind}{n}", f"{kind}-{(n + m) % 20}", m) for kind in "ab" for n in range(100) for m in range(4)
    ]
    items = catalog([(f"{kind}-{n}", kind) for kind in "abcdef" for n in range(20)], "category")
    world = world_around(ledger_of(make(log(rows), items)), 0, 0)
    users, items = np.divmod(np.arange(200 * 40), 40)
    is_own = world.people.ids.gather(users).str.head(1) == world.goods.ids.gather(items).str.head(1)
    felt = world.opinions(users, items).satisfaction
    assert felt[is_own.to_numpy()].mean() > felt[~is_own.to_numpy()].mean() + 0.1


def test_a_generated_log_has_its_size_in_parts_and_is_skewed():
    parts = list(purchases(WORLD, 50_001, 30, part=20_000))
    events = pl.concat(parts)
    assert [part.height for part in parts] == [20_000, 20_000, 10_001]
    assert events["timestamp"].is_sorted()
    assert events["timestamp"].dt.date().n_unique() == 30
    by_item, by_user = (events[name].value_counts(sort=True)["count"] for name in ("item_id", "user_id"))
    assert by_item.head(100).sum() > events.height / 2
    assert by_user[0] > 30 * by_user.median()
    assert 3 < events.height / events["order_id"].n_unique() < 5
    assert events.n_unique(["order_id", "item_id"]) == events.height
    assert events.n_unique(["user_id", "item_id"]) < 0.9 * events.height


def test_generating_is_repeatable_and_overwrites_nothing(tmp_path):
    first = Workspace.generate(tmp_path / "a", events=900, users=1, items=10)
    Workspace.generate(tmp_path / "b", events=900, users=1, items=10, files_only=True)
    assert first.status().events == 900
    assert pl.read_parquet(tmp_path / "a/generated/events").equals(
        pl.read_parquet(tmp_path / "b/generated/events")
    )
    with pytest.raises(InputError, match="holds data already"):
        Workspace.generate(tmp_path / "a")
