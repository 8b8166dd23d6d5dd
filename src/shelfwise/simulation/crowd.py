"""Some of a world's users at one storefront, day after day, and a tally of what came of it."""

from collections import defaultdict

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE
from shelfwise.core.durations import DAY, HOUR, SECOND
from shelfwise.evaluation.totals import Doubles, Totals, mean_of
from shelfwise.simulation.comparing import Measured
from shelfwise.simulation.draws import Draws, Numbers
from shelfwise.simulation.reactions import ENGAGING, Reactions, as_events, look_chances, react
from shelfwise.simulation.storefront import Storefront, Visits
from shelfwise.simulation.world import World, chance_of
from shelfwise.snapshot.ledger import dense

ENGAGEMENT, SATISFACTION = "true engagement", "true satisfaction"
USUAL_VISIT, ACTIVITY_PULL = -0.5, 0.5  # in log odds, of a visit on one day
MEMORY = 0.7  # the share of a mood that outlasts a visit


class Crowd:
    """`users` are the world's numbers. Day 0 begins at the moment `start`."""

    def __init__(self, world: World, draws: Draws, users: Numbers, start: int) -> None:
        self.world, self.users, self._draws, self._start = world, users, draws, start
        self.moods = np.zeros(len(users))  # what past clicks add to the log odds of a visit
        self._sums: dict[str, Doubles] = defaultdict(lambda: np.zeros(len(users)))
        self._shown = np.zeros(len(world.goods.ids), np.bool_)

    def spend_day(self, front: Storefront, day: int) -> pl.DataFrame | None:
        """Return the day's events, which the storefront has been told. None if nobody came."""
        habit = USUAL_VISIT + ACTIVITY_PULL * np.log(self.world.people.activity[self.users])
        [visitors] = (self._draws.uniform("visit", self.users, day) < chance_of(habit + self.moods)).nonzero()
        if not len(visitors):
            return None
        front.record(events := self.visit(front, day, visitors))
        return events

    def visit(self, front: Storefront, day: int, visitors: Numbers) -> pl.DataFrame:
        """One page for each of these places in `users`, and the events that come of it."""
        world, users = self.world, self.users[visitors]
        visits = visits_of(world.people.ids, self._draws, users, day, self._start)
        slots = front.pages(visits).with_columns(item=dense(pl.col("item_id"), world.goods.ids))
        slots = slots.filter(pl.col("item") != NONE)  # An item that the world lacks is passed over.
        visit, items = slots["visit"].to_numpy(), slots["item"].to_numpy()
        reactions = react(world, self._draws, day, users[visit], items, look_chances(slots))
        self._tally(visitors, visitors[visit], items, reactions)
        slots = slots.with_columns(
            user_id=visits.user_ids.gather(visit),
            price=pl.Series(world.goods.prices[items], nan_to_null=True),
        )
        return as_events(slots, reactions, visits.times[visit])

    def measured(self) -> Measured:
        def ratio(numerator: str, denominator: str) -> Totals:
            return Totals(self._sums[numerator].copy(), self._sums[denominator].copy())

        simulated = {
            ENGAGEMENT: ratio("engagement", "pages"),
            SATISFACTION: ratio("satisfaction", "likely clicks"),
            "true bait share": ratio("bait", "likely clicks"),
            "visits per user": mean_of(self._sums["pages"]),
            "impressions per page": ratio("impression", "pages"),
            **{f"{name} rate": ratio(name, "impression") for name in (*ENGAGING, "dismiss")},
        }
        products = len(np.unique(self.world.goods.products))
        return Measured({}, simulated, self._shown.copy(), products, int(self._sums["pages"].sum()))

    def _tally(self, visitors: Numbers, owners: Numbers, items: Numbers, reactions: Reactions) -> None:
        chances, happened, satisfaction = reactions
        amounts = {
            "engagement": np.sum([chances[name] for name in ENGAGING], axis=0),
            "likely clicks": chances["click"],
            "satisfaction": chances["click"] * satisfaction,
            "bait": chances["click"] * self.world.goods.is_bait[items],
            **happened,
        }
        for name, amount in amounts.items():
            self._sums[name] += np.bincount(owners, amount, len(self.users))
        self._sums["pages"][visitors] += 1
        self._shown[self.world.goods.products[items]] = True
        self.moods[visitors] *= MEMORY
        self.moods += np.bincount(owners, happened["click"] * (satisfaction - 0.5), len(self.users))


def visits_of(ids: pl.Series, draws: Draws, users: Numbers, day: int, start: int) -> Visits:
    """The last hour is left free, so that a visit's events all fall on its day."""
    seconds = draws.below((DAY - HOUR) // SECOND, "visit time", users, day)
    seeds = (draws.bits("exploration", users, day) >> np.uint64(1)).astype(np.int64)
    return Visits(ids.gather(users), start + day * DAY + seconds.astype(np.int64) * SECOND, seeds)
