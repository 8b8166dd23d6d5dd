"""Matrix factorisation with biases (Koren, Bell and Volinsky, 2009), by squared error.

A rating is fitted as it is given. A log shows only what people chose, so random blanks are fitted as 0.
"""

from shelfwise.core.arrays import NONE, Floats
from shelfwise.core.kernels import dot, kernel, step
from shelfwise.models.past import Likings
from shelfwise.models.protocols import Count, Rate
from shelfwise.models.retrievers.factors import Factors, Pass, blank_for, emphasis, nudge, steps_for


class Mf(Factors, frozen=True):
    epochs: Count = 10
    rate: Rate = 0.1
    blanks: Count = 4  # for each of a user's items

    def descend(self, likings: Likings, users: Floats, items: Floats, own: Pass) -> None:
        _descend(likings, users, items, self.blanks, own)


@kernel
def _descend(likings: Likings, users: Floats, items: Floats, blanks: int, own: Pass) -> None:
    for number, user in enumerate(users):
        first, count = likings.starts[number], likings.starts[number + 1] - likings.starts[number]
        for turn in range(steps_for(count, own)):
            n = first + turn % count
            item, weight = items[likings.items[n]], emphasis(likings.strengths[n])
            nudge(user, item, weight * _error(likings.verdicts[n], user, item), own)
            for draw in range(turn * blanks, (turn + 1) * blanks):
                blank = blank_for(likings, number, len(items), own, draw)
                if blank != NONE:
                    nudge(user, items[blank], _error(0, user, items[blank]), own)


@step
def _error(wanted: float, user: Floats, item: Floats) -> float:
    """Bounded, so that no rate makes the descent blow up."""
    return min(max(wanted - dot(user, item), -1), 1)
