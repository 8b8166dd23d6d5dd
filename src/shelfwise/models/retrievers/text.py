"""What a sentence encoder makes of each item's words. Only training runs the encoder."""

import os
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl

from shelfwise.core.arrays import Floats
from shelfwise.core.conditions import column_named
from shelfwise.core.errors import InputError
from shelfwise.core.files import atomically
from shelfwise.core.ids import fingerprints
from shelfwise.ingest.names import PROSE_ATTRIBUTES, simplified
from shelfwise.models.past import Past
from shelfwise.models.protocols import Tutor
from shelfwise.models.retrievers.content import Content

CACHE = "encodings"  # in the workspace
CHUNK = 2048  # texts; each chunk is kept when it is done, so a run that is cut short goes on from there
LONGEST_TEXT = 2000  # characters, which is more than encoders read


class Text(Content, frozen=True):
    encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # on the hub, or a folder
    columns: tuple[str, ...] = ()  # else the title, the category and any description

    needs: ClassVar[str | None] = "text"

    def read(self, past: Past, tutor: Tutor) -> Floats:
        texts, folder = self._texts(past.catalog), past.folder / Path(self.encoder).expanduser()
        source = str(folder) if folder.is_dir() else self.encoder
        stamps = sorted(f"{own.stat().st_size} {own.stat().st_mtime_ns}" for own in folder.rglob("*"))
        cache = past.folder / CACHE / f"{fingerprints([' '.join([self.encoder, *stamps])])[0]:x}"
        kept = [pl.read_parquet(file) for file in sorted(cache.glob("[!.]*.parquet"))]
        wanted = texts.drop_nulls().unique().sort().to_frame()
        wanted = (
            wanted.join(pl.concat(kept), on="text", how="anti", maintain_order="left") if kept else wanted
        )
        encoder = _loaded(source) if wanted.height else None
        for number in tutor.epochs(-(-wanted.height // CHUNK)):
            assert encoder
            chunk = wanted[number * CHUNK : (number + 1) * CHUNK]
            kept.append(
                chunk.with_columns(vector=encoder.encode(chunk["text"].to_list(), show_progress_bar=False))
            )
            with atomically(cache / f"{fingerprints([chunk.write_csv()])[0]:x}.parquet") as staged:
                kept[-1].write_parquet(staged)
        if not kept:
            raise InputError("No item has a title, a category or a description for `text` to read.")
        found = texts.to_frame().join(
            pl.concat(kept).unique("text"), on="text", how="left", maintain_order="left"
        )
        return np.nan_to_num(found["vector"].to_numpy().astype(np.float32))

    def _texts(self, items: pl.DataFrame) -> pl.Series:
        usual = [
            "title",
            "category",
            *(name for name in items.columns if simplified(name) in PROSE_ATTRIBUTES),
        ]
        names = [column_named(name, items.schema) for name in self.columns] or usual
        parts = (
            pl.col(name).list.join(", ") if items.schema[name] == pl.List else pl.col(name).cast(pl.String)
            for name in names
        )
        text = pl.concat_str(parts, separator=". ", ignore_nulls=True).str.head(LONGEST_TEXT)
        return items.select(text=text.replace("", None)).to_series()


def _loaded(source: str) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(source)
    except (OSError, ValueError) as error:
        finding = str(error).partition("\n")[0]
        raise InputError(
            f"The encoder {source!r} can't be loaded from the hub or a folder: {finding}"
        ) from error
