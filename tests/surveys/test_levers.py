import json
from shutil import copytree

import numpy as np
import polars as pl
import pytest

from shelfwise import Workspace
from shelfwise.candidates.requests import Requests
from shelfwise.candidates.slate import SOURCE_BITS
from shelfwise.evaluation.totals import effective_size
from shelfwise.folder.surveys import read_prompts
from shelfwise.ranking.satisfaction import effects_by_item
from shelfwise.training.surveys.effects import fit_effects
from shelfwise.training.surveys.prompts import prompts_in
from shelfwise.training.surveys.weights import answer_weights
from shelfwise.workspace.engines import Engines, engine_for, open_folder
from tests.cli.test_cli import shelfwise
from tests.feeds import BAIT, FEED_CONFIG, feed, feed_items
from tests.opinions import SURVEY_CONFIG, answers_about, bait_share, clicks_only
from tests.worlds import configure, log


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("surveyed"), clicks_only()
    (folder / "shelfwise.toml").write_text(SURVEY_CONFIG + "[release]\nplan = { periods = 1 }")
    shop = Workspace.create(folder, rows, feed_items())
    shop.plain = shop.train().model
    shop.import_data(surveys=answers_about(rows))
    shop.training = shop.train()
    return shop


@pytest.fixture
def copy(surveyed, tmp_path):
    return Workspace.open(copytree(surveyed.folder, tmp_path / "copy"))


def kept(training):
    return {name.removeprefix("survey.") for name in training.heads if name.startswith("survey.")}


def test_answers_take_the_bait_off_the_page_as_far_as_the_budget_allows(surveyed, copy):
    assert (bait_share(surveyed, model=surveyed.plain) > 0.6, bait_share(surveyed) < 0.1) == (True, True)
    configure(copy, FEED_CONFIG + "[surveys]\nbudget = 0.02")
    copy.train()
    chosen = copy.surveys().trade_off.filter("is_chosen")
    assert chosen.is_empty() or chosen["engagement"].item() > -0.02
    assert bait_share(copy) > bait_share(surveyed)


@pytest.mark.parametrize(
    ("lever", "signals"),
    [
        ("value", {"actions"}),
        ("proxy", {"valued_time"}),
        ("perception", {"perception"}),
        ("heads", {"like", "dislike"}),
    ],
)
def test_each_lever_works_alone(make, lever, signals):
    rows = feed(4000)
    config = f'{SURVEY_CONFIG}levers = ["{lever}"]\n[value]\nthumbs_down = 0'
    shop = make(rows, feed_items(), None, None, answers_about(rows), config=config)
    found = kept(shop.train())
    assert (bool(found), found <= signals, bait_share(shop) < 0.35) == (True, True, True)
    configure(shop, f"{SURVEY_CONFIG}levers = []\n[value]\nthumbs_down = 0")
    assert (kept(shop.train()), bait_share(shop) > 0.5) == (set(), True)
    if lever == "value":
        hate = shop.surveys().actions.row(by_predicate=pl.col("action") == "thumbs_down", named=True)
        assert hate["low"] < hate["worth"] < hate["high"] < -0.2


def test_a_kind_of_fault_gets_a_head_with_a_negative_weight(make):
    rows = clicks_only(4000)
    answers = answers_about(rows, question="inappropriate").with_columns(
        answer=pl.when(pl.col("answer") <= 2)
        .then(pl.lit("Misleading"))
        .when(pl.col("answer") > 2)
        .then(pl.lit("None"))
    )
    shop = make(rows, feed_items(), None, None, answers, config=SURVEY_CONFIG)
    assert (shop.train().heads["survey.inappropriate.misleading"] < 0, bait_share(shop) < 0.2) == (True, True)


@pytest.mark.parametrize(("noise", "prompts"), [(True, 10**6), (False, 150)])
def test_noise_or_a_handful_of_answers_changes_nothing_and_it_says_how_many_it_needs(
    make, surveyed, noise, prompts
):
    rows = clicks_only()
    answers = answers_about(rows, noise=noise).tail(prompts)
    training = make(rows, feed_items(), None, None, answers, config=SURVEY_CONFIG).train()
    assert (training.model, "It needs about" in training.findings[-1]) == (surveyed.plain, True)


def test_a_log_of_purchases_alone_learns_from_answers_and_finds_what_satisfies(own_copy, grocer):
    random, bought = np.random.default_rng(0), grocer.events.sample(4000, seed=0)
    is_loved = bought.join(grocer.items, on="item_id", maintain_order="left")["brand"] == "brand 3"
    answers = bought.with_columns(
        question=pl.lit("satisfaction"),
        answer=np.where(is_loved.to_numpy() | (random.random(4000) < 0.2), "like", "dislike"),
    )
    own_copy.import_data(surveys=answers)
    assert kept(own_copy.train())
    loaded = Engines(own_copy.folder).loaded({})
    slate = engine_for(loaded, {}).rank(Requests.of(np.arange(50, dtype=np.int32))).slate
    found = slate.items[slate.candidates["sources"] & SOURCE_BITS["satisfying"] > 0]
    brands = loaded.items()["brand"].list.first()
    assert (brands.gather(found) == "brand 3").mean() > 3 * (brands == "brand 3").mean()


def test_corrected_rates_are_nearer_the_truth_than_raw_ones(surveyed):
    truth = (answers_about(clicks_only())["truth"] <= 2).mean()
    report = json.loads(shelfwise("surveys", surveyed.folder, "--json").stdout)
    [low] = [own for own in report["rates"] if own["measure"] == "low"]
    assert abs(low["corrected"] - truth) < 0.5 * abs(low["raw"] - truth)
    assert (
        low["low"] < low["corrected"] < low["high"],
        low["effective"] < low["answers"] < low["prompts"],
    ) == (True, True)
    assert {own["lever"] for own in report["curves"]} == {"value", "proxy", "perception", "heads"}
    assert "Learning curves" in shelfwise("surveys", surveyed.folder).stdout


