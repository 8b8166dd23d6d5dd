import pytest

from shelfwise.api.requests import LARGEST_BATCH, LARGEST_BODY
from shelfwise.core.durations import HOUR, now
from shelfwise.server.routes import ROUTES
from tests.live import event
from tests.worlds import campers, log


@pytest.fixture
def shop(make, serve):
    return serve(make(log(campers())))


def status(live, secret, path, method="POST", **body):
    return live.http.request(
        method, path, headers={"Authorization": f"Bearer {secret}"}, json=body
    ).status_code


def test_every_route_but_the_probes_needs_a_key_and_each_role_stops_where_it_should(shop):
    token, app = shop.post("users/token", user_id="ann")["token"], shop.workspace.create_key("app")

    def refused(secret, code):
        return {
            own.path.removeprefix("/v1/")
            for own in ROUTES
            if status(shop, secret, own.path, own.method) == code
        }

    assert len(refused("x", 401)) == len(refused(shop.key[:-1], 401)) == len(ROUTES) - 2
    admin = {"items", "offers", "releases/rollback"}
    assert refused(app, 403) == admin
    users = {f"users/{verb}" for verb in ("token", "merge", "export", "erase")}
    assert refused(token, 403) == {*admin, "/metrics", "/openapi.json", *users}


def test_a_token_acts_for_its_own_person_only(shop):
    ann, guest = (
        shop.post("users/token", **who)["token"] for who in ({"user_id": "novice"}, {"session_id": "s"})
    )
    page = shop.http.post("/v1/page", json={}, headers={"Authorization": f"Bearer {ann}"}).json()
    assert page["rows"] == shop.post("page", user_id="novice")["rows"]
    assert status(shop, guest, "/v1/page", fields=["title"]) == 200
    refusals = [
        status(shop, ann, "/v1/page", user_id="baker1"),
        status(shop, ann, "/v1/similar", user_id="baker1", item_ids=["tin"]),
        status(shop, ann, "/v1/users/profile", user_id="baker1"),
        status(shop, ann, "/v1/page", explain=True),
        status(shop, ann, "/v1/page", fields=["margin"]),
        status(shop, ann, "/v1/page", filters=["Margin>1"]),
        status(shop, ann, "/v1/users/profile", avoid=["margin>1"]),
        status(shop, guest, "/v1/page", session_id="t"),
        status(shop, guest, "/v1/page", user_id="novice"),
        status(shop, guest, "/v1/users/profile"),
    ]
    assert set(refusals) == {403}
    events = [{"item_id": "tin", "event_id": "1"}, event("baker1", "tin")]
    events += [
        event("novice", "tin", **lie) for lie in ({"order_id": "1001"}, {"price": 1e9}, {"quantity": 1e9})
    ]
    receipt = shop.http.post(
        "/v1/events", json={"events": events}, headers={"Authorization": f"Bearer {ann}"}
    ).json()
    assert (receipt["accepted"], receipt["rejected"][0]["index"]) == (1, 1)
    assert shop.send(event("baker1", "tin", event_id="1"))["accepted"] == 1
    assert shop.post("users/export", user_id="novice")["events"][-1]["item_id"] == "tin"


def test_a_token_ends_with_its_time_or_its_key_and_cannot_be_altered(shop, monkeypatch):
    ann, bob = (shop.post("users/token", user_id=user)["token"] for user in ("ann", "bob"))
    assert status(shop, ann, "/v1/page") == 200
    assert status(shop, f"{bob.partition('.')[0]}.{ann.partition('.')[2]}", "/v1/page") == 401
    with monkeypatch.context() as patch:
        patch.setattr("shelfwise.server.app.now", lambda: now() + HOUR)
        assert status(shop, ann, "/v1/page") == 401
    shop.workspace.revoke_key(shop.workspace.keys()["id"].item())
    assert status(shop, ann, "/v1/page") == status(shop, shop.key, "/v1/page", user_id="ann") == 401


def test_a_token_cannot_flood_the_journal(shop, monkeypatch):
    monkeypatch.setattr("shelfwise.serving.service.MINUTE", 10**18)
    token = shop.post("users/token", user_id="ann")["token"]
    statuses = [status(shop, token, "/v1/events", events=[{"item_id": "tin"}] * 4000) for _ in range(3)]
    assert statuses == [200, 200, 429]


def test_no_key_is_stored(shop):
    shop.await_log(shop.post("page", user_id="ann"))
    files = [path for path in shop.workspace.folder.rglob("*") if path.is_file()]
    assert [path for path in files if shop.key.encode() in path.read_bytes()] == []


PROBLEMS = [
    ("page", b"{", 400, "truncated"),
    ("page", b"\xff", 400, "JSON"),
    ("page", b'{"user_id": "\xff"}', 400, "UTF-8"),
    ("page", {"userId": "ann"}, 400, "unknown field `userId`"),
    ("page", {"user_id": "ann", "rows": 1000}, 400, "<= 20 - at `rows`"),
    ("page", {}, 422, "`user_id` or `session_id`"),
    ("page", {"user_id": " "}, 422, "blank"),
    ("page", {"user_id": "ann", "compose": "best"}, 422, "Choose from rule, expected"),
    ("page", {"user_id": "ann", "filters": ["colour=red"]}, 422, "no column 'colour'"),
    ("page", {"user_id": "ann", "fields": ["_product"]}, 422, "no column"),
    ("page", {"user_id": "ann", "cursor": "abc"}, 422, "cursor"),
    ("page", {"user_id": "ann", "placement": "attic"}, 404, "Choose from home"),
    ("page", {"user_id": "ann", "context": {"country": ["DE"]}}, 422, "may be a list"),
    ("similar", {"item_ids": ["kite"]}, 404, "no item 'kite'"),
    ("nearby", {"item_id": "tin", "location": [1, 2]}, 422, "no offers"),
    ("events", {"events": [{}] * (LARGEST_BATCH + 1)}, 400, "<= 5000"),
    ("events", b'{"events": [' + b"[" * 100_000, 400, "nested"),
    ("events", b" " * (LARGEST_BODY + 1), 413, "4 MiB"),
    ("nothing", {}, 404, "Not Found"),
    ("items", {}, 405, "Not Allowed"),
]


def test_bad_requests_get_problem_details_that_name_the_cause(shop):
    for route, body, code, cause in PROBLEMS:
        response = shop.http.post(f"/v1/{route}", **{"content" if isinstance(body, bytes) else "json": body})
        assert (response.status_code, response.headers["Content-Type"]) == (
            code,
            "application/problem+json",
        ), cause
        assert (response.json()["status"], cause in response.json()["detail"]) == (code, True), response.text


def test_cors_is_off_until_an_origin_is_configured(shop, make, serve):
    def allowed(live, origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        preflight = live.http.options("/v1/page", headers=asking)
        answer = live.http.post("/v1/page", json={"user_id": "ann"}, headers={"Origin": origin})
        return [
            own.is_success and own.headers.get("Access-Control-Allow-Origin") == origin
            for own in (preflight, answer)
        ]

    opened = serve(make(log(campers())), serving='cors_origins = ["https://shop.example"]')
    assert allowed(opened, "https://shop.example") == [True, True]
    assert allowed(opened, "https://other.example") == allowed(shop, "https://shop.example") == [False, False]
