"""Writing the request logs behind the responses' backs."""

from collections import Counter, deque
from collections.abc import Mapping
from pathlib import Path

from shelfwise.core.durations import HOUR
from shelfwise.serving import metrics
from shelfwise.store.erasures import watch_erasures
from shelfwise.store.records import Record, encode_record
from shelfwise.store.request_logs import TOGETHER, Enrolment, Logged, RequestLogs, Tally

MOST_WAITING = 50_000  # records; while the database is down, later ones are dropped and counted


class Logbook:
    def __init__(self, store_folder: Path, logs: RequestLogs) -> None:
        self._logs = logs
        self._erasures = watch_erasures(store_folder)
        self._records, self._counts = deque[Logged](), deque[tuple[int, str, str, str, str, int]]()
        self._unwritten: list[Logged] = []
        self._enrolments: list[Enrolment] = []
        self._tallies = Counter[Tally]()

    def add(self, record: Record, subject: str | None, is_slow: bool) -> None:
        amounts = {"requests": 1, f"fallback:{record.fallback}": bool(record.fallback), "slow": is_slow}
        self.count(record.moment, amounts, record.placement, record.model, record.arm)
        if len(self._records) < MOST_WAITING:
            self._records.append(Logged(record.request_id, subject, encode_record(record)))
        else:
            metrics.LOGS_DROPPED.inc()

    def enrol(self, enrolment: Enrolment) -> None:
        if len(self._enrolments) < MOST_WAITING:
            self._enrolments.append(enrolment)

    def count(
        self, moment: int, amounts: Mapping[str, int], placement: str = "", model: str = "", arm: str = ""
    ) -> None:
        if len(self._counts) < 4 * MOST_WAITING:
            self._counts.extend(
                (moment - moment % HOUR, placement, model, arm, *own) for own in amounts.items() if own[1]
            )

    def flush(self) -> None:
        """What can't be written is kept for the next try. For one thread."""
        while self._counts:
            *tally, amount = self._counts.popleft()
            self._tallies[Tally._make(tally)] += amount
        while self._records or self._unwritten or self._tallies or self._enrolments:
            while self._records and len(self._unwritten) < TOGETHER:
                self._unwritten.append(self._records.popleft())
            enrolled = self._enrolments[:TOGETHER]
            self._logs.add(self._unwritten, self._tallies, enrolled)
            self._tallies.clear()
            self._logs.erase_among([*self._unwritten, *enrolled], self._erasures().moments)
            del self._enrolments[: len(enrolled)]
            was_last, self._unwritten = len(self._unwritten) < TOGETHER, []
            if was_last:
                return
