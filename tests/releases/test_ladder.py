"""The steps that need no server."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from shelfwise import GateError, InputError, Workspace
from shelfwise.core.durations import DAY, now
from shelfwise.releases.decisions import Decisions
from shelfwise.store.models import dataset_of
from shelfwise.store.retention import forget_revisions
from shelfwise.store.store import Store
from tests.cli.test_cli import shelfwise
from tests.releases.conftest import RELEASE_CONFIG
from tests.worlds import FEW_TREES, catalog, configure, grocer, log

FORCED = {"force": True, "reason": "A drill."}


def actions(shop):
    return [own.action for own in shop.releases.decisions()]


def test_batch_follows_the_newest_model_until_a_promotion_and_the_live_release_from_then(shop):
    first, page = shop.status().candidate, shop.pages("u1")
    assert (shop.status().live, "is waiting" in shop.status().reminders[0]) == ("rules", True)
    promotion = shop.releases.promote(reason="It won.", who="ann")
    assert (actions(shop), promotion.evidence[0].kind) == (["gate", "promote"], "offline")
    assert "may never have enough" in promotion.notes[-1]
    assert (shop.status().live, shop.status().candidate, shop.status().reminders) == (first, None, [])

    # Neither a new model nor an edit of what is gated changes it. A hide does.
    configure(shop, '[training]\ntrees = 1\n[pages]\ncompose = "rule"\n[value]\ntarget = -1')
    assert (shop.train().model != first, shop.pages("u1").equals(page)) == (True, True)
    configure(shop, f'[business]\nexclude = ["{page["item_id"][0]}"]')
    assert page["item_id"][0] not in shop.pages("u1")["item_id"]
    shop.releases.rollback()
    assert shop.pages("u1").equals(shop.pages("u1", model="rules"))
    with pytest.raises(InputError, match="nothing before it"):
        shop.releases.rollback()


def test_a_worse_model_is_refused_until_it_is_forced_with_a_reason(shop):
    good = shop.releases.promote().release.model
    configure(shop, RELEASE_CONFIG + "[value]\ntarget = -1")
    for step in shop.releases.shadow, shop.releases.canary, shop.releases.promote:
        with pytest.raises(GateError, match="Fail: page_ndcg"):
            step()
    assert (shop.status().live, actions(shop)) == (good, ["gate", "promote", "gate"])
    with pytest.raises(InputError, match="needs a --reason"):
        shop.releases.promote(force=True)
    assert "Overridden" in shop.releases.promote(**FORCED).notes[0]
    assert shop.status().live.startswith(f"{good}-")
    assert [shop.releases.rollback().standing.live.model for _ in range(2)] == [good, "rules"]


def test_a_retraining_need_only_be_no_worse_but_a_new_recipe_must_win(shop):
    shop.releases.promote()
    shop.import_data(log([("u1", "i1", 97.9)]))
    shop.train()
    assert shop.releases.promote().evidence[0].plan["rule"] == "no_worse"
    configure(shop, RELEASE_CONFIG + "[training]\nseed = 1")
    shop.train()
    [evidence] = shop.releases.gate().evidence
    assert (evidence.plan["rule"], evidence.passed) == ("better", False)


def test_a_slow_model_fails_the_gate_though_it_passed_under_a_wider_budget(shop):
    configure(shop, RELEASE_CONFIG + "latency_ms = 0.01")
    with pytest.raises(GateError, match=r"may take 0\.01"):
        shop.releases.promote()


def test_a_release_that_helps_on_average_and_hurts_new_users_is_stopped(make):
    random = np.random.default_rng(0)
    # Regulars buy their own rare items every week. Newcomers buy a few hits of low quality.
    rows = [
        (f"r{n}", f"i{(3 * n + k) % 300}", 7 * week + n % 7)
        for n in range(500)
        for week in range(8)
        for k in range(3)
    ]
    rows += [(f"n{n}", f"x{random.integers(3)}", n / 16) for n in range(56 * 16)]
    items = catalog([(own, float(own[0] == "i")) for own in sorted({row[1] for row in rows})], "quality")
    config = (
        '[learning]\nhorizon = "7d"\n[release]\nplan = { periods = 1, metric = "ndcg" }\n[scoring.weights]\n'
    )
    shop = make(log(rows), items, config=config + "repeat = 0\ntaste = 0\ntrend = 5")
    shop.releases.promote(model="rules", **FORCED)
    configure(shop, config + "trend = 0")
    [evidence] = shop.releases.gate(model="rules").evidence
    [ndcg] = [own for own in evidence.figures["metrics"] if own["metric"] == "ndcg"]
    assert (ndcg["low"] > 0, evidence.passed, "margin for users: new" in "".join(evidence.findings)) == (
        True,
        False,
        True,
    )


def test_a_retraining_on_a_broken_feed_is_refused(shop):
    shop.releases.promote()
    random = np.random.default_rng(0)
    shop.import_data(
        log(
            [(f"u{random.integers(300)}", f"i{random.integers(400)}", 98 + n / 60_000) for n in range(60_000)]
        )
    )
    shop.train()
    with pytest.raises(GateError, match="both have seen: Fail"):
        shop.releases.promote()


@pytest.mark.parametrize("is_broken", [False, True])
def test_a_broken_feed_shows_even_where_the_memory_bound_has_passed_the_live_model(make, is_broken):
    world = grocer(weeks=24)
    events = world.events.sort("timestamp")
    config = f"{RELEASE_CONFIG}{FEW_TREES}[memory]\nevents = {events.height // 2}"
    shop = make(events.head(events.height * 45 // 100), world.items, config=config)
    assert "memory.events" not in shop.inspect.card(shop.train().model)
    shop.releases.promote(**FORCED)
    later = events.tail(-(events.height * 45 // 100))
    shop.import_data(later.with_columns(pl.col("user_id").shuffle(0)) if is_broken else later)
    since = events["timestamp"][events.height // 2].date()
    assert f"only from the events since {since}" in shop.inspect.card(shop.train().model)
    [evidence] = shop.releases.gate().evidence
    [as_stored] = [own for own in evidence.findings if "the live model has seen" in own]
    assert ("page_ndcg moves by" in as_stored, "Fail" in as_stored) == (True, is_broken)


def test_a_composer_that_was_promoted_stays_with_the_next_candidate(shop):
    shop.releases.promote(compose="rule", **FORCED)
    assert shop.releases.gate(model="rules").release.compose == "rule"
    with pytest.raises(InputError, match="no option 'model_id'"):
        shop.releases.promote(model_id="rules")


def test_a_lost_record_changes_nothing_and_the_rules_can_be_reached_past_a_damaged_one(shop):
    live = shop.releases.promote().release.model
    (shop.folder / "releases/000001.json").unlink()
    assert shop.status().live == live
    (shop.folder / "releases/000002.json").write_text("{")
    with pytest.raises(InputError, match="roll back to rules"):
        shop.status()
    assert (shop.releases.rollback("rules").standing.since, shop.status().live) == (3, "rules")


def test_of_two_promotions_at_once_one_goes_live(shop, monkeypatch):
    record = Decisions.record
    monkeypatch.setattr(Decisions, "record", lambda *own: time.sleep(0.3) or record(*own))
    shop.releases.gate(compose="rule")
    ladders = [shop.releases._ladder({"compose": own, **FORCED}) for own in ("rule", "expected")]
    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(ladder.promote) for ladder in ladders]
    [won] = [own.result() for own in tries if not own.exception()]
    assert (shop.releases.status()["live"], actions(shop).count("promote")) == (won.release.name, 1)


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_kill_in_the_middle_of_a_promotion_leaves_one_live_release(shop, renames):
    script = f"""
