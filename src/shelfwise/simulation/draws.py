"""Random numbers that depend on what they are for, and never on the order in which they are asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.ids import Prints, fingerprints
from shelfwise.core.kernels import kernel, mixed
from shelfwise.evaluation.totals import Doubles

Numbers = NDArray[np.integer[Any]]
Key = Numbers | int


@dataclass(frozen=True)
class Draws:
    """The same seed, purpose and keys give the same number. Keys broadcast, as NumPy's operands do."""

    seed: int

    def bits(self, purpose: str, *keys: Key) -> Prints:
        columns = np.broadcast_arrays(*keys)
        bits = np.full(columns[0].shape, fingerprints([f"{self.seed} {purpose}"])[0])
        for column in columns:
            _mix_in(bits.reshape(-1), np.array(column, np.int64).reshape(-1))
        return bits

    def uniform(self, purpose: str, *keys: Key) -> Doubles:
        """Strictly between 0 and 1."""
        return np.asarray(((self.bits(purpose, *keys) >> np.uint64(12)) + 0.5) * 2.0**-52)

    def normal(self, purpose: str, *keys: Key) -> Doubles:
        radius = np.sqrt(-2 * np.log(self.uniform(purpose, *keys)))
        return np.asarray(radius * np.cos(2 * np.pi * self.uniform(f"{purpose} angle", *keys)))

    def below(self, count: Key, purpose: str, *keys: Key) -> Numbers:
        return np.asarray(self.uniform(purpose, *keys) * count, np.int64)


@kernel
def _mix_in(bits: Prints, keys: NDArray[np.int64]) -> None:
    for n in range(len(bits)):
        bits[n] = mixed(bits[n], keys[n])
