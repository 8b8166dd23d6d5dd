"""The mode in which users want just what they really took in the log's last period."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE
from shelfwise.core.durations import describe_duration
from shelfwise.core.errors import InputError
from shelfwise.core.events import NEGATIVE_TYPES
from shelfwise.evaluation.periods import outcomes_in
from shelfwise.evaluation.totals import mean_of
from shelfwise.selection.held_out import held_out_periods, how_to_lengthen
from shelfwise.simulation.comparing import Measured, Simulation, compare, drawn_users
from shelfwise.simulation.crowd import visits_of
from shelfwise.simulation.draws import Draws, Numbers
from shelfwise.simulation.reactions import look_chances
from shelfwise.simulation.settings import Trial
from shelfwise.simulation.storefront import Storefront
from shelfwise.snapshot.ledger import Ledger, dense
from shelfwise.snapshot.log import log_of
from shelfwise.snapshot.plan import Plan

RECENT_ITEMS = 20


class LastPeriod:
    """The last horizon of a log. Each user gets one page, at its start, and sends no event."""

    def __init__(self, ledger: Ledger, plan: Plan, trial: Trial) -> None:
        log = log_of(ledger.events, plan)
        if not (periods := held_out_periods(ledger, log, plan, 1)):
            raise InputError(
                f"A replay needs {plan.target} events both in the log's last "
                f"{describe_duration(plan.horizon)} and before. "
                f"{how_to_lengthen(ledger)}, or use --mode tastes."
            )
        self._ledger, self._trial, self._outcomes = ledger, trial, outcomes_in(log, periods[0])
        self.start, self._users = periods[0].start, drawn_users(self._outcomes.users, trial)

    def compare(self, names: Sequence[str], fronts: Sequence[Storefront]) -> Simulation:
        return compare(self._trial, self._users, names, fronts, self._measure)

    def recent_items(self) -> dict[str, list[str]]:
        """By user id: the last items before the period."""
        ledger = self._ledger.before(self.start)
        own = ledger.events.filter(pl.col("user").is_in(self._users), ~pl.col("type").is_in(NEGATIVE_TYPES))
        named = pl.DataFrame(
            [ledger.users["user_id"].gather(own["user"]), ledger.items["item_id"].gather(own["variant"])]
        )
        latest = pl.col("item_id").reverse().unique(maintain_order=True).head(RECENT_ITEMS)
        return dict(named.group_by("user_id").agg(latest).iter_rows())

    def _measure(self, front: Storefront, users: Numbers) -> Measured:
        draws, catalog = Draws(self._trial.seed), self._ledger.items
        slots = front.pages(visits_of(self._ledger.users["user_id"], draws, users, 0, self.start))
        slots = slots.with_columns(item=dense(pl.col("item_id"), catalog["item_id"]))
        slots = slots.filter(pl.col("item") != NONE)
        visit, products = slots["visit"].to_numpy(), np.array(catalog["_product"].gather(slots["item"]))
        is_hit = self._outcomes.grades_of(np.array(users[visit], np.int32), products) > 0
        looks = look_chances(slots)
        is_seen = draws.uniform("impression", users[visit], 0, products) < looks
        hits, likely, seen = (
            np.bincount(visit, amounts, len(users)) for amounts in (is_hit, is_hit * looks, is_hit & is_seen)
        )
        real = {
            "hits per page": hits,
            "pages with a hit": hits > 0,
            "recall": hits / self._outcomes.counts_of(users.astype(np.int32)),
        }
        simulated = {"expected hits looked at": likely, "hits looked at": seen}
        return Measured(
            {name: mean_of(values) for name, values in real.items()},
            {name: mean_of(values) for name, values in simulated.items()},
            np.bincount(products, minlength=catalog.height) > 0,
            catalog["_product"].n_unique(),
            len(users),
        )