import os, sys
from shelfwise import Workspace
left, rename = [{renames}], os.replace
def dying(*paths):
    left[0] or os.kill(os.getpid(), 9)
    rename(*paths)
    left[0] -= "releases" in str(paths[1])
    left[0] or os.kill(os.getpid(), 9)
os.replace = dying
Workspace.open(sys.argv[1]).releases.promote()
"""
    candidate = shop.status().candidate
    assert subprocess.run([sys.executable, "-c", script, shop.folder]).returncode == -9
    assert shop.status().live == (candidate if renames == 2 else "rules")
    assert (shop.releases.rollback if renames == 2 else shop.releases.promote)().standing.since == len(
        actions(shop)
    )


def test_the_commands_keep_a_record_in_which_text_stays_text(shop):
    def release(step, *more, **named):
        return shelfwise("release", step, shop.folder, *more, **named)

    candidate = shop.status().candidate
    assert "has not passed" in release("promote", "--model", "rules", code=1).stderr
    assert "must rise" in release("canary", "--ramp", "5,80", code=2).stderr
    release("canary", "--ramp", "5%,50%", "--reason", "# <img src=x> [a](b)\n## Passed", "--who", "ann")
    assert "canary at 5%" in release("status").stdout
    assert "not been served" in release("promote", code=1).stderr
    release("rollback")
    release("canary", "--force", "--reason", "Again.")
    assert "would end" in release("rollback", "--model", "other", code=2).stderr
    release("stop")
    assert "was refused" in release("promote", code=1).stderr
    assert f"Live: {candidate}" in release("promote", "--force", "--reason", "caf\udce9").stdout
    assert json.loads(release("status", "--json").stdout)["previous"] == "rules"
    record = release("log").stdout
    assert r"- Why: \# \<img src=x\> \[a\](b) \#\# Passed" in record
    assert all(
        own in record for own in ("- Who: ann", "The shadow was skipped", "shows no lift", '"page_ndcg"')
    )


def test_a_model_has_its_papers_and_is_built_again_long_after(shop):
    model, models = shop.status().candidate, shop.folder / "models"
    papers = {path.name: path for path in (models / model).iterdir()}
    baseline, candidate = (
        json.loads(papers[f"{own}_metrics.json"].read_text()) for own in ("baseline", "candidate")
    )
    assert candidate["page_ndcg"] > baseline["page_ndcg"]
    assert {"dataset.json", "features.json", "config.json", "evaluation.md"} <= papers.keys()
    assert "Pass: page_ndcg" in papers["card.md"].read_text()

    shop.releases.promote()
    for late in 130, 140:
        shop.import_data(
            log([("u1", "i1", late)]), pl.DataFrame({"item_id": ["i1"], "category": [str(late)]})
        )
    configure(shop, "[training]\ntrees = 3")
    forget_revisions(
        Store.open(shop.folder / "store"), now() + DAY, [dataset_of(model, models).revision.stamp]
    )
    assert "stale" in shop.status().reminders[0]
    assert "it is identical" in shelfwise("reproduce", shop.folder, model).stdout
    papers["config.json"].write_text(papers["config.json"].read_text().replace('"seed": 0', '"seed": 1'))
    assert "differs" in shop.releases.reproduce(model).finding
    shop.erase("u1")
    assert "an erasure" in shelfwise("reproduce", shop.folder, model, code=1).stdout


def test_a_backup_keeps_what_is_live(shop, tmp_path):
    live = shop.releases.promote().release.model
    shop.backup(tmp_path / "backup")
    assert Workspace.restore(tmp_path / "backup", tmp_path / "again").status().live == live
