"""The mode in which users have hidden tastes, and come back as they please."""

from collections.abc import Sequence

import numpy as np

from shelfwise.core.progress import Progress
from shelfwise.simulation.comparing import Measured, Simulation, compare, drawn_users
from shelfwise.simulation.crowd import Crowd
from shelfwise.simulation.draws import Draws, Numbers
from shelfwise.simulation.settings import Trial
from shelfwise.simulation.storefront import Storefront
from shelfwise.simulation.world import World


def compare_on_tastes(
    world: World,
    trial: Trial,
    start: int,
    names: Sequence[str],
    fronts: Sequence[Storefront],
    progress: Progress,
) -> Simulation:
    def measure(front: Storefront, users: Numbers) -> Measured:
        crowd = Crowd(world, Draws(trial.seed), users, start)
        for day in range(trial.days):
            crowd.spend_day(front, day)
        return crowd.measured()

    return compare(
        trial, drawn_users(np.arange(len(world.people.ids)), trial), names, fronts, measure, progress
    )
