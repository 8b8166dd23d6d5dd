"""A made-up feed with planted click rates, shown at random, so that every true value is known."""

import numpy as np
import polars as pl

from tests.worlds import START

ITEMS, USERS, SLOTS = 40, 400, 4
LOOKED_AT = np.array([1, 0.7, 0.5, 0.3])
BAIT = np.arange(ITEMS) < 6


def click_chances(users, items):
    """In the first slot. Even users like even items, and everyone clicks on bait."""
    return np.where(BAIT[items], 0.6, np.where(users % 2 == items % 2, 0.4, 0.08))


def feed(screens=8000, seed=0, favoured=None):
    """A wide log. The `favoured` item is like any other, but has the first slot whenever it is shown."""
    random = np.random.default_rng(seed)
    items = random.random((screens, ITEMS)).argsort()[:, :SLOTS]
    items = np.take_along_axis(items, np.argsort(items != favoured, kind="stable"), 1).ravel()
    screen, position = np.divmod(np.arange(len(items)), SLOTS)
    users = random.integers(USERS, size=screens)[screen]
    click = random.random(len(items)) < LOOKED_AT[position] * click_chances(users, items)
    return pl.DataFrame(
        {
            "user_id": users,
            "item_id": items,
            "timestamp": np.datetime64(START, "us") + screen * np.timedelta64(3, "m"),
            "position": position,
            "propensity": 1 / ITEMS,
            "click": click,
            "is_hate": click & (random.random(len(items)) < np.where(BAIT[items], 0.8, 0.02)),
            "play_time": click * np.where(items % 4 < 2, 100, 10),
            "device": random.choice(["phone", "desk"], screens)[screen],
        }
    )


def feed_items():
    return pl.DataFrame({"item_id": np.arange(ITEMS), "category": ["even", "odd"] * (ITEMS // 2)})


FEED_CONFIG = '[learning]\ntarget = "click"\nrepeats = true\nhorizon = "2d"\n'
