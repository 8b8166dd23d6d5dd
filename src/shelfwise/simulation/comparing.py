"""Two sides, measured on the same users or on halves of them, and the report of the difference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.evaluation.intervals import paired_comparison, split_comparison
from shelfwise.evaluation.power import paired_power, split_power
from shelfwise.evaluation.totals import Totals
from shelfwise.simulation.draws import Draws, Numbers
from shelfwise.simulation.settings import Run, Trial
from shelfwise.simulation.storefront import Storefront

DESIGNS = {"paired": (paired_comparison, paired_power), "split": (split_comparison, split_power)}
FIGURES = pl.Schema(
    {"metric": pl.String()}
    | dict.fromkeys(["baseline", "challenger", "difference", "low", "high"], pl.Float64())
)
FEWEST_USERS = 4


class Measured(NamedTuple):
    """One side. Its first metric, a real one if it has any, is the one that the power is worked out for."""

    real: dict[str, Totals]
    simulated: dict[str, Totals]
    coverage: float  # the share of the catalog's products that were on some page
    pages: int


@dataclass(frozen=True)
class Simulation:
    """`real` and `simulated` hold FIGURES. `low` and `high` bound the challenger less the baseline."""

    mode: str
    design: str
    users: int
    sides: pl.DataFrame  # role, side, origin, users, pages, coverage
    real: pl.DataFrame  # from real purchases alone; empty where there are none
    simulated: pl.DataFrame
    power: str
    notes: tuple[str, ...] = ()


def drawn_users(candidates: Numbers, run: Run) -> Numbers:
    """In an order that is itself random."""
    if len(candidates) < FEWEST_USERS:
        raise InputError(f"There are {len(candidates)} users to simulate, and it takes {FEWEST_USERS}.")
    return candidates[np.argsort(Draws(run.seed).bits("sample", candidates))[: run.users]]


def compare(
    trial: Trial,
    users: Numbers,
    names: Sequence[str],
    fronts: Sequence[Storefront],
    measure: Callable[[Storefront, Numbers], Measured],
) -> Simulation:
    """`users` come from `drawn_users`. The baseline is first in `names` and `fronts`."""
    groups = (users, users) if trial.design == "paired" else (users[::2], users[1::2])
    baseline, challenger = both = list(map(measure, fronts, groups))
    comparison_of, power_of = DESIGNS[trial.design]

    def figures(theirs: dict[str, Totals], ours: dict[str, Totals]) -> pl.DataFrame:
        compared = {name: comparison_of(theirs[name], ours[name]) for name in theirs}
        rows = [(name, old.value, new.value, *lead) for name, (old, new, lead) in compared.items()]
        return pl.DataFrame(rows, FIGURES, orient="row").fill_nan(None)

    metric = next(iter(baseline.real or baseline.simulated))
    old, new = ((own.real | own.simulated)[metric] for own in both)
    sentence = power_of(old, new).sentence(len(users), trial.effect or new.value - old.value)
    sides = {
        "role": ["baseline", "challenger"],
        "side": names,
        "origin": [front.origin for front in fronts],
        "users": [len(group) for group in groups],
        "pages": [own.pages for own in both],
        "coverage": [own.coverage for own in both],
    }
    return Simulation(
        trial.mode,
        trial.design,
        len(users),
        pl.DataFrame(sides),
        figures(baseline.real, challenger.real),
        figures(baseline.simulated, challenger.simulated),
        f"For {metric}: {sentence}",
    )
