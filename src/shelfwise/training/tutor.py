"""The loops that models are trained in."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shelfwise.core.progress import Progress
from shelfwise.models.net import Array, Net, Sizes, Weights


class Run(NamedTuple):
    """A `Tutor`."""

    name: str
    seed: int
    progress: Progress
    checkpoints: Path | None  # a folder
    sizes: Sizes = Sizes()
    settings: object = None  # whatever else the result depends on

    def epochs(self, count: int) -> Iterator[int]:
        with self.progress.task(f"Training {self.name}", count) as advance:
            for epoch in range(count):
                yield epoch
                advance(1)

    def descend(
        self,
        loss: Callable[[Net, Any], Array],
        batches: Sequence[Any],
        epochs: int,
        rate: float,
        decay: float,
    ) -> Weights:
        """With no batch, there are no weights."""
        from shelfwise.training.neural.learner import learned

        return learned(loss, batches, epochs, rate, decay, self) if batches else {}
