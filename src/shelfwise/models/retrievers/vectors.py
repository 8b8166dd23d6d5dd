"""The user's own vectors, from a file."""

from pathlib import Path

import numpy as np

from shelfwise.core.arrays import NONE, Floats
from shelfwise.core.errors import InputError
from shelfwise.core.ids import index_of
from shelfwise.core.progress import notices
from shelfwise.models.past import Past
from shelfwise.models.protocols import Tutor
from shelfwise.models.retrievers.content import Content


class OwnVectors(Content, frozen=True):
    file: str = "vectors.parquet"  # from the workspace's folder

    def read(self, past: Past, tutor: Tutor) -> Floats:
        from shelfwise.ingest.vectors import read_vectors

        ids, given = read_vectors(path := past.folder / Path(self.file).expanduser())
        # A product has the vectors of all its variants.
        variants = past.catalog.select(variants="_variants").with_row_index("row").explode("variants")
        places = index_of(ids).places(variants["variants"])
        if not (is_given := places != NONE).any():
            raise InputError(f"{path} names no item of this workspace. Its first id is {ids[0]!r}.")
        if unused := len(ids) - is_given.sum():
            notices.info(f"{path}: {unused:,} of its ids are not among the items, and are passed over.")
        vectors = np.zeros((past.items, given.shape[1]), np.float32)
        np.add.at(vectors, variants["row"].to_numpy()[is_given], given[places[is_given]])
        return vectors
