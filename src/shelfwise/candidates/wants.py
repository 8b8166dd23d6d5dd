"""What a user is after: their profile, moved by what they have done since."""

from typing import NamedTuple

import numpy as np

from shelfwise.candidates.eligibility import Eligibility, allowed
from shelfwise.candidates.habits import Habit
from shelfwise.candidates.proposals import Proposals, room_for_proposals
from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Ragged, Table, owners_of
from shelfwise.core.kernels import keep_best, kernel
from shelfwise.snapshot.profiles import Profiles
from shelfwise.snapshot.traits import Traits, unit_length

PROFILE_PULL = 3.0  # a profile counts as this many fresh purchases


class Wants(NamedTuple):
    """By request."""

    tastes: Floats  # of length 1, or 0 where nothing is known
    budgets: Floats  # NaN where nothing is known
    experience: Floats

    @property
    def has_taste(self) -> Flags:
        return np.asarray(self.tastes.any(axis=1))


def wants_of(profiles: Profiles, which: Ints, habits: Ragged[Table[Habit]], traits: Traits) -> Wants:
    stated = Wants(profiles.tastes[which], profiles.budgets[which], profiles.experience[which])
    if not stated.tastes.shape[1] and (which == NONE).all():
        return stated
    requests, items, pull = owners_of(habits.starts), habits.values["key"], habits.values["pull"]

    def moved(start: Floats, by_item: Floats, weights: Floats) -> Floats:
        """The weighted mean of a stated value and of the items' values."""
        weights = np.where(np.isnan(by_item), 0, weights)
        total = PROFILE_PULL * start + np.bincount(requests, weights * np.nan_to_num(by_item), len(which))
        return np.asarray(total / (PROFILE_PULL + np.bincount(requests, weights, len(which))), np.float32)

    tastes = PROFILE_PULL * stated.tastes
    for taste in range(tastes.shape[1]):
        tastes[:, taste] += np.bincount(requests, pull * traits.tastes[items, taste], len(which))
    paid = traits.prices[habits.values["variant"]]
    # A budget is a ceiling: spending more raises it, and spending less says nothing about it.
    budgets = np.maximum(stated.budgets, moved(stated.budgets, paid, habits.values["slow"]))
    return Wants(
        unit_length(tastes), budgets, moved(stated.experience, traits.experience[items], pull.clip(0))
    )


def closest_in_taste(
    wants: Wants, traits: Traits, offered: Ints, eligibility: Eligibility, limit: int
) -> Proposals:
    found = room_for_proposals(len(wants.tastes), limit)
    _closest(wants.tastes, traits.tastes, offered, eligibility, limit, found)
    return found


@kernel
def _closest(
    wanted: Floats, tastes: Floats, offered: Ints, eligibility: Eligibility, limit: int, found: Proposals
) -> None:
    items, cosines = np.empty(limit, np.int32), np.empty(limit, np.float32)
    for request in range(len(wanted)):
        held = 0
        for item in offered:
            cosine = 0.0
            for taste in range(tastes.shape[1]):
                cosine += wanted[request, taste] * tastes[item, taste]
            if cosine > (cosines[-1] if held == limit else 0) and allowed(eligibility, request, item):
                held = keep_best(items, cosines, held, item, cosine)
        for n in range(held):
            proposal = found.values[found.starts[request] + n]
            proposal.key, proposal.score, proposal.anchor = items[n], cosines[n], NONE
        found.starts[request + 1] = found.starts[request] + held
