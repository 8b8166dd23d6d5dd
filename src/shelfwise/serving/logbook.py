"""Writing the request logs behind the responses' backs."""

from collections import Counter, deque
from collections.abc import Mapping
from pathlib import Path

from shelfwise.core.durations import HOUR
from shelfwise.serving import metrics
from shelfwise.store.erasures import watch_erasures
from shelfwise.store.records import Record, encode_record
from shelfwise.store.request_ids import first_id_at
from shelfwise.store.request_logs import TOGETHER, Logged, RequestLogs, Tally

MOST_WAITING = 50_000  # records; while the database is down, later ones are dropped and counted


class Logbook:
    def __init__(self, store_folder: Path, logs: RequestLogs) -> None:
        self._logs = logs
        self._erasures = watch_erasures(store_folder)
        self._records, self._counts = deque[Logged](), deque[tuple[int, str, str, str, int]]()
        self._unwritten: list[Logged] = []
        self._tallies = Counter[Tally]()

    def add(self, record: Record, subject: str | None) -> None:
        self.count(
            record.moment,
            {"requests": 1, f"fallback:{record.fallback}": bool(record.fallback)},
            record.placement,
            record.model,
        )
        if len(self._records) < MOST_WAITING:
            self._records.append(Logged(record.request_id, subject, encode_record(record)))
        else:
            metrics.LOGS_DROPPED.inc()

    def count(self, moment: int, amounts: Mapping[str, int], placement: str = "", model: str = "") -> None:
        if len(self._counts) < 4 * MOST_WAITING:
            self._counts.extend(
                (moment - moment % HOUR, placement, model, *own) for own in amounts.items() if own[1]
            )

    def flush(self) -> None:
        """What can't be written is kept for the next try. For one thread."""
        while self._counts:
            *tally, amount = self._counts.popleft()
            self._tallies[Tally._make(tally)] += amount
        while self._records or self._unwritten or self._tallies:
            while self._records and len(self._unwritten) < TOGETHER:
                self._unwritten.append(self._records.popleft())
            self._logs.add(self._unwritten, self._tallies)
            self._tallies.clear()
            # An erasure can't reach a record that is still waiting, so it is looked for after the write.
            moments = self._erasures().moments
            erased = {
                subject: moments[subject]
                for request_id, subject, _ in self._unwritten
                if subject in moments and request_id < first_id_at(moments[subject] + 1)
            }
            if erased:
                self._logs.erase(erased)
            was_last, self._unwritten = len(self._unwritten) < TOGETHER, []
            if was_last:
                return
