import polars as pl
import pytest

from tests.worlds import campers, day, grocer, log, shown


def test_the_model_id_follows_data_and_seed_alone(make, grocer, trained, monkeypatch):
    monkeypatch.setenv("SHELFWISE_THREADS", "5")
    shuffled = (table.sample(fraction=1, shuffle=True, seed=1) for table in grocer)
    assert make(*shuffled).train().model == trained.status().candidate
    monkeypatch.setenv("SHELFWISE_THREADS", "1")
    assert make(*grocer).train().model == trained.status().candidate
    assert make(*grocer, config="[training]\nseed = 1").train().model != trained.status().candidate


def test_scores_are_the_chances_of_next_weeks_purchases(make):
    world, cut = grocer(seed=3, users=1200), pl.col("timestamp") < day(7 * 13)
    workspace = make(world.events.filter(cut), world.items, world.users)
    workspace.train()
    bought = world.events.filter(~cut).select("user_id", "item_id", bought=1.0).unique()
    lists = workspace.recommend(bought["user_id"], top=100).join(
        bought, on=["user_id", "item_id"], how="left"
    )
    band = sum(pl.col("score") > edge for edge in (0.02, 0.1, 0.5))
    bands = lists.group_by(band.alias("band")).agg(pl.mean("score"), pl.col("bought").fill_null(0).mean())
    assert bands.height == 4
    assert bands["score"].to_numpy() == pytest.approx(bands["bought"].to_numpy(), rel=0.15)


def test_the_ranker_learns_what_counts_cannot_see(make):
    """Everyone buys one of two roasts each week, and never the same one twice running."""
    rows = [
        (f"u{n}", f"roast{n % 20}{'ab'[(week + n // 20) % 2]}", 7 * week + 0.5)
        for n in range(400)
        for week in range(15)
    ]
    workspace = make(log(rows))
    assert shown(workspace.recommend("u0", top=1)) == ["roast0a"]
    assert workspace.train().learned
    assert shown(workspace.recommend("u0", top=1)) == ["roast0b"]


@pytest.mark.parametrize("rows", [campers(), [("ann", "tea", 0)]])
def test_with_too_little_data_pages_come_from_counts(make, rows):
    workspace = make(log(rows))
    training = workspace.train()
    assert not training.learned
    assert any("Too little data" in line for line in training.lines())
    pages = workspace.pages(["novice", "ann"])
    assert pages["user_id"].n_unique() == 2
    assert pages["score"].is_finite().all()


def test_a_catalog_alone_gives_pages(make, grocer):
    workspace = make(None, grocer.items)
    assert not workspace.train().learned
    assert workspace.pages("anyone").height == 48


def test_a_large_log_is_sampled_down_to_the_setting(make, grocer):
    assert 2000 < make(*grocer, config="[training]\nevents = 4000").train().positives < 4400