def test_weights_undo_a_planted_bias_and_are_clipped_where_a_few_would_dominate():
    random = np.random.default_rng(0)
    mood, nobody = random.random(20_000), [np.zeros(20_000, int)]
    is_answered = random.random(20_000) < 0.1 + 0.5 * mood
    weights = answer_weights(mood[:, None], is_answered, nobody, np.ones(20_000))
    assert (mood[is_answered].mean(), np.average(mood[is_answered], weights=weights)) == pytest.approx(
        (0.62, 0.5), abs=0.015
    )
    wild = answer_weights(mood[:, None], is_answered, nobody, np.where(np.arange(20_000) % 500, 1, 1e-4))
    assert effective_size(wild) >= 0.25 * len(wild)


def test_the_gate_wants_fresh_answers_to_agree_and_behaviour_to_hold(surveyed, copy):
    copy.releases.promote(model=surveyed.plain, force=True, reason="The first.")
    [evidence] = copy.releases.gate().evidence
    [answered] = [own for own in evidence.findings if "fresh, weighted" in own]
    assert ("move up is rated higher" in answered, evidence.plan["margin"], evidence.passed) == (
        True,
        0.51,
        True,
    )
    assert copy.releases.reproduce(surveyed.training.model).is_identical

    # The same model, against a budget that its loss of clicks breaks.
    configure(copy, FEED_CONFIG + "[surveys]\nbudget = 0.001\n[release]\nplan = { periods = 1 }")
    assert "Fail: page_ndcg" in "".join(copy.releases.gate().evidence[0].findings)

    # Tastes turn. Its own predictions are as rosy as ever, and count for nothing.
    configure(copy, SURVEY_CONFIG + "[release]\nplan = { periods = 1 }")
    turned = answers_about(clicks_only(), 1).with_columns(
        pl.col("timestamp") + pl.duration(seconds=1), answer=6 - pl.col("answer")
    )
    copy.import_data(surveys=turned)
    [evidence] = copy.releases.gate().evidence
    assert (evidence.passed, "not shown to be rated higher" in "".join(evidence.findings)) == (False, True)
    assert "Drift: the agreement" in shelfwise("surveys", copy.folder, code=1).stdout
    assert copy.releases.reproduce(surveyed.training.model).is_identical

    # A newer model doesn't silence the alarm about the live one.
    copy.releases.promote(model=surveyed.training.model, force=True, reason="Regardless.")
    copy.train()
    assert f"Drift: the agreement of {surveyed.training.model}" in "".join(copy.surveys().findings)


def test_a_new_question_with_another_level_is_no_drift(copy):
    assert "has drifted is not known" in "".join(copy.surveys().findings)
    again = answers_about(clicks_only(), 1).with_columns(pl.col("timestamp") + pl.duration(seconds=1))
    faults = again.with_columns(question=pl.lit("inappropriate"), answer=pl.lit("none"))
    copy.import_data(surveys=[again, faults])
    report = copy.surveys()
    assert (report.has_drifted, "rift" in "".join(report.findings)) == (False, False)


@pytest.mark.parametrize("seed", range(3))
def test_answers_that_only_tell_people_apart_switch_no_lever_on(make, seed):
    rows, random = clicks_only(), np.random.default_rng(seed)
    is_keen = pl.col("user_id") % 2 == 0  # They click twice as often, and like everything.
    rows = rows.with_columns(click=pl.col("click") & (is_keen | pl.Series(random.random(rows.height) < 0.5)))
    answers = answers_about(rows).with_columns(answer=pl.when(is_keen).then(5).otherwise(2))
    assert kept(make(rows, feed_items(), None, None, answers, config=SURVEY_CONFIG).train()) == set()


def test_a_model_holds_no_effect_of_fewer_than_three_people(surveyed):
    catalog = Engines(surveyed.folder).loaded({}).snapshot.catalog
    items, scores = np.repeat([0, 1], 30), np.repeat([1.0, -1.0], 30)
    effects = fit_effects(items, np.append(np.arange(30) % 2, np.arange(30)), scores, np.ones(60), catalog)
    assert effects_by_item(effects, catalog)[1] < -0.5
    assert max(value for own in effects.values() for value in own.values()) < 0


def test_thumbs_are_no_answers_and_other_weights_keep_the_terms(surveyed, copy):
    rates = surveyed.surveys().rates
    copy.import_data(log([(n, 0, 9, "thumbs_up") for n in range(200)], "type"))
    assert copy.surveys().rates["answers", "raw"].equals(rates["answers", "raw"])
    configure(copy, SURVEY_CONFIG + "[value]\nclick = 0.21")
    assert not BAIT[copy.recommend("300", 4)["item_id"].cast(int)].any()


def test_prompts_from_before_the_loaded_events_are_left_out(make, caplog):
    """With no acts and no history, they would pass for answers of people who had done nothing."""
    rows = feed(1500)
    asked = answers_about(rows)
    shop = make(rows, feed_items(), None, None, asked, config=f"{SURVEY_CONFIG}[memory]\nevents = 3000")
    folder = open_folder(shop.folder)
    ledger, config = folder.read_ledger(), folder.config.surveys
    prompts = prompts_in(ledger, read_prompts(folder.store, config), config)
    loaded = (asked["timestamp"].dt.epoch("us") >= ledger.since).sum()
    assert (prompts.height, prompts["did_click"].all(), 0 < loaded < asked.height / 2) == (loaded, True, True)
    assert "memory.events" in caplog.text
