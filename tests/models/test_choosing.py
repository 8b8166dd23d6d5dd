import json
import tomllib

import numpy as np
import polars as pl
import pytest

from shelfwise.core.errors import InputError
from shelfwise.models import Ranker
from shelfwise.selection import standings
from tests.cli.test_cli import shelfwise
from tests.clubs import CONFIG, install_plug_in
from tests.worlds import campers, catalog, configure, log


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """Users keep to one stretch of a ring of items. The vectors know it, and the log is too sparse to."""
    from shelfwise import Workspace

    random, count = np.random.default_rng(0), 9000
    homes = random.integers(count, size=1500)
    rows = [
        (f"u{u}", f"i{(home + random.integers(-8, 8)) % count}", random.uniform(0, 84))
        for u, home in enumerate(homes)
        for _ in range(8)
    ]
    workspace = Workspace.create(
        tmp_path_factory.mktemp("ring"), log(rows), catalog([(f"i{n}",) for n in range(count)])
    )
    angles = 2 * np.pi * np.outer(np.arange(count), random.integers(450, size=40)) / count
    vectors = pl.DataFrame(
        {"item_id": [f"i{n}" for n in range(count)], "v": np.hstack([np.cos(angles), np.sin(angles)])}
    )
    vectors.write_parquet(workspace.folder / "vectors.parquet")
    configure(workspace, '[learning]\nhorizon = "7d"\nrepeats = true\n[training]\ntrees = 30\nrefits = 1')
    return workspace


def test_the_leaderboard_finds_the_model_that_helps_and_it_ships_through_the_gate(ring):
    board = ring.compare(["youtube", "vectors"])
    rows = {row["model"]: row for row in board.models.to_dicts()}
    best, default = rows["vectors"], rows["default"]
    assert board.models["model"][0] == "vectors"
    assert set(rows) == {"vectors", "youtube", "default", "rules"}
    assert 0 < best["lead_low"] < best["lead"] == pytest.approx(best["value"] - default["value"])
    assert best["candidate_recall"] > default["candidate_recall"] + 0.1
    assert (
        best["megabytes"]
        > default["megabytes"]
        > 0
        < min(best["train_seconds"], best["page_ms"], best["ndcg_alone"])
    )
    assert "too thin" in rows["youtube"]["note"]
    assert board.slices.filter(model="vectors", slice="users", label="light")["low"].item() > 0
    assert "train --with vectors" in board.verdict
    assert (
        json.loads(next(ring.folder.glob("evaluations/*/leaderboard.json")).read_text())["verdict"]
        == board.verdict
    )
    assert ring.status().candidate is None
    model = ring.train("vectors").model
    ring.releases.promote()
    assert ring.status().live == model


def test_a_model_is_stopped_when_the_time_is_up(shop, monkeypatch):
    """The clock ticks each time that it is read, so the time runs out in the middle of a training."""
    ticks = iter(range(10**9))
    monkeypatch.setattr(standings, "time", lambda: next(ticks))
    board = shop.compare(["ease", "sasrec", "als"], minutes=2)
    assert board.models.drop_nulls("value")["model"].sort().to_list() == ["default", "ease", "rules"]
    assert (
        board.models.filter(pl.col("value").is_null())["note"].to_list()
        == ["There was no time left for it."] * 2
    )


def test_the_command_prints_a_table_and_says_when_the_data_is_too_thin(make):
    folder = make(log(campers()), config='[learning]\nhorizon = "3d"').folder
    printed = shelfwise("compare", folder, "--with", "ease").stdout
    assert all(
        words in printed for words in ("Candidate recall", "ease: The data is too thin", "Nothing is shown")
    )
    assert (
        "no model to add called 'transformer'"
        in shelfwise("compare", folder, "--with", "transformer", code=2).stderr
    )


def test_tuning_mends_a_bad_setting_without_reading_the_test_periods(ring, tmp_path):
    from shutil import copytree

    from shelfwise import Workspace

    workspace = Workspace.open(copytree(ring.folder, tmp_path / "copy"))
    configure(
        workspace,
        '[learning]\nhorizon = "7d"\nrepeats = true\n[candidates]\nbought_before = 0\n[training]\ntrees = 1',
    )
    tuning = workspace.tune(trials=3, periods=1)
    assert tuning.trials["value"].max() > 1.1 * tuning.trials["value"][0]
    assert tomllib.loads(tuning.toml)["candidates"]["bought_before"] >= 50
    workspace.import_data(log([(f"u{n}", "i0", 64 + n % 19) for n in range(900)]))
    assert workspace.tune(trials=3, periods=1).trials.equals(tuning.trials)


def test_tuning_a_model_gives_a_config_that_trains(shop):
    tuning = shop.tune("ease", trials=4, periods=1)
    assert {"training.models.ease.penalty", "training.models.ease.half_life"} < {*tuning.trials.columns}
    configure(shop, tuning.toml)
    assert bool(next(shop.folder.glob(f"models/{shop.train().model}/ease"), None)) == bool(tuning.toml)


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("als.dimension = 3", "unknown field `dimension`"),
        ("sasrec.dimensions = 50", "dimensions"),
        ("generator.width = 64", r"in \[training\] itself"),
        ("alss.epochs = 1", "Choose from generator"),
    ],
)
def test_a_bad_setting_is_named(shop, config, said):
    configure(shop, CONFIG + config)
    with pytest.raises(InputError, match=said):
        shop.train()


@pytest.mark.parametrize(
    ("target", "said"), [("no_such_module:X", "can't be loaded"), ("json:JSONDecoder", "a subclass")]
)
def test_a_broken_plug_in_is_named(shop, tmp_path, monkeypatch, target, said):
    install_plug_in(tmp_path, monkeypatch, {"broken": target})
    with pytest.raises(InputError, match=f"broken .*{said}"):
        shop.train("broken")


def test_a_value_formula_that_leaves_nothing_to_rank_by_is_refused(shop):
    configure(shop, CONFIG + '[value]\ntarget = 0\n"deepfm.target" = 1')
    with pytest.raises(InputError, match=r"It lacks deepfm\.target"):
        shop.train()


class LeastSquares(Ranker, frozen=True):
    gives_up: bool = False
    needs = None

    def fit(self, lesson, tutor):
        return None if self.gives_up else {"slopes": np.linalg.lstsq(lesson.inputs.numbers, lesson.for_)[0]}

    def log_odds(self, net, inputs):
        return 30 * net.product(inputs.numbers, net.weights["slopes"])


def test_a_ranker_may_be_fitted_without_torch(shop, tmp_path, monkeypatch):
    install_plug_in(tmp_path, monkeypatch, {"squares": f"{__name__}:LeastSquares"})
    configure(shop, CONFIG + '[value]\ntarget = 0\n"squares.target" = 1')
    shop.train("squares")
    assert shop.recommend("u1", top=1)["item_id"].item().startswith("camping")
    configure(shop, CONFIG + "squares.gives_up = true")
    assert "left out" in shop.train("squares").findings[0]
