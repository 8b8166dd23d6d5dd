"""Putting a question on a page, and taking its answer. No answer is ever read here."""

import random
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import polars as pl

from shelfwise.api.requests import AnswerRequest, Personal
from shelfwise.api.responses import Page, Prompt
from shelfwise.core.conditions import column_named
from shelfwise.core.durations import now, parse_duration
from shelfwise.core.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from shelfwise.core.files import Watched
from shelfwise.core.questions import SurveyConfig, SurveyQuestion
from shelfwise.folder.surveys import surveys_at
from shelfwise.serving.calls import Call
from shelfwise.store.erasures import digest
from shelfwise.store.manifest import MANIFEST_NAME
from shelfwise.store.store import Store
from shelfwise.store.surveys import Asked, Given, Surveys

LATELY = 1.0  # horizons


def is_drawn(call: Call[Any]) -> bool:
    config = call.view.setup.config.surveys
    is_first_page = call.person.subject is not None and not call.asked.cursor
    return config.enabled and is_first_page and random.Random(call.seed).random() < config.rate


class Surveying:
    """Its methods wait for the database."""

    def __init__(self, workspace: Path, owner_of: Callable[[str | None], str | None]) -> None:
        self._owner_of = owner_of  # a session
        self._store = Watched(workspace / "store" / MANIFEST_NAME, lambda: Store.open(workspace / "store"))
        self._opened: dict[str, Surveys] = {}

    def prompt_for(self, call: Call[Any], page: Page) -> Prompt | None:
        config, lots = call.view.setup.config.surveys, random.Random(call.request_id)
        before = [item.item_id for row in page.rows for item in row.items][: config.position]
        questions, possible = config.all_questions(), []
        for name in config.ask:
            items = _last_opened(call) if questions[name].after_opening else before
            if items and (about := _named(item := lots.choice(items), questions[name], call)):
                possible.append((name, item, about))
        if not possible:
            return None
        name, item, about = lots.choice(possible)
        question, user = questions[name], call.person.user_id or call.asked.user_id
        row: dict[str, Any] = {
            "prompt_id": secrets.token_hex(16),
            "subject": call.person.subject,
            "user_id": user,
            "session_id": call.asked.session_id,
            "item_id": item,
            "question": name,
            "version": question.version,
            "timestamp": call.moment,
            "request_id": call.request_id,
            "probability": config.rate / len(possible),
            "recorded_at": call.moment,
        }
        if not self._surveys().ask(row, _subjects(call), parse_duration(config.cooldown)):
            return None
        return Prompt(
            prompt_id=row["prompt_id"],
            question=name,
            text=question.text.replace("{name}", about),
            display=question.display,
            item_id=item,
            position=len(before),
            answers=list(question.scale),
            reasons={own: list(reasons) for own in question.scale if (reasons := question.reasons_for(own))},
            free_text=config.free_text,
        )

    def withdraw(self, late: Future[Prompt | None], call: Call[Any]) -> None:
        if late.exception() is None and (prompt := late.result()):
            self._surveys().withdraw(prompt.prompt_id, _subjects(call))

    def merge(self, session_id: str, user_id: str) -> None:
        """Someone who was asked as a guest is not asked again for signing in."""
        self._surveys().hand_on_turn(digest("session_id", session_id), digest("user_id", user_id))

    def take(self, sent: AnswerRequest, bearer: Personal | None, config: SurveyConfig) -> None:
        asked = self._surveys().asked(sent.prompt_id) if self._store().manifest.surveys_in else None
        if asked is None or (question := config.all_questions().get(asked.question)) is None:
            raise NotFoundError("There is no such prompt.")
        if bearer and not self._is_for(asked, bearer):
            raise ForbiddenError("The prompt was for someone else.")
        if asked.version != question.version:
            raise ConflictError("The question has changed since it was asked.")
        # The messages quote nothing that was sent, since it may be free text.
        if (answer := str(sent.answer).strip().lower()) not in question.scale:
            raise InputError(f"The answer must be one of {', '.join(question.scale)}.")
        if sent.reason and sent.reason not in (reasons := question.reasons_for(answer)):
            raise InputError(f"The reasons for that answer are: {', '.join(reasons) or 'none'}.")
        if sent.text and not config.free_text:
            raise InputError("Free text is off. See surveys.free_text.")
        given = Given(answer, question.score_of(answer), sent.reason or None, now())
        self._surveys().answer(sent.prompt_id, given, sent.text)

    def close(self) -> None:
        for surveys in self._opened.values():
            surveys.database.close()

    def _is_for(self, asked: Asked, bearer: Personal) -> bool:
        if not bearer.user_id:
            return bearer.session_id == asked.session_id
        return bearer.user_id == (asked.user_id or self._owner_of(asked.session_id))

    def _surveys(self) -> Surveys:
        if (place := self._store().manifest.surveys_in) not in self._opened:
            self._opened[place] = surveys_at(self._store(), place)
        return self._opened[place]


def _subjects(call: Call[Any]) -> set[str]:
    """A page may name a user and their session. Both then wait their turn."""
    session = call.asked.session_id
    return {str(call.person.subject), *([digest("session_id", session)] if session else ())}


def _last_opened(call: Call[Any]) -> list[str]:
    events = call.requests.histories(call.loaded.snapshot).values
    opened = events[((events["grade"] > 0) | (events["interest"] > 0)) & (events["age"] <= LATELY)]
    return [call.loaded.wording.item_ids.item(int(variant)) for variant in opened["variant"][-1:]]


def _named(item_id: str, question: SurveyQuestion, call: Call[Any]) -> str | None:
    """What the question is about, in words. None if the item has no such value."""
    items = call.loaded.items()
    [place] = call.loaded.snapshot.catalog.ids.places([item_id]).tolist()
    if question.about == "item":
        return str(items["title"][place] or item_id)
    value = items[column_named(question.about, items.schema)][place]
    value = value.first() if isinstance(value, pl.Series) else value
    return None if value is None else str(value)
