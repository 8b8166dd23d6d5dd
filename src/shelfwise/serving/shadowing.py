"""The shadow. Upkeep answers logged requests again with the candidate, in time that workers leave over."""

import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec.structs import replace

from shelfwise.core.durations import HOUR, MINUTE, SECOND
from shelfwise.core.errors import InputError
from shelfwise.releases.standing import SHADOW, Trial
from shelfwise.serving.answers import answer
from shelfwise.serving.blocks import page_config
from shelfwise.serving.composing import Guarded
from shelfwise.serving.recomputing import Recomputing
from shelfwise.serving.view import View
from shelfwise.serving.warm_up import warm_up
from shelfwise.snapshot.storage import SnapshotFolder
from shelfwise.store.erasures import watch_erasures
from shelfwise.store.models import DECISIONS
from shelfwise.store.records import SHADOWED, Edition, Record, encode_record
from shelfwise.store.request_ids import seed_of
from shelfwise.store.request_logs import TOGETHER, Logged, Tally
from shelfwise.store.sql import Sql

ROUTES = ("page", "recommendations")
LOGGED_WITHIN = SECOND // 2
BUDGET_SECONDS = 0.1  # of each round, by the clock; a busy machine gets less done in it, and sheds the rest


class Shadowing:
    def __init__(self, workspace: Path, sql: Sql) -> None:
        self._workspace, self._sql, self._done = workspace, sql, 0
        self._erasures = watch_erasures(workspace / "store")
        self._turn = FileLock(workspace / DECISIONS / "shadow.lock")  # One replica does it for all.
        self._recent: list[Recomputing] = []  # Workers answer from the last snapshot for a moment more.

    def round(self, trial: Trial, edition: Edition, moment: int) -> None:
        if not self._turn.is_locked:
            with suppress(Timeout):
                self._turn.acquire(blocking=False)
        if not self._turn.is_locked:
            return
        self._take_up(edition)
        start, self._done = max(self._done, trial.began, moment - MINUTE), moment - LOGGED_WITHIN
        subjects = self._sql.logs.subjects_between(start, self._done)
        # A request's id holds its seed, so the sample is drawn without reading a record.
        drawn = [
            own for own in subjects if not own.endswith(SHADOWED) and seed_of(own) < trial.shares[0] * 2**63
        ]
        sample = [own for own in self._sql.logs.records(drawn[:TOGETHER]) if own.route in ROUTES]
        shadows, deadline = [], time.monotonic() + BUDGET_SECONDS
        for record in sorted(sample, key=lambda own: own.watermark):
            if time.monotonic() < deadline and (shadow := self._shadow_of(record, trial)):
                shadows.append(Logged(shadow.request_id, subjects[record.request_id], encode_record(shadow)))
        shed = Tally(moment - moment % HOUR, "", edition.model, trial.logged(SHADOW), "shed")
        if sample:
            self._sql.logs.add(shadows, {shed: len(sample) - len(shadows) + len(drawn[TOGETHER:])})
            self._sql.logs.erase_among(shadows, self._erasures().moments)

    def stop(self) -> None:
        self._recent.clear()
        self._turn.release()

    def _take_up(self, edition: Edition) -> None:
        if not self._recent or self._recent[0].view.edition != edition:
            view = View.load(self._workspace, edition, SnapshotFolder.stored)
            if not self._recent:
                warm_up(view)
            same = [own for own in self._recent if own.view.edition.release == edition.release]
            self._recent = [Recomputing(view, self._sql.journal), *same[:1]]

    def _shadow_of(self, record: Record, trial: Trial) -> Record | None:
        recomputing = next((own for own in self._recent if own.can_answer(record)), None)
        if recomputing is None:
            return None
        try:
            call = recomputing.call_of(record)
            # The clock would count the time that this process, with its low priority, stood aside.
            call.composer = Guarded(page_config(call).compose, None) if record.compose else None
            _, shadow = answer(record.route, call)
        except InputError:  # The config has changed under it.
            return None
        return replace(shadow, request_id=record.request_id + SHADOWED, arm=trial.logged(SHADOW))
