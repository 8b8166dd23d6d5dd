"""The OpenAPI document, made from the same types that check the requests."""

from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import msgspec

from shelfwise.api.requests import Event
from shelfwise.api.responses import Problem

if TYPE_CHECKING:
    from shelfwise.server.routes import Route

REFERENCE = "#/components/schemas/{name}"
REFUSALS = (400, 401, 403, 404, 409, 413, 422, 429, 503)
WHO = {
    "anyone": "Needs no key.",
    "token": "Needs a key or a token.",
    "app": "Needs a key.",
    "admin": "Needs an admin key.",
}


def document(routes: Sequence["Route"]) -> dict[str, Any]:
    types = [Problem, Event, *(kind for route in routes for kind in (route.request, route.response) if kind)]
    listed, components = msgspec.json.schema_components(types, ref_template=REFERENCE)
    schemas = dict(zip(types, listed, strict=True))
    rejected = {"description": "Anything else is rejected on its own, and the rest of the batch is kept."}
    components["EventsRequest"]["properties"]["events"]["items"] = {"anyOf": [schemas[Event], rejected]}
    return {
        "openapi": "3.1.0",
        "info": {"title": "shelfwise", "version": version("shelfwise")},
        "paths": {
            route.path: {route.method.lower(): _operation(route, schemas, components)} for route in routes
        },
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: "Route", schemas: dict[Any, Any], components: dict[str, Any]) -> dict[str, Any]:
    content = (
        {"text/plain": {}}
        if route.response is bytes
        else {"application/json": {"schema": schemas[route.response]}}
    )
    problem = {"application/problem+json": {"schema": schemas[Problem]}}
    statuses = REFUSALS if route.request else () if route.level == "anyone" else (401, 403)
    operation: dict[str, Any] = {
        "operationId": route.path.removeprefix("/v1").strip("/").replace("/", "_").removesuffix(".json"),
        "summary": route.summary or route.request.__doc__,
        "description": WHO[route.level],
        "security": [] if route.level == "anyone" else [{"key": []}],
        "responses": {"200": {"description": "OK", "content": content}}
        | {
            str(status): {"description": HTTPStatus(status).phrase, "content": problem} for status in statuses
        },
    }
    if route.request and route.method == "GET":
        fields = components[route.request.__name__]["properties"]
        operation["parameters"] = [
            {"name": name, "in": "query", "schema": own} for name, own in fields.items()
        ]
    elif route.request:
        operation["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": schemas[route.request]}},
        }
    return operation
