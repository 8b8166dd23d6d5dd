"""Who has been erased, and when. Only hashes are kept, which is enough to know their rows again."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

import msgspec
import polars as pl
from msgspec.structs import replace

from shelfwise.core.files import Watched, atomically
from shelfwise.store.entries import LiveEvent
from shelfwise.store.manifest import read_versioned

FORMAT = 1
NAME = "erasures.json"
Role = Literal["user_id", "session_id"]


def digest(role: Role, name: str) -> str:
    return hashlib.blake2b(f"{role} {name}".encode(), digest_size=16).hexdigest()


class Erasures(msgspec.Struct, frozen=True):
    moments: dict[str, int]  # by digest
    pending: tuple[str, ...] = ()  # the digests whose rows may still be stored
    format: int = FORMAT

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.of_file(folder / NAME) if (folder / NAME).exists() else cls({})

    @classmethod
    def of_file(cls, path: Path) -> Self:
        return read_versioned(path, cls, FORMAT)

    def write(self, folder: Path) -> None:
        with atomically(folder / NAME) as staged:
            staged.write_bytes(msgspec.json.encode(self))

    def plus(self, moments: dict[str, int]) -> Self:
        later = {whom: max(moment, self.moments.get(whom, 0)) for whom, moment in moments.items()}
        return replace(self, moments=self.moments | later, pending=tuple({*self.pending, *later}))

    def covering(self, users: Iterable[str], sessions: Iterable[str], now: int) -> "Coverage":
        def moments(role: Role, names: Iterable[str]) -> dict[str, int]:
            return {name: at for name in names if (at := self.moments.get(digest(role, name)))}

        return Coverage(moments("user_id", users), moments("session_id", sessions), now)

    def without(self, rows: pl.DataFrame, now: int) -> pl.DataFrame:
        if not self.moments:
            return rows
        users = rows["user_id"].drop_nulls().unique() if "user_id" in rows else ()
        sessions = guest_sessions(rows.lazy()) if "session_id" in rows else ()
        return rows.filter(~self.covering(users, sessions, now).test(rows.columns))

    def without_events(self, events: list[LiveEvent]) -> list[LiveEvent]:
        if not self.moments:
            return events
        latest = max(self.moments.values())
        return [
            event for event in events if event.timestamp > latest or event.timestamp > self._moment_of(event)
        ]

    def are_named_in(self, lines: pl.Series) -> pl.Series:
        """Which lines of a file, whose columns are not known, have an erased user's id as a cell."""
        cells = lines.str.extract_all(r"[^,;|\t\x22\x27]+").list.eval(pl.element().str.strip_chars())
        erased = self.covering(cells.explode().drop_nulls().unique() if self.moments else (), (), 0).users
        return cells.list.eval(pl.element().is_in(list(erased))).list.any().fill_null(False)

    def _moment_of(self, event: LiveEvent) -> int:
        whose = (
            digest("user_id", event.user_id)
            if event.user_id
            else digest("session_id", event.session_id or "")
        )
        return self.moments.get(whose, 0)


class Coverage(msgspec.Struct, frozen=True):
    """The moment of erasure of each of some ids."""

    users: dict[str, int]
    sessions: dict[str, int]
    now: int

    def test(self, columns: list[str]) -> pl.Expr:
        """Whether a row is erased. Someone may come back, so one that is dated since the erasure is not."""

        def column(*names: str) -> pl.Expr:
            return next((pl.col(name) for name in names if name in columns), pl.lit(None))

        def moment(ids: pl.Expr, moments: dict[str, int]) -> pl.Expr:
            return ids.replace_strict(moments, default=None, return_dtype=pl.Int64)

        user, session = (column(role).cast(pl.String) for role in ("user_id", "session_id"))
        erased = (
            pl.when(user.is_null()).then(moment(session, self.sessions)).otherwise(moment(user, self.users))
        )
        time = column("timestamp", "updated_at").cast(pl.Int64)
        return erased.is_not_null() & ~time.is_between(erased, self.now, closed="right").fill_null(False)


def watch_erasures(folder: Path) -> Watched[Erasures]:
    return Watched(folder / NAME, lambda: Erasures.read(folder))


def guest_sessions(events: pl.LazyFrame) -> pl.Series:
    guests = events.filter(pl.col("user_id").is_null()) if "user_id" in events.collect_schema() else events
    return guests.select("session_id").drop_nulls().unique().collect().to_series()
