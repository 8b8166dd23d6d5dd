"""What each route takes. A field that is not here is an error, so a typo can't pass for a default."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

LARGEST_BODY = 4 * 2**20
LARGEST_BATCH = 5_000
LONGEST_LIST = 500
LONGEST_CURSOR = 2**20

Id = Annotated[str, Meta(min_length=1, max_length=256)]
Name = Annotated[str, Meta(min_length=1, max_length=64)]
Names = Annotated[list[Name], Meta(max_length=50)]
Conditions = Annotated[
    list[Annotated[str, Meta(min_length=3, max_length=2000)]],
    Meta(max_length=20, description="Such as `brand=Acme|Zest` or `price<=20`."),
]
Top = Annotated[int, Meta(ge=1, le=LONGEST_LIST)]
Cursor = Annotated[str, Meta(max_length=LONGEST_CURSOR, description="The `next` of the answer before.")]
Latitude = Annotated[float, Meta(ge=-90, le=90)]
Longitude = Annotated[float, Meta(ge=-180, le=180)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
Slot = Annotated[int, Meta(ge=0, le=1_000_000)]
ContextValue = Annotated[str, Meta(max_length=256)] | int | float | bool | None
# Each entry is checked on its own, so that a bad one is rejected and the rest are kept.
Batch = Annotated[list[Any], Meta(max_length=LARGEST_BATCH)]


class Message(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True, gc=False):
    pass


class Location(Message):
    latitude: Latitude
    longitude: Longitude


class Personal(Message, kw_only=True):
    user_id: Id | None = None
    session_id: Id | None = None


class Placed(Personal, kw_only=True):
    placement: Name | None = None
    context: Annotated[
        dict[Name, ContextValue | Annotated[list[Id], Meta(max_length=100)]], Meta(max_length=50)
    ] = {}


class Asking(Placed, kw_only=True):
    exclude: Annotated[list[Id], Meta(max_length=2000)] = []
    filters: Conditions = []
    location: Location | tuple[Latitude, Longitude] | None = None
    fields: Names | None = None
    explain: bool = False


class PageRequest(Asking, kw_only=True):
    """A whole page for a user or a session."""

    rows: Annotated[int, Meta(ge=1, le=20)] | None = None
    cols: Annotated[int, Meta(ge=1, le=50)] | None = None
    compose: Name | None = None
    row_kinds: Names | None = None
    cursor: Cursor | None = None


class ListRequest(Asking, kw_only=True):
    """One ranked list for a user or a session."""

    top: Top | None = None
    cursor: Cursor | None = None


class SimilarRequest(ListRequest, kw_only=True):
    """Substitutes for some items (`alike`), or complements to them (`together`)."""

    item_ids: Annotated[list[Id], Meta(min_length=1, max_length=100)]
    kind: Literal["alike", "together"] = "alike"


class RerankRequest(Asking, kw_only=True):
    """Your own items, in the order that a user or a session would like them."""

    item_ids: Annotated[list[Id], Meta(min_length=1, max_length=1000)]


class NearbyRequest(Placed, kw_only=True):
    """Venues for an item, or for what a user would like. `filters` and `prefer` are about the offers."""

    location: Location | tuple[Latitude, Longitude]
    item_id: Id | None = None
    radius: Annotated[float, Meta(gt=0, le=20_100)] | None = None
    order: Literal["balanced", "nearest", "cheapest"] = "balanced"
    filters: Conditions = []
    prefer: Conditions = []
    item_filters: Conditions = []
    top: Top | None = None


class OnboardingRequest(Personal, kw_only=True):
    """Varied, popular items for a new user to pick from, and the questionnaire."""

    top: Annotated[int, Meta(ge=1, le=100)] = 24
    placement: Name | None = None
    fields: Names | None = None


class Event(Message, kw_only=True):
    """`event_id` is the key by which a retry is known. `timestamp` defaults to the event's arrival."""

    item_id: Id
    event_id: Id | None = None
    user_id: Id | None = None
    session_id: Id | None = None
    type: Name = "view"
    timestamp: datetime | None = None
    request_id: Id | None = None
    row: Slot | None = None
    position: Slot | None = None
    value: Amount | None = None
    seconds: Amount | None = None
    quantity: Annotated[float, Meta(gt=0, le=1e12)] | None = None
    price: Amount | None = None
    order_id: Id | None = None
    venue_id: Id | None = None
    context: Annotated[dict[Name, ContextValue], Meta(max_length=20)] | None = None


class EventsRequest(Message):
    """What people did. The answer comes once it is on disk."""

    events: Batch


class ItemsRequest(Message):
    """New items, or the changed fields of known ones. Each has an `item_id`, and null clears a field."""

    items: Batch


class OffersRequest(Message):
    """New offers, or the changed fields of known ones. Each has an `item_id` and a `venue_id`."""

    offers: Batch


class ProfileRequest(Message, kw_only=True):
    """Add to a user's profile. With nothing to add, only read it."""

    user_id: Id | None = None
    answers: Annotated[dict[Name, Name | Names], Meta(max_length=100)] = {}
    picks: Annotated[list[Id], Meta(max_length=100)] = []
    avoid: Conditions = []
    reset: bool = False


class TokenRequest(Personal, kw_only=True):
    """A short-lived token with which a browser or a phone can act for one user or session."""

    seconds: Annotated[int, Meta(ge=1, le=86_400)] = 900


class MergeRequest(Message):
    """Make a session's events, earlier and later, the user's."""

    session_id: Id
    user_id: Id


class UserRequest(Message):
    user_id: Id


class RollbackRequest(Message):
    """End a canary, or else go back to the previous release."""

    model: Name | None = None  # `rules` to go straight there, or else the model that must be the one to go
    reason: Annotated[str, Meta(max_length=1000)] = ""


class AnswerRequest(Message):
    """The answer to a page's survey prompt. The same one may be sent again, with its reason or text."""

    prompt_id: Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]
    answer: Name | int
    reason: Name | None = None
    text: Annotated[str, Meta(max_length=2000, pattern=r"^[^\x00]*$")] | None = None
