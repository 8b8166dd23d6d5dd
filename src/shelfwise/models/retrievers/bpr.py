"""Bayesian personalised ranking (Rendle et al., 2009): what a user liked should outscore what they did not.

The other item is a random one. Where impressions are logged, it is also one that they passed over beside it.
"""

import numpy as np

from shelfwise.core.arrays import NONE, Floats
from shelfwise.core.kernels import dot, kernel, step
from shelfwise.models.net import Weights
from shelfwise.models.past import Likings, Past, Preferences
from shelfwise.models.protocols import Tutor
from shelfwise.models.retrievers.factors import Factors, Pass, blank_for, emphasis, nudge, steps_for


class Bpr(Factors, frozen=True):
    impression_pairs: bool = True

    def fit(self, past: Past, tutor: Tutor) -> Weights:
        likings, users, items = self.start(past, tutor)
        pairs = past.preferences() if self.impression_pairs else None
        for own in self.passes(likings, tutor):
            self.descend(likings, users, items, own)
            if pairs:
                _over_passed(pairs, users, items, own)
        return {"vectors": items}

    def descend(self, likings: Likings, users: Floats, items: Floats, own: Pass) -> None:
        _over_blanks(likings, users, items, own)


@step
def _prefer(user: Floats, better: Floats, worse: Floats, weight: float, own: Pass) -> None:
    force = weight / (1 + np.exp(dot(user, better) - dot(user, worse)))
    nudge(user, better, force, own)
    nudge(user, worse, -force, own)


@kernel
def _over_blanks(likings: Likings, users: Floats, items: Floats, own: Pass) -> None:
    for number, user in enumerate(users):
        first, count = likings.starts[number], likings.starts[number + 1] - likings.starts[number]
        for turn in range(steps_for(count, own)):
            n = first + turn % count
            blank = blank_for(likings, number, len(items), own, turn)
            if blank != NONE:
                item, strength = likings.items[n], likings.strengths[n]
                better, worse = (item, blank) if strength > 0 else (blank, item)
                _prefer(user, items[better], items[worse], emphasis(strength), own)


@kernel
def _over_passed(pairs: Preferences, users: Floats, items: Floats, own: Pass) -> None:
    for n in range(len(pairs.users)):
        _prefer(users[pairs.users[n]], items[pairs.better[n]], items[pairs.worse[n]], 1.0, own)
