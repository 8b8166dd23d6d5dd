"""A trial's interval as it has narrowed. It is for looking at: no decision reads it."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from shelfwise.core.durations import HOUR
from shelfwise.releases.decisions import Evidence

GROWTH = 1.02  # in users, after which another reading is kept; so is one an hour


class Moment(NamedTuple):
    at: int
    users: int
    share: float
    engagement: tuple[float, float, float] | None  # the change, and its low and high


def history_of(folder: Path, trial: int) -> list[Moment]:
    """`folder` is that of the decisions. A line that a crash cut short is passed over."""
    moments = []
    with suppress(FileNotFoundError):
        for line in _path(folder, trial).read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                moments.append(msgspec.json.decode(line, type=Moment))
    return moments


def keep_reading(folder: Path, trial: int, evidence: Evidence, now: int) -> None:
    figures, kept = evidence.figures, history_of(folder, trial)
    if not kept or figures["users"] > GROWTH * kept[-1].users or now - kept[-1].at >= HOUR:
        moment = Moment(now, figures["users"], figures["share"], figures["engagement"])
        with suppress(OSError), _path(folder, trial).open("ab") as file:
            file.write(b"\n" + msgspec.json.encode(moment))


def _path(folder: Path, trial: int) -> Path:
    return folder / f"{trial:06}.readings"
