import json
import shutil

import pandas as pd
import polars as pl
import pytest

from shelfwise import InputError, Workspace
from tests.worlds import campers, catalog, configure, log, shown


def test_frames_have_the_contracts_columns(trained):
    assert trained.recommend("u1").columns == ["user_id", "rank", "item_id", "score", "reason", "match"]
    assert trained.recommend("u1", top=3)["rank"].to_list() == [1, 2, 3]
    assert (
        " ".join(trained.pages("u1").columns)
        == "user_id row position item_id row_kind row_key row_title score reason match"
    )
    assert trained.pages([]).schema == trained.pages("u1").schema


def test_users_can_be_named_in_many_ways(trained, tmp_path):
    (tmp_path / "who.csv").write_text("Mailing\n\nCustomer ID;name\nu2;B\n\nu1;A\nu2;B\n")
    named = [
        pl.Series(["u2", "u1"]),
        pd.DataFrame({"user_id": ["u2", "u1"]}),
        pd.Series(["u2", "u1"]),
        tmp_path / "who.csv",
    ]
    assert all(trained.recommend(who).equals(trained.recommend(["u2", "u1"])) for who in named)


def test_a_page_is_the_same_alone_and_in_a_batch(trained, monkeypatch):
    everyone = trained.pages()
    assert everyone["user_id"].n_unique() == 300
    assert everyone.filter(user_id="u299").equals(trained.pages("u299"))
    monkeypatch.setenv("SHELFWISE_THREADS", "3")
    assert Workspace.open(trained.folder).pages().equals(everyone)


def test_ids_stay_exact_to_the_end(make):
    ids = ["007", "7", "NA", "9007199254740993"]
    workspace = make(log([(name, name, 0) for name in ids]))
    assert workspace.recommend(ids, top=1).select("user_id", "item_id").rows() == [
        (name, name) for name in ids
    ]


def test_an_import_reaches_pages_with_no_retraining(own_copy):
    best = shown(own_copy.recommend("u1"))[0]
    own_copy.import_data(
        log([("newcomer", "novelty", when) for when in (84, 91, 97)]), catalog([(best, True)], "hidden")
    )
    assert best not in shown(own_copy.recommend("u1", top=400))
    assert shown(own_copy.recommend("newcomer", top=1)) == ["novelty"]
    assert len(list((own_copy.folder / "snapshots").iterdir())) == 1


def test_a_workspace_made_anew_in_the_same_folder_is_noticed(tmp_path):
    old = Workspace.create(tmp_path / "shop", items=catalog([("a", False), ("b", True)], "hidden"))
    assert shown(old.recommend("ann")) == ["a"]
    shutil.rmtree(tmp_path / "shop")
    Workspace.create(tmp_path / "shop", items=catalog([("a", True), ("b", False)], "hidden"))
    assert shown(old.recommend("ann")) == ["b"]


@pytest.mark.parametrize(
    "call",
    [
        lambda shop: shop.pages("u1", at="2025-06-01"),
        lambda shop: shop.pages("u1", page=None),
        lambda shop: shop.pages("u1", colour="red"),
        lambda shop: shop.recommend("u1", top=2.5),
        lambda shop: shop.recommend(1.5),
        lambda shop: shop.explain(["u1", "u2"]),
        lambda shop: shop.profile(["u1", "u2"]),
        lambda shop: shop.nearby((50, 8), user="u1"),
    ],
)
def test_a_mistaken_call_is_an_input_error(trained, call):
    with pytest.raises(InputError):
        call(trained)


def test_an_older_model_can_be_named(own_copy):
    first, before = own_copy.status().candidate, own_copy.recommend("u1")
    (own_copy.folder / "shelfwise.toml").write_text("[training]\ntrees = 5")
    assert own_copy.train().model == own_copy.status().candidate != first
    assert own_copy.recommend("u1", model=first).equals(before)
    assert not own_copy.recommend("u1").equals(before)
    with pytest.raises(InputError, match=first):
        own_copy.recommend("u1", model="../store")


def test_later_imports_read_files_as_the_first_did(make):
    orders = pl.DataFrame({"who": ["ann"], "item_id": ["tea"], "date": ["03/04/2024 10:00"], "ref": ["o1"]})
    workspace = make(
        orders, columns={"user_id": "who", "order_id": "ref"}, date_order="dmy", timezone="Asia/Tokyo"
    )
    assert Workspace.open(workspace.folder).import_data(orders).duplicate == 1
    assert workspace.import_data(log([("bob", "tea", 200)])).stored == 1
    assert workspace.status().first_event == "2024-04-03T01:00:00+00:00"


def test_a_failed_init_leaves_nothing_and_a_second_one_takes_nothing(tmp_path):
    with pytest.raises(InputError):
        Workspace.create(tmp_path / "shop", tmp_path / "missing.csv")
    assert not (tmp_path / "shop").exists()
    workspace = Workspace.create(tmp_path / "shop", log(campers()))
    with pytest.raises(InputError, match="already"):
        Workspace.create(tmp_path / "shop", log([("ann", "tea", 0)]))
    assert workspace.status().events == len(campers())


def test_a_damaged_snapshot_is_built_again(own_copy, trained):
    next(own_copy.folder.glob("snapshots/*/arrays.bin")).write_bytes(b"cut short")
    assert own_copy.pages("u1").equals(trained.pages("u1"))


@pytest.mark.parametrize("keep", [0, 200, 20_000])
def test_a_damaged_model_is_refused_and_training_mends_it(own_copy, trained, keep):
    leaves = next(own_copy.folder.glob("models/*/arrays.bin"))
    leaves.write_bytes(
        leaves.read_bytes()[:keep] + b"\1" * 8 + leaves.read_bytes()[keep + 8 :] * (keep > 200)
    )
    with pytest.raises(InputError, match="shelfwise train"):
        own_copy.pages("u1")
    own_copy.train()
    assert own_copy.pages("u1").equals(trained.pages("u1"))


def test_a_model_from_a_newer_version_is_refused(own_copy):
    (own_copy.folder / "models" / own_copy.status().candidate / "model.json").write_text(
        json.dumps({"format": 99})
    )
    with pytest.raises(InputError, match="newer shelfwise"):
        own_copy.pages("u1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[pages]\nrow = 3", "unknown field `row`"),
        ("[trainig]", "unknown field `trainig`"),
        ("[candidates]\npopulr = 3", "no candidate source 'populr'"),
        ('[learning]\nhorizon = "a week"', "learning.horizon"),
        ("[pages", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_config_is_named(own_copy, text, message):
    (own_copy.folder / "shelfwise.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        own_copy.pages("u1")


def test_a_memory_limit_that_leaves_nothing_to_hold_out_is_named(own_copy):
    configure(own_copy, '[learning]\nhorizon = "28d"\n[memory]\nevents = 1000')
    for call in own_copy.evaluate, own_copy.evaluate_pair, lambda: own_copy.simulate(mode="replay"):
        with pytest.raises(InputError, match=r"Raise memory\.events"):
            call()
