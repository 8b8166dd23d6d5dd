"""One worker's service: what the routes call, and the threads behind it."""

import asyncio
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from shelfwise.api.requests import AnswerRequest, Message, PageRequest, Personal, ProfileRequest
from shelfwise.api.responses import Answer, Changed, Page, Profile, Prompt, Receipt
from shelfwise.core.durations import MINUTE, now
from shelfwise.core.errors import InputError, LimitError, UnavailableError
from shelfwise.core.ids import known_items
from shelfwise.engine.onboarding import Answer as ProfileAnswer
from shelfwise.engine.onboarding import chosen_answers, readable_profile, stated_profile
from shelfwise.ingest.changes import ITEMS, Kind
from shelfwise.ingest.sent_changes import read_changes
from shelfwise.releases.guardrails import ERRORS, FELL_BACK, HARMLESS_FALLBACKS, PEOPLE, SLOW
from shelfwise.serving import metrics
from shelfwise.serving.answers import KINDS, answer
from shelfwise.serving.blocks import Gathering
from shelfwise.serving.calls import FALLBACKS, Call
from shelfwise.serving.faults import report
from shelfwise.serving.follower import Follower
from shelfwise.serving.intake import check_events
from shelfwise.serving.logbook import Logbook
from shelfwise.serving.routing import Routing
from shelfwise.serving.surveying import Surveying, is_drawn
from shelfwise.serving.view import View
from shelfwise.serving.writer import Writer
from shelfwise.store.entries import Entry
from shelfwise.store.records import Record
from shelfwise.store.request_logs import Enrolment
from shelfwise.store.sql import Sql
from shelfwise.store.store import Store

ResultT = TypeVar("ResultT")

POLL_SECONDS = 0.05
FLUSH_SECONDS = 0.2
READ_PATIENCE, WRITE_PATIENCE, CATALOG_PATIENCE = 0.5, 10.0, 1.0  # seconds
PROMPT_PATIENCE = 0.25
MOST_FROM_A_TOKEN = 10_000  # events a minute, for each worker
SMALL_BATCH = 100  # events, which are checked without leaving the event loop


