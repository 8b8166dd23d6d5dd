from collections import Counter

import numpy as np
import pytest

from shelfwise.candidates.business import Policy
from shelfwise.engine.engine import Engine
from shelfwise.pages.layout import PageConfig
from tests.worlds import campers, catalog, engine_of, item_ids, log, requests_for


def exploring(workspace, share, policy=None):
    plain = engine_of(workspace)
    return Engine(
        plain.snapshot, plain.model, plain.occasion._replace(exploration=share, policy=policy or Policy())
    )


def seeded(engine, user, first=0, count=200):
    return requests_for(engine, *[user] * count)._replace(seeds=np.arange(first, first + count) * 7919)


def test_logged_probabilities_are_the_true_ones(make):
    engine = exploring(
        make(log(campers()), catalog([(item,) for item in ("tent", "tin", "lamp", "flour", "kite")])), 0.4
    )
    shown = np.concatenate([engine.lists(seeded(engine, "novice", 200 * n), 2) for n in range(100)])
    firsts, seconds = shown[0::2], shown[1::2]
    # The second slot's probability is conditional on the first, so the chance of a pair is their product.
    pairs = Counter(
        zip(firsts["item"], seconds["item"], firsts["probability"] * seconds["probability"], strict=True)
    )
    assert sum(chance for _, _, chance in pairs) == pytest.approx(1, abs=0.005)
    for (_, _, chance), count in pairs.items():
        assert abs(count - 20_000 * chance) < 4 * np.sqrt(20_000 * chance)


def test_explored_pages_keep_their_promises_and_their_pins(trained):
    engine = exploring(trained, 1.0, Policy(pins=np.array([5], np.int32)))
    requests = seeded(engine, "u1", count=50)
    shown = engine.pages(requests, PageConfig())
    planned = engine.pages(requests._replace(seeds=None), PageConfig())
    assert (shown["item"] != planned["item"]).mean() > 0.5
    assert len(set(zip(shown["request"], shown["item"], strict=True))) == len(shown) == len(planned)
    assert {(item, chance) for item, chance in shown[["item", "probability"]][::48].tolist()} == {(5, 1.0)}
    assert (shown["times"][shown["kind"] == 1] > 0).all()
    by_category = shown[shown["kind"] == 2]
    assert (engine.snapshot.catalog.categories[by_category["item"], 0] == by_category["key"]).all()


def test_new_items_get_their_first_views_and_a_seed_repeats_itself(own_copy):
    own_copy.import_data(items=catalog([(f"new{n}",) for n in range(300)]))

    def new_ones_shown(share):
        engine = exploring(own_copy, share)
        shown = engine.pages(seeded(engine, "u1"), PageConfig(row_kinds=("top_picks", "category")))
        return [item for item in item_ids(engine, shown["item"]) if item.startswith("new")]

    assert new_ones_shown(0) == []
    assert len(set(new_ones_shown(0.1))) > 10
    assert new_ones_shown(0.1) == new_ones_shown(0.1)
