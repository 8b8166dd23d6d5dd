"""Simulated canaries with a planted effect, judged as the server judges one."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from shelfwise.folder.config_file import ReleaseConfig
from shelfwise.releases.guardrails import PEOPLE, operating_faults
from shelfwise.releases.verdicts import Enrolled, verdict_of
from shelfwise.workspace.releasing import RAMP

MEAN_CLICKS, VARIATION, NEW_SHARE, SLOW_SHARE = 3, 1.5, 0.2, 0.02


class Run(NamedTuple):
    ever_won: bool
    outcome: str
    share: float  # the last step that it reached


def rollups(people, fault, faulty):
    return Counter({PEOPLE: people, fault: int(faulty)})


def canary(seed, factor=1.0, new_factor=None, *, users=40_000, looks=20, has_past=True, lost=0.0):
    """Clicks are multiplied by `factor` under the candidate. It drops the `lost` share of its users."""
    random, config = np.random.default_rng(seed), ReleaseConfig()
    shape = 1 / (VARIATION**2 - 1 / MEAN_CLICKS)  # Counts of these rates vary by VARIATION.
    rates = random.gamma(shape, MEAN_CLICKS / shape, users)
    is_treated, is_new = random.random(users) < 0.5, random.random(users) < NEW_SHARE
    effects = np.where(is_treated, np.where(is_new, new_factor or factor, factor), 1)
    # Half of a user's rate is drawn afresh in each period, so the past foretells only part of it.
    past = np.where(random.random(users) < 0.5, rates, random.permutation(rates)) * ~is_new * has_past
    counts = (random.poisson(own).astype(float) for own in (rates * effects, past, rates / 20, past / 20))
    everyone, is_kept = Enrolled(is_treated, is_new, *counts), ~is_treated | (random.random(users) >= lost)
    ever_won, is_slow = False, random.random(users) < SLOW_SHARE
    for last, share, following in zip((0, *RAMP), RAMP, (*RAMP[1:], None), strict=False):
        for end in np.linspace(2 * last * users, 2 * share * users, looks + 1)[1:].astype(int):
            verdict = verdict_of(Enrolled(*(own[:end][is_kept[:end]] for own in everyone)), config)
            ever_won |= verdict.outcome == "win"
            if verdict.stops:
                return Run(ever_won, verdict.outcome, share)
            arms = (is_slow[:end][is_treated[:end] == side] for side in (True, False))
            if operating_faults(*(rollups(len(own), "slow answers", own.sum()) for own in arms), config):
                return Run(ever_won, "harm", share)
        if not (following and verdict.allows(following)):
            break
    return Run(ever_won, verdict.outcome, share)
