"""Packing an answer's slots for its record, and reading a record as a person would."""

from typing import Any

import msgspec
import numpy as np
import polars as pl

from shelfwise.candidates.slate import source_names
from shelfwise.core.arrays import Table
from shelfwise.core.durations import iso
from shelfwise.engine.shown import Shown
from shelfwise.pages.reasons import Reason
from shelfwise.ranking.ranking import Ranking
from shelfwise.store.records import Record, Slots

_SUMMARISED = (
    "request_id",
    "route",
    "placement",
    "watermark",
    "catalog_revision",
    "seed",
    "arm",
    "model",
    "compose",
    "fallback",
)


def slots_of(
    ranking: Ranking, shown: Table[Shown], rows: list[tuple[str, str, str, int]], ids: list[str]
) -> Slots:
    candidates = shown["candidate"]
    return Slots(
        rows,
        ids,
        ranking.slate.candidates["sources"].take(candidates).tobytes(),
        shown["reason"].tobytes(),
        shown["score"].tobytes(),
        shown["probability"].tobytes(),
        {name: head.take(candidates).astype(np.float32).tobytes() for name, head in ranking.heads.items()},
    )


def frame_of(slots: Slots) -> pl.DataFrame:
    places = [(row, n, *own[:3]) for row, own in enumerate(slots.rows) for n in range(own[3])]
    schema = {"row": pl.Int32, "position": pl.Int32} | dict.fromkeys(
        ("row_kind", "row_key", "row_title"), pl.String
    )
    numbers = {"score": slots.scores, "probability": slots.probabilities}
    numbers |= {f"head_{name}": head for name, head in slots.heads.items()}
    columns: dict[str, Any] = {"item_id": pl.Series(slots.item_ids, dtype=pl.String)}
    columns |= {name: np.frombuffer(packed, np.float32) for name, packed in numbers.items() if packed}
    if slots.reasons:
        columns["reason"] = [Reason(code).name.lower() for code in np.frombuffer(slots.reasons, np.int32)]
        columns["sources"] = ["|".join(source_names(bits)) for bits in np.frombuffer(slots.sources, np.int32)]
    return pl.DataFrame(places, schema, orient="row").hstack(pl.DataFrame(columns))


def summary_of(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _SUMMARISED} | {
        "time": iso(record.moment),
        "release": record.edition.release,
        "snapshot": record.edition.stamp,
        "request": msgspec.json.decode(record.request),
    }
