import numpy as np
import polars as pl
import pytest
import torch

from shelfwise import Workspace
from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.requests import Requests
from shelfwise.core.progress import SILENT
from shelfwise.engine.engine import Engine
from shelfwise.models.fitted import Additions
from shelfwise.networks.networks import Network
from shelfwise.snapshot.impressions import LABEL
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.snapshot import shop_of, snapshot_of
from shelfwise.training.head_examples import cuts_for, head_examples
from shelfwise.training.neural.modules import on_device
from shelfwise.training.neural.sequence import batches_of
from shelfwise.training.neural.sequence_module import SequenceModule
from shelfwise.training.trainer import recipe_for
from shelfwise.workspace.engines import open_folder
from tests.feeds import FEED_CONFIG, click_chances, feed, feed_items
from tests.opinions import answers_about, bait_share, clicks_only
from tests.worlds import FEW_TREES, configure

CONFIG = FEED_CONFIG + '[labels]\ncontext = ["device"]\n'


@pytest.fixture(scope="module")
def sequenced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sequenced")
    (folder / "shelfwise.toml").write_text(CONFIG)
    workspace = Workspace.create(folder, feed(), feed_items(), progress=SILENT)
    workspace.train("sequence")
    return workspace


def opened(workspace):
    folder = open_folder(workspace.folder)
    model = folder.model("newest")
    return folder.config, model, shop_of(Ledger.read(folder.store), model.recipe.plan)


def test_it_finds_the_planted_chances_as_a_head_and_the_trees_use_it(sequenced):
    _, model, shop = opened(sequenced)
    ranking = Engine(snapshot_of(shop), model, Occasion(0)).rank(Requests.of(np.arange(200, dtype=np.int32)))
    users = shop.audience.labels["user_id"].cast(int).to_numpy()[ranking.slate.requests]
    truth = click_chances(users, shop.catalog.labels["item_id"].cast(int).to_numpy()[ranking.slate.items])
    for head in "sequence.click", "click":
        assert np.abs(ranking.heads[head] - truth).mean() < 0.08
    assert model.recipe.features.index("sequence.click") in model.scorer.splits.values["feature"]


def test_its_heads_can_be_weighed_in_the_value(sequenced):
    configure(
        sequenced,
        CONFIG + '[value]\ntarget = 0\nclick = 0\nwatch_time = 0\nthumbs_down = 0\n"sequence.click" = -1',
    )
    try:
        assert bait_share(sequenced) == 0
    finally:
        configure(sequenced, CONFIG)


def test_the_kernels_give_the_log_odds_that_training_saw(sequenced):
    config, model, shop = opened(sequenced)
    stored, recipe, cut = model.additions.sequence, recipe_for(shop, config), cuts_for(shop, config)[-1]
    lexicon, scaling = stored.lexicon(snapshot_of(shop), shop.plan), stored.weights.scaling
    torch.manual_seed(0)
    module = SequenceModule(
        stored.weights.vocabulary, lexicon.items, 64, 2, scaling, np.float32([0.5])
    ).eval()
    for own in module.parameters():
        own.data += 0.1 * torch.randn_like(own)
    additions = Additions(sequence=Network(module.exported()))
    plain, served = (
        head_examples(shop, recipe, config.scoring.venues, cut, *own) for own in ((), [additions])
    )
    found = np.full(len(plain.features), np.nan)
    for _, batch in batches_of(shop, plain, lexicon, scaling, [LABEL + "click"]):
        found[batch.rows] = module(on_device(batch, torch.device("cpu"))).detach().numpy()[..., 0]
    assert (served.features[:, -1], found.std() > 0.3) == (pytest.approx(found, abs=0.01), True)


def test_what_was_passed_over_counts_even_without_the_side_channel(make):
    """Even and odd users click on nothing else, so only their histories tell them apart."""
    shop = make(clicks_only(8000), feed_items(), config=f"{FEED_CONFIG}{FEW_TREES}side_channel = false")
    shop.train("sequence")
    configure(
        shop,
        FEED_CONFIG + '[value]\ntarget = 0\nclick = 0\n"sequence.click" = 1',
    )
    lists = (
        shop.recommend(list(range(100)), 20)
        .cast({"user_id": int, "item_id": int})
        .filter(pl.col("item_id") > 5)
    )
    assert (lists["user_id"] % 2 == lists["item_id"] % 2).mean() > 0.7  # By chance it is a half.


def test_surveys_build_on_it(make):
    rows = clicks_only()
    shop = make(
        rows,
        feed_items(),
        None,
        None,
        answers_about(rows),
        config=FEED_CONFIG
        + FEW_TREES
        + '[surveys]\nbudget = 0.5\n[value]\n"sequence.click" = 0.1\n[release]\nplan = { periods = 1 }',
    )
    shop.train("sequence")
    assert (bait_share(shop) < 0.1, shop.surveys().curves.height > 0) == (True, True)
    assert "is rated higher" in "".join(shop.releases.gate().evidence[0].findings)


def test_without_impressions_it_says_what_it_needs(own_copy):
    assert "learns from impressions" in own_copy.train("sequence").findings[-1]
