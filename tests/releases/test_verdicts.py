from collections import Counter

import numpy as np
import pytest

from shelfwise.evaluation.sequential import always_valid, cuped, errors_each_way, ratio_mismatch
from shelfwise.folder.config_file import ReleaseConfig
from shelfwise.releases.guardrails import FAULTS, operating_faults
from shelfwise.releases.standing import PLAIN_RULES, Trial
from shelfwise.releases.verdicts import Enrolled, verdict_of
from tests.canaries import canary, rollups


def test_the_sequence_and_the_ratio_check_give_the_published_values():
    widths = [errors_each_way(users, tuned_for=5000) for users in (500, 5000, 50_000)]
    assert widths == pytest.approx([3.8551, 3.0352, 3.2417], abs=1e-4)
    assert ratio_mismatch(5200, 4800) == pytest.approx(6.3e-5, rel=0.01)


def test_cuped_narrows_by_what_the_past_foretells_and_keeps_the_effect():
    random = np.random.default_rng(0)
    before, is_treated = random.normal(size=40_000), np.arange(40_000) % 2 == 1
    values = 0.8 * before + 0.6 * random.normal(size=40_000) + 0.1 * is_treated
    plain, adjusted = (
        always_valid(own[~is_treated], own[is_treated]) for own in (values, cuped(values, before))
    )
    assert (adjusted.high - adjusted.low) / (plain.high - plain.low) == pytest.approx(0.6, abs=0.01)
    assert adjusted.value == pytest.approx(0.1, abs=0.02)


def test_a_release_that_changes_nothing_is_seldom_a_win_or_a_harm():
    runs = [canary(seed, users=10_000, looks=8) for seed in range(100)]
    assert sum(run.ever_won for run in runs) <= 5
    assert sum(run.outcome in ("harm", "broken") for run in runs) <= 5


@pytest.mark.parametrize(
    ("planted", "outcome"),
    [
        ({"factor": 0.85}, "harm"),
        ({"factor": 1.15, "new_factor": 0.65}, "harm"),
        ({"lost": 0.15}, "broken"),
        ({"factor": 1.15}, "win"),
        ({"users": 1000}, "not enough data"),
    ],
)
def test_a_planted_effect_is_found_and_only_a_good_one_reaches_half_of_the_users(planted, outcome):
    runs = [canary(seed, looks=4, **planted) for seed in range(5)]
    is_good = outcome == "win"
    assert {(run.outcome, run.ever_won, run.share == 0.5) for run in runs} == {(outcome, is_good, is_good)}


def test_more_dismissals_are_harm_however_much_is_clicked():
    random, is_treated = np.random.default_rng(0), np.arange(20_000) % 2 == 1
    clicks, dismissals = (
        random.poisson(np.where(is_treated, *own)).astype(float) for own in ((4, 3), (0.4, 0.2))
    )
    nothing = np.zeros(20_000)
    verdict = verdict_of(
        Enrolled(is_treated, nothing > 0, clicks, nothing, dismissals, nothing), ReleaseConfig()
    )
    assert (verdict.outcome, verdict.findings[0]) == ("harm", "Dismissals have risen.")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_counts_only_if_the_control_lacks_it(fault):
    ours, config = rollups(1000, fault, 60), ReleaseConfig()
    assert [len(operating_faults(ours, rollups(1000, fault, theirs), config)) for theirs in (0, 45)] == [1, 0]


def test_nobody_changes_sides_as_the_ramp_rises():
    ramp = [Trial("canary", 1, PLAIN_RULES, 7, {}, (0.05, 0.5), step) for step in (0, 1)]
    moves = Counter(tuple(trial.arm_of(str(user)) for trial in ramp) for user in range(20_000))
    expected = {
        ("canary", "canary"): 1000,
        ("control", "control"): 1000,
        (None, "canary"): 9000,
        (None, "control"): 9000,
    }
    assert moves == pytest.approx(expected, rel=0.1)
