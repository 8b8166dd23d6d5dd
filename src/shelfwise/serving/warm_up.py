"""Calls that touch every kernel, so that no user's request waits for one to load or compile."""

from contextlib import suppress

import numpy as np

from shelfwise.api import requests as asks
from shelfwise.candidates.business import BusinessConfig
from shelfwise.candidates.requests import Requests
from shelfwise.core.durations import DAY, now
from shelfwise.core.errors import InputError
from shelfwise.pages.composers import GENERATIVE
from shelfwise.pages.layout import PageConfig
from shelfwise.serving.answers import KINDS
from shelfwise.serving.calls import Call
from shelfwise.serving.composing import Guarded
from shelfwise.serving.tail import Person
from shelfwise.serving.view import View
from shelfwise.snapshot.item_stats import item_stats
from shelfwise.store.entries import Entry, LiveEvent

FEWEST_OFFERED = 1000  # or items are made up, so that rows fill. In a large catalog that would take long.


def warm_up(view: View) -> None:
    moment, name = now(), "warm-up"
    snapshot, offered = view.loaded.snapshot, view.loaded.engine(moment).stock.popular
    items = snapshot.catalog.labels["item_id"].gather(offered[:1]).to_list()
    if len(offered) < FEWEST_OFFERED:
        made_up = [{"item_id": f"{name} {n}", "category": [name], "title": name} for n in range(4)]
        view = view.changed([(0, Entry(moment, items=made_up))])
        items.append(f"{name} 0")
    else:  # Adding an item needs its kernels.
        item_stats(snapshot.sales[:1], snapshot.catalog.kin[:1], np.zeros(1, np.float32))
    liked = tuple(LiveEvent(None, name, name, item, "thumbs_up", DAY) for item in items)
    messages: list[tuple[str, asks.Message]] = [
        ("page", asks.PageRequest(exclude=items, location=(0, 0))),
        ("recommendations", asks.ListRequest()),
        ("similar", asks.SimilarRequest(item_ids=items)),
        ("rerank", asks.RerankRequest(item_ids=items)),
        ("nearby", asks.NearbyRequest(location=(0, 0))),
        ("onboarding", asks.OnboardingRequest()),
    ]
    for model in view.loaded.model, view.rules:
        for route, asked in messages:
            call = Call(view, asked, Person(0, name, name, (name,), liked), "home", moment, 1)
            call.model, call.composer = model, Guarded(view.setup.config.pages.compose, None)
            with suppress(InputError):  # There may be no offers.
                KINDS[route].answer(call)
    for compose in GENERATIVE * bool(view.loaded.model.additions.generator):
        view.loaded.engine(moment).pages(Requests.one(None), PageConfig(compose=compose))
    view.loaded.engine(moment, rules=BusinessConfig(caps={"category": 1})).lists(Requests.one(None), 1)
