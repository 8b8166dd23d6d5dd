"""Made-up logs with planted answers, and ways into the engine below the Python API."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.requests import Requests
from shelfwise.engine.config import Config
from shelfwise.engine.engine import Engine
from shelfwise.ranking.model import rules_model
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.plan import LearningConfig, fit_plan
from shelfwise.snapshot.snapshot import shop_of, snapshot_of
from shelfwise.store.store import Store

FEW_TREES = "[training]\ntrees = 25\n"  # for a test that fits many times, and is about something else
SMALL_GENERATOR = FEW_TREES + "pages = 1200"
START = datetime(2024, 1, 1)
AISLES = ["Bakery", "Dairy", "Drinks", "Frozen", "Fruit", "Meat", "Pets", "Snacks", "Soap", "Tins"]


class World(NamedTuple):
    events: pl.DataFrame
    items: pl.DataFrame
    users: pl.DataFrame


def day(number):
    return START + timedelta(days=float(number))


def log(rows, *extra):
    """Events from (user, item, day, *extra)."""
    rows = [(user, item, day(when), *rest) for user, item, when, *rest in rows]
    return pl.DataFrame(
        rows, ["user_id", "item_id", "timestamp", *extra], orient="row", infer_schema_length=None
    )


def catalog(rows, *columns):
    return pl.DataFrame(rows, ["item_id", *columns], orient="row", infer_schema_length=None)


def grocer(seed=0, users=300, weeks=14, per_aisle=40):
    """Each shopper has three aisles, and staples that they buy on most trips. The last items arrive late."""
    random, count = np.random.default_rng(seed), len(AISLES) * per_aisle
    aisle, appeal = np.arange(count) % len(AISLES), random.lognormal(0, 1, count)
    arrives = np.where(np.arange(count) >= count - 20, 7 * weeks - 12, 0)
    rows = []
    for user in range(users):
        taste = appeal * np.where(np.isin(aisle, random.choice(len(AISLES), 3, replace=False)), 12, 1)
        staples = random.choice(count - 20, 6, replace=False)
        for when in np.sort(random.uniform(0, 7 * weeks, random.poisson(weeks))):
            chances = taste * (arrives <= when)
            basket = {*staples[random.random(6) < 0.6], *random.choice(count, 3, p=chances / chances.sum())}
            rows += [(f"u{user}", f"i{item}", when, 1.0 + item % 7) for item in basket]
    items = [
        (f"i{n}", f"{AISLES[aisle[n]]} no. {n}", AISLES[aisle[n]], f"brand {n % 13}") for n in range(count)
    ]
    people = pl.DataFrame(
        {"user_id": [f"u{n}" for n in range(users)], "age": ["young", "old"] * (users // 2)}
    )
    return World(log(rows, "price"), catalog(items, "title", "category", "brand"), people)


def campers():
    """Bakers outnumber campers, so a bestseller list never finds the novice's missing lamp."""
    rows = [(f"camper{n}", item, n) for n in range(10) for item in ("tent", "stove", "lamp")]
    rows += [(f"baker{n}", item, n / 3) for n in range(30) for item in ("flour", "whisk", "tin")]
    return [*rows, ("novice", "tent", 10), ("novice", "stove", 10)]


def ledger_of(workspace):
    return Ledger.read(Store.open(workspace.folder / "store"))


def plan_of(workspace):
    return fit_plan(ledger_of(workspace), LearningConfig())


def engine_of(workspace, plan=None, before=None):
    plan = plan or plan_of(workspace)
    snapshot = snapshot_of(shop_of(ledger_of(workspace), plan), before)
    return Engine(snapshot, rules_model(Config().rules, plan), Occasion(before or 0))


def requests_for(engine, *user_ids):
    known = engine.snapshot.audience.labels["user_id"].to_list()
    return Requests.of(np.array([known.index(user) if user in known else -1 for user in user_ids], np.int32))


def item_ids(engine, items):
    return engine.snapshot.catalog.labels["item_id"].gather(items).to_list()


def configure(workspace, text):
    (workspace.folder / "shelfwise.toml").write_text(text)


def shown(frame):
    return frame["item_id"].to_list()
