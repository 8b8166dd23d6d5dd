"""A simulated news site: readers with favourite sections, and articles that fade and then expire."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise import Workspace
from shelfwise.evaluation.bootstrap import mean_intervals

START = datetime(2024, 5, 1)
DAYS, LIFE_HOURS, FADE_HOURS = 12, 48, 8
SECTIONS, ARTICLES_A_DAY, READERS, READS_AN_HOUR = 8, 60, 800, 200
TOP = 12


def at(hours):
    return pl.Series((np.asarray(hours) * 3600e6).astype(np.int64)).cast(pl.Duration("us")) + START


def news(seed=0):
    """The events and the catalog."""
    random = np.random.default_rng(seed)
    published = np.sort(random.uniform(0, 24 * DAYS, ARTICLES_A_DAY * DAYS))
    section, appeal = random.integers(SECTIONS, size=len(published)), random.lognormal(0, 0.8, len(published))
    tastes = random.dirichlet(np.full(SECTIONS, 0.5), READERS)
    reads, unread = [], np.ones((READERS, len(published)), bool)
    for hour in np.sort(random.uniform(2, 24 * DAYS, READS_AN_HOUR * 24 * DAYS)):
        reader, live = random.integers(READERS), slice(*published.searchsorted([hour - LIFE_HOURS, hour]))
        pull = (
            appeal[live]
            * np.exp((published[live] - hour) / FADE_HOURS)
            * tastes[reader, section[live]]
            * unread[reader, live]
        )
        if pull.any():
            article = live.start + pull.cumsum().searchsorted(random.uniform(0, pull.sum()))
            unread[reader, article] = False
            reads.append((f"r{reader}", f"a{article}", hour))
    readers, articles, hours = zip(*reads, strict=True)
    items = {
        "item_id": [f"a{n}" for n in range(len(published))],
        "category": [f"section {n}" for n in section],
        "published_at": at(published),
        "expires_at": at(published + LIFE_HOURS),
    }
    return pl.DataFrame({"user_id": readers, "item_id": articles, "timestamp": at(hours)}), pl.DataFrame(
        items
    )


class Trial(NamedTuple):
    horizon: str
    shelfwise: float
    most_read: float  # in the last hour, less what the reader has read
    lead_low: float
    lead_high: float
    not_live: int  # slots that held an expired or unpublished article


def news_trial(folder):
    """Train once. Every three hours of the last day, import the news and foresee the next hour."""
    events, items = news()
    time = pl.col("timestamp")
    moments = [START + timedelta(days=DAYS - 1, hours=hour) for hour in range(0, 24, 3)]
    workspace = Workspace.create(folder, events.filter(time < moments[0]), items, type="view")
    horizon, scores, not_live = workspace.train().horizon, [], 0
    for moment in moments:
        past = events.filter(time < moment)
        coming = events.filter(time.is_between(moment, moment + timedelta(hours=1)))
        workspace.import_data(past, type="view")
        live = items.filter(pl.col("published_at") <= moment, pl.col("expires_at") > moment)
        lists, pages = (
            answer(coming["user_id"], at=moment) for answer in (workspace.recommend, workspace.pages)
        )
        not_live += sum(shown.join(live, on="item_id", how="anti").height for shown in (lists, pages))
        last_hour = past.filter(time > moment - timedelta(hours=1)).join(live, on="item_id")["item_id"]
        most_read = last_hour.value_counts().sort("count", "item_id", descending=True)["item_id"]
        for (reader,), read in coming.group_by("user_id", maintain_order=True):
            seen = set(past.filter(user_id=reader)["item_id"])
            shown = lists.filter(user_id=reader)["item_id"], [item for item in most_read if item not in seen]
            scores.append((int(reader[1:]), *(ndcg(own, set(read["item_id"])) for own in shown)))
    readers, ours, theirs = map(np.array, zip(*scores, strict=True))
    [low], [high] = mean_intervals((ours - theirs)[:, None], readers)
    return Trial(horizon, ours.mean(), theirs.mean(), low, high, not_live)


def ndcg(shown, wanted):
    weights = 1 / np.log2(np.arange(TOP) + 2)
    return (
        sum(weight for weight, item in zip(weights, shown, strict=False) if item in wanted)
        / weights[: len(wanted)].sum()
    )
