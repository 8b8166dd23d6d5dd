"""What each route answers."""

from typing import Any

from msgspec import Struct


class Item(Struct, omit_defaults=True, gc=False):
    item_id: str
    score: float
    match: int
    reason: str
    fields: dict[str, Any] | None = None  # of the catalog, where asked for
    sources: list[str] | None = None  # this and the next only with `explain`
    parts: dict[str, float] | None = None


class Row(Struct):
    kind: str
    key: str
    title: str
    items: list[Item]


class Answer(Struct, kw_only=True):
    request_id: str
    model: str
    fallback: str | None
    explanation: list[str] | None


class Prompt(Struct):
    prompt_id: str
    question: str
    text: str
    display: str
    item_id: str
    position: int  # how many slots come before it
    answers: list[str]
    reasons: dict[str, list[str]]  # the follow-ups, by answer
    free_text: bool


class Page(Answer, kw_only=True):
    compose: str
    next: str | None
    survey: Prompt | None
    rows: list[Row]


class ItemList(Answer, kw_only=True):
    next: str | None
    items: list[Item]


class Venue(Struct):
    venue_id: str
    venue_name: str | None
    item_id: str
    distance_km: float
    price: float | None
    availability: str | None
    score: float
    choice: str
    reason: str


class Venues(Answer, kw_only=True):
    venues: list[Venue]


class Question(Struct):
    text: str
    multiple: bool
    answers: dict[str, str]


class Onboarding(Answer, kw_only=True):
    picks: list[Item]
    questions: dict[str, Question]


class Rejection(Struct):
    index: int
    reason: str


class Changed(Struct):
    accepted: int
    rejected: list[Rejection]


class Receipt(Changed):
    duplicates: int


class Profile(Struct):
    taste: dict[str, float]
    categories: list[str]
    budget: float | None
    experience: float | None
    exclusions: list[str]
    warnings: list[str]


class Answered(Struct):
    prompt_id: str


class Token(Struct):
    token: str
    expires_at: str


class Merged(Struct):
    session_id: str
    user_id: str


class UserData(Struct):
    user_id: str
    attributes: dict[str, Any] | None
    profile: dict[str, Any] | None
    sessions: list[str]
    events: list[dict[str, Any]]
    requests: list[dict[str, Any]]


class Erased(Struct):
    events: int
    requests: int


class RolledBack(Struct):
    ended: str
    live: str


class Health(Struct):
    status: str
    degraded: list[str]


class Problem(Struct):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
