"""What the statistics cost, how often their intervals hold, and what they make of the Open Bandit logs."""

import sys
import time
from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness import SHARED, show
from shelfwise.core.threads import thread_count
from shelfwise.evaluation.bootstrap import DRAWS, paired_bootstrap
from shelfwise.evaluation.gauc import group_aucs
from shelfwise.evaluation.intervals import interval_of
from shelfwise.evaluation.support import Logs, Refusal
from shelfwise.evaluation.totals import mean_of
from tests.evaluation.bandit import RUNS, coverage, estimates

USERS, IMPRESSIONS, REPEATS = 70_000, 3_000_000, 5
OPEN_BANDIT = SHARED / "data/open_bandit"
POSITIONS = 3


def median_seconds(call):
    call()  # Compiles the kernels.
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return np.median(times)


def timings():
    random, calls = np.random.default_rng(0), {}
    for metrics in (1, 10):
        sides = [
            {str(n): mean_of(random.random(USERS), random.geometric(0.1, USERS)) for n in range(metrics)}
            for _ in range(2)
        ]
        calls[f"{DRAWS:,} paired draws, {USERS:,} users, metrics: {metrics}"] = partial(
            paired_bootstrap, *sides
        )
    clicks, scores = random.random(IMPRESSIONS) < 0.2, random.random(IMPRESSIONS)
    users = random.integers(USERS, size=IMPRESSIONS)
    calls[f"GAUC, {IMPRESSIONS:,} rows"] = partial(group_aucs, clicks, scores, users)
    rows = [{"work": work, "seconds": median_seconds(call)} for work, call in calls.items()]
    show(f"Simulated values, {thread_count()} threads, median of {REPEATS}", pl.DataFrame(rows))


def coverages():
    rows = [
        {"rows a user": rows_each, "clustered by user": clustered, **coverage(rows_each, clustered)}
        for rows_each, clustered in [(1, False), (10, True), (10, False)]
    ]
    show(f"Simulated: the share of {RUNS} runs whose 95% interval holds the true value", pl.DataFrame(rows))


def replayed(log, own_log, is_uniform):
    """Estimates from `log` of the policy that wrote `own_log`. An action is an item at a position."""
    items = max(log["item_id"].max(), own_log["item_id"].max()) + 1
    positions, item_ids = log["position"].to_numpy() - 1, log["item_id"].to_numpy()
    # Thompson sampling's probabilities were logged only for what it showed. Its shares stand in for them.
    shown = np.ones((POSITIONS, items))
    if not is_uniform:
        shown = np.zeros((POSITIONS, items))
        np.add.at(shown, (own_log["position"].to_numpy() - 1, own_log["item_id"].to_numpy()), 1)
    shares = shown / shown.sum(axis=1, keepdims=True)
    policy = (np.eye(POSITIONS)[:, :, None] * shares).reshape(POSITIONS, -1)[positions]
    # Both loggers could show every item. The logs name no users, but a request's rows share their time.
    logs = Logs(
        log["click"].to_numpy(),
        log["propensity_score"].to_numpy(),
        shares[positions, item_ids],
        unsupported_mass=0.0,
        clusters=log["timestamp"].to_numpy(),
    )
    return estimates(logs, positions * items + item_ids, policy)


def in_percent(estimate):
    if isinstance(estimate, Refusal):
        return "refused"
    return "{:.2f} [{:.2f}, {:.2f}]".format(*(100 * part for part in estimate))


def open_bandit():
    if not OPEN_BANDIT.exists():
        sys.exit(
            f"{OPEN_BANDIT} is missing. Set SHELFWISE_SHARED to the folder of the judge, peers and data."
        )
    rows, refusals = [], []
    for policy, logger in [("bts", "random"), ("random", "bts")]:
        for campaign in ("all", "men", "women"):
            log, own_log = (
                pl.read_parquet(OPEN_BANDIT / f"{name}_{campaign}.parquet") for name in (logger, policy)
            )
            found = replayed(log, own_log, is_uniform=policy == "random")
            found["on-policy"] = interval_of(mean_of(own_log["click"].to_numpy()))
            cells = {name: in_percent(estimate) for name, estimate in found.items()}
            rows.append({"campaign": campaign, "policy": policy, "from logs of": logger, **cells})
            if isinstance(found["IPS"], Refusal):
                refusals.append(f"{campaign}, {policy} from {logger}: {found['IPS'].reason}")
    show("Open Bandit, real logs: clicks per 100 impressions, with 95% intervals", pl.DataFrame(rows))
    print("", *refusals, sep="\n")


def main():
    timings()
    coverages()
    open_bandit()


if __name__ == "__main__":
    main()
