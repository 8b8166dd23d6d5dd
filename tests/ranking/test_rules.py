import os
import shutil
import subprocess

import polars as pl
import pytest

from shelfwise import InputError
from tests.cli.test_cli import SHELFWISE
from tests.worlds import catalog, configure, log, shown

PARTS = pl.selectors.starts_with("part_")
QUESTIONS = """
[questionnaire.all]
text = "?"
answers.one = { taste = { sweet = 4 }, categories = ["juice"], budget = 5, experience = "beginner" }
"""


def test_the_parts_match_a_worked_example(make):
    rows = [
        ("cheap", "Juice", 4, "beginner", 4, 4),
        ("dear", "Juice", 10, "expert", 2, 4),
        ("dry", "Wine", None, None, 4, 1),
    ]
    items = catalog(rows, "category", "price", "experience", "quality", "taste_sweet")
    workspace = make(None, items, config=QUESTIONS)
    workspace.profile("ann", {"all": "one"})
    listed = workspace.recommend("ann")
    names = [
        f"part_{name}" for name in ("taste", "category", "budget", "experience", "popularity", "diversity")
    ]
    assert shown(listed) == ["cheap", "dear", "dry"]
    assert listed.select(names).to_numpy().ravel() == pytest.approx(
        [
            *(0.65, 0.1, 0.1, 0.05, 0.05, 0.05),
            *(0.65, 0.1, 0.05, 0, 0.025, 0.025),
            *(0, 0.025, 0.05, 0.025, 0.05, 0.05),
        ]
    )
    # Nothing is known of a stranger, so two parts share all the weight.
    stranger = workspace.recommend("bob").filter(item_id="dear")
    assert stranger.select(names).row(0) == pytest.approx((0, 0, 0, 0, 0.25, 0.25))
    assert (
        listed["reason_codes"][0] == "taste|chosen_category|in_budget|experience|high_quality|from_category"
    )


def test_the_parts_sum_to_the_score_with_thumbs_and_boosts(own_copy):
    own_copy.import_data(log([("u1", "i7", 97, "thumbs_up"), ("u1", "i8", 97, "dismiss")], "type"))
    pages = own_copy.pages(model="rules", rules={"boosts": [{"where": ["category=Pets"], "factor": 3}]})
    assert pages.select(pl.sum_horizontal(PARTS)).to_series().to_numpy() == pytest.approx(
        pages["score"].to_numpy(), abs=1e-5
    )
    assert all(
        pages[f"part_{name}"].abs().max() > 0 for name in ("feedback", "boost", "repeat", "trend", "taste")
    )


def test_with_history_it_beats_the_counting_baselines(trained):
    ndcg = dict(trained.evaluate(periods=1).metrics.filter(metric="ndcg").select("model", "value").rows())
    assert ndcg["rules"] > max(ndcg["popularity"], ndcg["repeat_last"])


def test_every_change_is_a_version_that_is_kept(bar):
    bar.profile("ann", {"flavour": "sour", "usual": "beer"})
    configure(bar, "")
    first = bar.recommend("ann")
    configure(bar, "[scoring.weights]\ncategory = 5")
    second = bar.recommend("ann")
    versions = [first["model"][0], second["model"][0]]
    assert sorted(versions) == bar.status().models == sorted(set(versions))
    assert shown(first) != shown(second)
    assert bar.recommend("ann", model=versions[0]).equals(first)
    configure(bar, "# the default, spelt out\n[scoring.weights]\ntaste = 0.650")
    assert bar.recommend("ann").equals(first)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[scoring.weights]\ntaset = 1", "unknown field `taset`"),
        ("[scoring.weights]\ntaste = -1", "scoring.weights.taste"),
        ("[scoring.weights]\ntaste = nan", "scoring.weights.taste"),
        ("[scoring]\nover_budget = [0.9, 0.1]", "over_budget"),
        ('[wording.reasons]\ntasty = "x"', "no reason 'tasty'"),
        ('[wording.reasons]\ntaste = "Like {item}"', "no blank"),
    ],
)
def test_a_mistake_in_the_settings_is_named(bar, text, message):
    configure(bar, text)
    with pytest.raises(InputError, match=message):
        bar.pages("ann")


def test_reasons_and_titles_can_be_translated(trained, own_copy):
    configure(own_copy, '[wording]\ntitles.buy_again = "Nochmal"\nreasons.had_often = "{count}-mal gekauft"')
    english, german = (
        workspace.pages("u1", pinned=["buy_again"]).row(0, named=True) for workspace in (trained, own_copy)
    )
    assert (german["row_title"], german["reason"]) == (
        "Nochmal",
        f"{english['reason'].split()[3]}-mal gekauft",
    )


def test_output_is_the_same_bytes_in_any_process_on_any_threads(own_copy, tmp_path):
    outputs = set()
    for threads in "1", "3":
        env = os.environ | dict.fromkeys(
            ["SHELFWISE_THREADS", "POLARS_MAX_THREADS", "PYTHONHASHSEED"], threads
        )
        options = [
            "--all",
            "--model",
            "rules",
            "--cap",
            "brand=6",
            "--at",
            "2025-01-01",
            "--out",
            tmp_path / "out.csv",
        ]
        subprocess.run([SHELFWISE, "pages", own_copy.folder, *options], env=env, check=True)
        outputs.add((tmp_path / "out.csv").read_bytes())
        shutil.rmtree(own_copy.folder / "snapshots")
    assert len(outputs) == 1


@pytest.mark.parametrize("model", [None, "rules"])
def test_match_reads_well_and_rises_with_the_prediction(trained, model):
    listed = trained.recommend("u1", top=400, model=model)
    assert listed["match"].is_sorted(descending=True)
    assert 50 <= listed["match"][-1] < listed["match"][30] < listed["match"][0] <= 99
    assert listed["match"][11] >= 70
    boosted = trained.recommend("u1", top=400, model=model, rules={"boosts": [{"where": [], "factor": 9}]})
    assert boosted["match"].equals(listed["match"])
