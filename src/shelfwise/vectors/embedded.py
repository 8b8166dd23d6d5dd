"""An approximate index in this process: Faiss's inverted lists with four bits for each number.

It only makes a shortlist. The scores that count are always the exact ones.
"""

from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np

from shelfwise.core.arrays import NONE, Floats, Ints
from shelfwise.core.errors import InputError
from shelfwise.core.files import atomically
from shelfwise.core.threads import thread_count
from shelfwise.vectors.recall import TOP, exact_best, recall

SHORTLIST = 4  # times what is wanted
RECALL = 0.97  # of the top, to which the search is widened when the index is built
TRAINED_PER_LIST = 64


class EmbeddedIndex:
    def __init__(self, index: Any) -> None:
        self._index = index

    @classmethod
    def of(cls, vectors: Floats, probes: Floats) -> Self:
        """`probes` are queries like those that it will get."""
        faiss.omp_set_num_threads(thread_count())
        width, lists = vectors.shape[1], max(int(len(vectors) ** 0.5 / 2), 1)
        index: Any = faiss.index_factory(width, f"IVF{lists},PQ{width}x4fsr", faiss.METRIC_INNER_PRODUCT)
        index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1
        index.train(vectors[:: max(len(vectors) // (lists * TRAINED_PER_LIST), 1)])
        index.add(vectors)
        built, best = cls(index), exact_best(vectors, probes)
        while index.nprobe < lists and recall(best, [built.shortlist(own, TOP) for own in probes]) < RECALL:
            index.nprobe = min(int(1.3 * index.nprobe) + 1, lists)
        return built

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(faiss.deserialize_index(np.fromfile(path, np.uint8)))
        except RuntimeError as error:
            raise InputError(f"{path} is damaged. Run `shelfwise index rebuild`.") from error

    def write(self, path: Path) -> None:
        with atomically(path) as staged:
            faiss.serialize_index(self._index).tofile(staged)

    def __len__(self) -> int:
        return int(self._index.ntotal)

    def shortlist(self, query: Floats, wanted: int) -> Ints:
        """Rows among which the best are very likely to be."""
        faiss.omp_set_num_threads(1)  # Of this thread. For one query, others would only cost their waking.
        _, [rows] = self._index.search(query[None], SHORTLIST * wanted)
        return np.asarray(rows[rows != NONE], np.int32)
