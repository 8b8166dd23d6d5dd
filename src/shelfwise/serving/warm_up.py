"""Calls that touch every kernel, so that no user's request waits for one to load or compile."""

from contextlib import suppress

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
from shelfwise.store.entries import Entry, LiveEvent


def warm_up(view: View) -> None:
    moment, name = now(), "warm-up"
    made_up = [{"item_id": f"{name} {n}", "category": [name], "title": name} for n in range(4)]
    view = view.changed([(0, Entry(moment, items=made_up))])
    item = f"{name} 0"
    liked = LiveEvent(None, name, name, item, "thumbs_up", DAY)
    messages: list[tuple[str, asks.Message]] = [
        ("page", asks.PageRequest(exclude=[item], location=(0, 0))),
        ("recommendations", asks.ListRequest()),
        ("similar", asks.SimilarRequest(item_ids=[item])),
        ("rerank", asks.RerankRequest(item_ids=[item])),
        ("nearby", asks.NearbyRequest(location=(0, 0))),
        ("onboarding", asks.OnboardingRequest()),
    ]
    for model in view.loaded.model, view.rules:
        for route, asked in messages:
            call = Call(view, asked, Person(0, name, name, (name,), (liked,)), "home", moment, 1)
            call.model, call.composer = model, Guarded(view.setup.config.pages.compose, None)
            with suppress(InputError):  # There may be no offers.
                KINDS[route].answer(call)
    for compose in GENERATIVE * bool(view.loaded.model.additions.generator):
        view.loaded.engine(moment).pages(Requests.one(None), PageConfig(compose=compose))
    view.loaded.engine(moment, rules=BusinessConfig(caps={"category": 1})).lists(Requests.one(None), 1)