class Service:
    """Its coroutines belong to one event loop. Whatever may wait, or take long, goes to a thread."""

    def __init__(self, workspace: Path, edition_path: Path, model: str | None) -> None:
        store = Store.open(workspace / "store")
        self.workspace, self._sql = workspace, Sql.of(store)
        self._follower = Follower(workspace, edition_path, self._sql.journal)
        self._routing = Routing(workspace, model)
        self._writer = Writer(store.folder, self._sql.journal, self._follower)
        self._logbook = Logbook(store.folder, self._sql.logs)
        self._reading, self._writing = ThreadPoolExecutor(1, "reading"), ThreadPoolExecutor(1, "writing")
        self._working = ThreadPoolExecutor(2, "working")
        self._surveying = Surveying(workspace, lambda own: self._follower.person(None, own)[1].user_id)
        self._asking = ThreadPoolExecutor(2, "asking")
        self._stopping, self._polling = threading.Event(), Future[None]()
        self._chores: list[threading.Thread] = []
        self._token_minute, self._token_events = 0, Counter[tuple[str | None, str | None]]()
        self._pages = Gathering()
        self._seeds = random.Random()

    def start(self) -> None:
        for reason in FALLBACKS:
            metrics.FALLBACKS.labels(reason)
        self._follower.catch_up(time.monotonic())
        self._polling.set_result(None)
        self._keep_up()
        for chore, seconds in (self._keep_up, POLL_SECONDS), (self._logbook.flush, FLUSH_SECONDS):
            self._chores.append(threading.Thread(target=self._repeat, args=(chore, seconds), daemon=True))
            self._chores[-1].start()

    def stop(self) -> None:
        """Finish the writes that were begun, and write the last logs."""
        self._working.shutdown()
        self._writing.shutdown()
        self._stopping.set()
        for chore in self._chores:
            chore.join(WRITE_PATIENCE)
        self._reading.shutdown(wait=False, cancel_futures=True)
        self._asking.shutdown()
        self._surveying.close()
        self._sql.close()

    @property
    def view(self) -> View:
        return self._follower.state.view

    def troubles(self) -> list[str]:
        views = self._follower.state.views
        live = views[self._routing.assign(None, views).release]
        return ["database_down"] * self._follower.is_down + ["model_unavailable"] * live.edition.is_stand_in

    async def answer(self, route: str, asked: Message) -> Answer:
        await self._catch_up()
        who = asked if isinstance(asked, Personal) else Personal()
        views, person = self._follower.person(who.user_id, who.session_id)
        release, arm, is_in_trial = self._routing.assign(person.subject, views)
        view, seed = views[release], self._seeds.getrandbits(63)
        call: Call[Any] = Call(view, asked, person, KINDS[route].placement, now(), seed, arm)
        if self._follower.is_down:
            call.fallbacks.add("database_down")
        count = partial(self._logbook.count_once, subject=person.subject, arm=arm, moment=call.moment)
        if count(PEOPLE) and is_in_trial and person.subject:  # As assigned, whatever becomes of the request.
            self._logbook.enrol(Enrolment(person.subject, arm, call.request_id))
        try:
            response, record = await self._answer(route, call)
        except Exception as error:
            if not isinstance(error, InputError):
                count(ERRORS)
            raise
        self._logbook.add(record, person.subject)
        if call.fallbacks - HARMLESS_FALLBACKS:
            count(FELL_BACK)
        if 1000 * record.seconds > view.setup.releasing.latency_ms:
            count(SLOW)
        metrics.count_answer(record.placement, record.model, call.laps, call.fallbacks)
        if isinstance(response, Page) and is_drawn(call):
            response.survey = await self._prompt_for(call, response)
        return response

    async def add_events(self, sent: Sequence[Any], bearer: Personal | None) -> Receipt:
        moment, options = now(), self.view.setup.importing
        if bearer and self._count_for(bearer, len(sent)) > MOST_FROM_A_TOKEN:
            raise LimitError(
                f"Tokens may send {MOST_FROM_A_TOKEN:,} events a minute for one user or session."
            )
        if len(sent) <= SMALL_BATCH:
            events, rejected = check_events(sent, options, bearer, moment)
        else:
            events, rejected = await self.in_thread(lambda: check_events(sent, options, bearer, moment))
        queued = self._writer.queue(events)
        self._writing.submit(self._writer.flush)
        new = await _durable(queued)
        outcomes = {
            "accepted": len(new),
            "duplicate": len(events) - len(new),
            "rejected": len(rejected),
            "keyless": sum(event.event_id is None for event in new),
        }
        self._logbook.count(moment, {f"events:{name}": count for name, count in outcomes.items()})
        for name, count in outcomes.items():
            metrics.events(name).inc(count)
        return Receipt(len(new), rejected, outcomes["duplicate"])

    async def change(self, kind: Kind, sent: Sequence[Any]) -> Changed:
        view = self.view
        table = view.loaded.items() if kind is ITEMS else view.offers
        rows, rejected = await self.in_thread(
            lambda: read_changes(sent, kind, table, view.loaded.items(), view.setup.importing)
        )
        if rows:
            entry = Entry(now(), items=rows) if kind is ITEMS else Entry(now(), offers=rows)
            number = await _durable(self._writing.submit(self._writer.append, lambda state: entry))
            # So that the caller's next request sees the change, if it comes to this worker.
            deadline = time.monotonic() + CATALOG_PATIENCE
            while time.monotonic() < deadline and any(
                view.catalog_revision < number for view in self._follower.state.views.values()
            ):
                await asyncio.sleep(POLL_SECONDS / 10)
        return Changed(len(rows), rejected)

    async def profile(self, user_id: str, asked: ProfileRequest) -> Profile:
        loaded = self.view.loaded
        answers = [
            *chosen_answers(loaded.config.questionnaire, asked.answers),
            ProfileAnswer(exclude=tuple(asked.avoid)),
        ]
        known_items(asked.picks, loaded.snapshot.catalog.ids)
        stated, warnings = await self.in_thread(lambda: stated_profile(answers, loaded.items()))
        profile = await _durable(self._writing.submit(self._writer.profile, user_id, asked, stated))
        return Profile(**readable_profile(profile), warnings=warnings)

    async def merge(self, session_id: str, user_id: str) -> None:
        await _durable(self._writing.submit(self._writer.merge, session_id, user_id))
        if self.view.setup.config.surveys.enabled:
            await _in_time(self._asking.submit(self._surveying.merge, session_id, user_id), "A cooldown")

    async def take_answer(self, sent: AnswerRequest, bearer: Personal | None) -> None:
        await _durable(
            self._asking.submit(self._surveying.take, sent, bearer, self.view.setup.config.surveys)
        )

    async def in_thread(self, work: Callable[[], ResultT]) -> ResultT:
        return await asyncio.wrap_future(self._working.submit(work))

    async def _answer(self, route: str, call: Call[Any]) -> tuple[Answer, Record]:
        if not (KINDS[route].is_quick and call.is_prepared):
            return await self.in_thread(lambda: answer(route, call))
        if isinstance(call.asked, PageRequest):
            await self._pages.join(call)
        return answer(route, call)

    async def _prompt_for(self, call: Call[Any], page: Page) -> Prompt | None:
        recording = self._asking.submit(self._surveying.prompt_for, call, page)
        prompt = await _in_time(recording, "A survey prompt")
        if prompt is None and not recording.cancel():
            self._asking.submit(self._surveying.withdraw, recording, call)
        return prompt

    def _count_for(self, bearer: Personal, events: int) -> int:
        """How many events this worker has had from the bearer in this minute."""
        minute, who = now() // MINUTE, (bearer.user_id, bearer.session_id)
        if minute != self._token_minute:
            self._token_minute, self._token_events = minute, Counter()
        self._token_events[who] += events
        return self._token_events[who]

    async def _catch_up(self) -> None:
        """Whatever any worker has acknowledged by now is in the answer."""
        follower = self._follower
        if follower.is_down or self._sql.journal.peek() == follower.state.tail.watermark:
            return
        try:
            async with asyncio.timeout(READ_PATIENCE):
                await asyncio.wrap_future(self._reading.submit(follower.catch_up, time.monotonic()))
        except TimeoutError:
            follower.is_down = True

    def _keep_up(self) -> None:
        # A database that hangs must not keep a new edition out, so nothing here waits for it.
        if self._polling.done():
            self._polling = self._reading.submit(self._follower.catch_up, time.monotonic() - POLL_SECONDS)
        elif self._follower.seconds_unasked > 4 * READ_PATIENCE:
            self._follower.is_down = True
        self._follower.renew()
        metrics.DATABASE_UP.set(not self._follower.is_down)
        metrics.TAIL_EVENTS.set(self._follower.state.tail.event_count)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        is_last = False
        while not is_last:
            is_last = self._stopping.wait(seconds)
            try:
                chore()
            except Exception as error:
                report(f"{chore.__qualname__} failed, and will be tried again", error)


async def _in_time(work: Future[ResultT], what: str) -> ResultT | None:
    """An answer goes out without the surveys' part, rather than wait or fail."""
    try:
        async with asyncio.timeout(PROMPT_PATIENCE):
            return await asyncio.wrap_future(work)
    except TimeoutError:
        report(f"{what} was not recorded", TimeoutError(f"it took over {PROMPT_PATIENCE} s"))
    except Exception as error:
        report(f"{what} was not recorded", error)
    return None


async def _durable(write: Future[ResultT]) -> ResultT:
    try:
        async with asyncio.timeout(WRITE_PATIENCE):
            return await asyncio.wrap_future(write)
    except TimeoutError:
        raise UnavailableError("The database did not confirm the write in time. Send it again.") from None
