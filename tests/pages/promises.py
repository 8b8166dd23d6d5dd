"""What each row and reason promises, checked from the raw files with none of the engine's code."""

import re
from collections import Counter, defaultdict
from datetime import timedelta

import polars as pl


def check_pages(pages, world, rows=6, cols=8, shortest=3, by_score=True):
    events, last = world.events, world.events["timestamp"].max()
    times = Counter(
        events.select("user_id", "item_id", pl.col("timestamp").dt.date()).unique().drop("timestamp").rows()
    )
    baskets, buyers = defaultdict(set), defaultdict(set)
    for user, item, when in events.select("user_id", "item_id", "timestamp").rows():
        baskets[item].add((user, when.date()))
        buyers[item].add(user)
    first_sold = dict(events.group_by("item_id").agg(pl.min("timestamp")).rows())
    week = Counter(events.filter(pl.col("timestamp") > last - timedelta(days=7))["item_id"])
    middling = sorted(week.values())[len(week) // 2]
    about = {item["item_id"]: item for item in world.items.to_dicts()}
    titled = {item["title"]: name for name, item in about.items()}

    def reason_holds(user, item, reason):
        own = {other for other in about if times[user, other]}
        claims = {
            r"You bought this before": lambda: times[user, item] == 1,
            r"You bought this (\d+) times": lambda count: times[user, item] == int(count),
            r"People bought this together with (.+)": lambda x: (
                titled[x] in own and baskets[item] & baskets[titled[x]]
            ),
            r"Popular with people interested in (.+)": lambda x: (
                titled[x] in own and buyers[item] & buyers[titled[x]]
            ),
            r"Similar to (.+)": lambda x: titled[x] in own,
            r"Popular in (.+)": lambda name: about[item]["category"] == name and buyers[item],
            r"Popular right now": lambda: week[item] >= middling,
            r"Just arrived": lambda: last - first_sold[item] < timedelta(days=30),
            r"Like other things you chose": lambda: own,
            r"Others bought this": lambda: buyers[item],
            r"From our (.+) range": lambda name: about[item]["category"] == name,
            r"From the catalog": lambda: item in about,
        }
        return any(
            claim(*match.groups()) for text, claim in claims.items() if (match := re.fullmatch(text, reason))
        )

    for (user,), page in pages.group_by("user_id"):
        assert page["item_id"].is_unique().all()
        titles = page.select("row", "row_kind", "row_key").unique(maintain_order=True)
        assert titles["row"].to_list() == list(range(min(titles.height, rows)))
        assert titles.drop("row").is_unique().all()
        for _, row in page.group_by("row"):
            assert row["position"].to_list() == list(range(row.height))
            assert min(shortest, cols) <= row.height <= cols
            assert row["score"].is_sorted(descending=True) or not by_score
        for item, kind, key, reason in page.select("item_id", "row_kind", "row_key", "reason").rows():
            assert {
                "top_picks": key == "",
                "buy_again": key == "" and times[user, item] > 0,
                "new_for_you": key == "" and not times[user, item],
                "category": key == about[item].get("category"),
                "because_you": times[user, key] > 0 and not times[user, item],
                "trending": key == "" and week[item] >= middling,
                "new_arrivals": key == "" and last - first_sold.get(item, last) < timedelta(days=30),
            }[kind], (user, item, kind, key)
            assert reason_holds(user, item, reason), (user, item, reason)
