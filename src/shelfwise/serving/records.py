"""The record of one request: all that it was computed from, and what it showed."""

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
from shelfwise.serving.editions import Edition


class Slots(msgspec.Struct, frozen=True, array_like=True):
    """Each of the bytes is an array of four-byte numbers, with one for each item."""

    rows: list[tuple[str, str, str, int]]  # kind, key, title and length
    item_ids: list[str]
    sources: bytes = b""
    reasons: bytes = b""
    scores: bytes = b""
    probabilities: bytes = b""
    heads: dict[str, bytes] = {}

    @classmethod
    def of(
        cls, ranking: Ranking, shown: Table[Shown], rows: list[tuple[str, str, str, int]], ids: list[str]
    ) -> "Slots":
        candidates = shown["candidate"]
        return cls(
            rows,
            ids,
            ranking.slate.candidates["sources"].take(candidates).tobytes(),
            shown["reason"].tobytes(),
            shown["score"].tobytes(),
            shown["probability"].tobytes(),
            {
                name: head.take(candidates).astype(np.float32).tobytes()
                for name, head in ranking.heads.items()
            },
        )

    def frame(self) -> pl.DataFrame:
        places = [(row, n, *own[:3]) for row, own in enumerate(self.rows) for n in range(own[3])]
        schema = {"row": pl.Int32, "position": pl.Int32} | dict.fromkeys(
            ("row_kind", "row_key", "row_title"), pl.String
        )
        numbers = {"score": self.scores, "probability": self.probabilities}
        numbers |= {f"head_{name}": head for name, head in self.heads.items()}
        columns: dict[str, Any] = {"item_id": pl.Series(self.item_ids, dtype=pl.String)}
        columns |= {name: np.frombuffer(packed, np.float32) for name, packed in numbers.items() if packed}
        if self.reasons:
            columns["reason"] = [Reason(code).name.lower() for code in np.frombuffer(self.reasons, np.int32)]
            columns["sources"] = [
                "|".join(source_names(bits)) for bits in np.frombuffer(self.sources, np.int32)
            ]
        return pl.DataFrame(places, schema, orient="row").hstack(pl.DataFrame(columns))


class Record(msgspec.Struct, frozen=True, array_like=True):
    """Its fields are stored by position, so a new one goes last, with a default."""

    request_id: str
    moment: int
    route: str
    placement: str
    request: bytes  # as JSON, with only the context that was acted on
    edition: Edition
    watermark: int
    catalog_revision: int
    seed: int
    arm: str
    model: str  # this and the next are what answered, after any fallback
    compose: str | None
    fallback: str | None
    slots: Slots

    def summary(self) -> dict[str, Any]:
        kept = (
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
        return {name: getattr(self, name) for name in kept} | {
            "time": iso(self.moment),
            "release": self.edition.release,
            "snapshot": self.edition.stamp,
            "request": msgspec.json.decode(self.request),
        }


encode_record = msgspec.msgpack.Encoder().encode
decode_record = msgspec.msgpack.Decoder(Record).decode
