"""What holds for every retriever and ranker, the example plug-in's too."""

import subprocess
import sys
from shutil import copytree

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from shelfwise import Workspace
from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.proposals import best_of
from shelfwise.candidates.requests import Requests
from shelfwise.candidates.slate import Slate
from shelfwise.candidates.sources import SOURCES, source_of
from shelfwise.core.arrays import NONE, one_list
from shelfwise.core.bundles import parts_of
from shelfwise.core.progress import SILENT
from shelfwise.engine.config import Config
from shelfwise.engine.engine import Engine
from shelfwise.evaluation.periods import last_periods, outcomes_in
from shelfwise.features.groups import features_of
from shelfwise.features.words import ranker_words
from shelfwise.models.inputs import Inputs
from shelfwise.models.net import Net, Sizes
from shelfwise.models.windows import latest_windows
from shelfwise.ranking.baselines import BASELINES, retriever_alone
from shelfwise.ranking.model import Model, Recipe, TrainingConfig
from shelfwise.snapshot.catalog import FOREVER, UNMEASURED
from shelfwise.snapshot.snapshot import snapshot_of
from shelfwise.training.neural.learner import Learner
from shelfwise.training.neural.modules import on_device
from shelfwise.training.pasts import past_of
from shelfwise.training.preparation import prepare
from shelfwise.training.retrievers import fit_retriever
from shelfwise.training.trainer import train
from shelfwise.training.tutor import Run
from shelfwise.workspace.engines import open_folder
from tests.clubs import EVERY_RANKER, EVERY_RETRIEVER, hobby_of
from tests.live import event, ids_in
from tests.worlds import campers, catalog, item_ids, ledger_of, log, requests_for, shown

EVERY = [*EVERY_RETRIEVER, *EVERY_RANKER]
MINORITY = {f"u{n}": hobby for n, hobby in enumerate(["camping", "chess", "cycling", "fishing", "sewing"], 1)}


@pytest.fixture(scope="module")
def stored(with_all):
    folder = open_folder(with_all.folder)
    model = folder.model("newest")
    return Engine(folder.snapshots.current(model.recipe.plan), model, Occasion(0))


@pytest.fixture(scope="module")
def learning(with_all, stored):
    config = replace(open_folder(with_all.folder).config, training=stored.model.recipe.training)
    return prepare(ledger_of(with_all), config).shop, config


@pytest.fixture(scope="module")
def trained_again(learning):
    return Engine(snapshot_of(learning[0]), train(*learning, SILENT).model, Occasion(0))


def alone(engine, name):
    model = engine.model
    if retriever := model.additions.retrievers.get(name):
        model = retriever_alone(name, retriever, model.recipe.plan, 5)
    else:
        model = model._replace(recipe=replace(model.recipe, weights={f"{name}.target": 1.0}))
    return Engine(engine.snapshot, model, engine.occasion)


def hobbies(engine, requests):
    return {hobby_of(item) for item in item_ids(engine, engine.lists(requests, 3)["item"])}


def test_popularity_gets_the_planted_answer_wrong(stored):
    model = Model("", Recipe(stored.model.recipe.plan, {"popular": 50}), BASELINES["popularity"])
    assert hobbies(Engine(stored.snapshot, model, Occasion(0)), requests_for(stored, *MINORITY)) == {"baking"}


@pytest.mark.parametrize("name", EVERY)
class TestEveryModel:
    def test_finds_each_users_hobby(self, stored, name):
        for user, hobby in MINORITY.items():
            assert hobbies(alone(stored, name), requests_for(stored, user)) == {hobby}

    def test_folds_in_a_new_user_from_their_events(self, stored, name):
        [user] = requests_for(stored, "u2").users
        starts, events = stored.snapshot.histories
        newcomer = Requests.one(None)._replace(later=one_list(events[starts[user] : starts[user + 1]].copy()))
        assert hobbies(alone(stored, name), newcomer) == {"chess"}

    def test_has_finite_scores_and_a_list_for_a_stranger(self, stored, name):
        engine = alone(stored, name)
        assert np.isfinite(engine.rank(requests_for(stored, "nobody", "u1")).values).all()
        assert len(engine.lists(requests_for(stored, "nobody"), 5)) == 5

    def test_gives_the_same_bits_alone_as_in_a_block(self, stored, name):
        engine, users = alone(stored, name), ["u1", "nobody", "u20", "u3"]
        apart = np.concatenate([engine.rank(requests_for(stored, user)).values for user in users])
        assert np.array_equal(engine.rank(requests_for(stored, *users)).values, apart)

    def test_as_stored_scores_as_another_training_with_its_seed(self, stored, trained_again, name):
        one, other = (alone(own, name).rank(requests_for(own, *MINORITY)) for own in (stored, trained_again))
        assert np.array_equal(one.slate.items, other.slate.items)
        assert np.array_equal(one.values, other.values)


@pytest.mark.parametrize("name", EVERY_RETRIEVER)
class TestEveryRetriever:
    def test_is_a_source_and_a_feature_of_the_trees(self, stored, name):
        engine = alone(stored, name)
        block = engine.block(requests_for(stored, "u1"))
        proposals = block.matches[name].best(block.search, 5).values
        best = proposals["key"][proposals["score"].argmax()]
        assert hobby_of(*item_ids(engine, [int(best)])) == "camping"
        assert f"{name}.score" in stored.model.recipe.features

    def test_filters_before_it_cuts(self, stored, name):
        engine, requests = alone(stored, name), requests_for(stored, "u1")

        def picks(requests):
            block = engine.block(requests)
            return best_of(SOURCES[source_of(name)](block, 3), block.eligibility, 3)[0]

        first = picks(requests)
        assert len({*first, *picks(requests._replace(excluded=one_list(first)))} - {NONE}) == 6

    @pytest.mark.parametrize(
        "events", [campers(), [("one", "tent", 0), ("two", "lamp", 1)], [("one", "tent", 0)]]
    )
    def test_copes_with_tiny_data(self, stored, untrained, make, name, events):
        items = catalog([(own, f"camping {own}") for own in ("tent", "stove", "lamp", "camping1")], "title")
        workspace = make(log(events), items)
        shop = prepare(ledger_of(workspace), open_folder(workspace.folder).config).shop
        shop, model = shop._replace(folder=untrained.folder), stored.model.additions.retrievers[name].model
        model = replace(model, epochs=1) if model.needs == "neural" else model
        fitted = fit_retriever(shop, FOREVER, model, {}, Run(name, 0, SILENT, None))
        engine = Engine(snapshot_of(shop), retriever_alone(name, fitted, shop.plan, 5), Occasion(0))
        values = engine.rank(Requests.of(np.array([0, NONE], np.int32))).values
        assert len(values) > 0
        assert np.isfinite(values).all()


def test_the_same_seed_gives_the_same_id(stored, trained_again):
    for name, weights in stored.model.additions.by_name().items():
        again = dict(parts_of(trained_again.model.additions.by_name()[name]))
        assert [part for part, own in parts_of(weights) if not np.array_equal(own, again[part])] == [], name
    assert stored.model.recipe == trained_again.model.recipe
    assert stored.model.id == trained_again.model.id


def in_torch(weights):
    net = Learner(Sizes())
    for name, array in weights.items():
        net.module.register_parameter(name, torch.nn.Parameter(torch.tensor(array)))
    net.module.eval()
    return net


@pytest.mark.parametrize("name", EVERY_RANKER)
def test_a_ranker_is_served_as_torch_trained_it(stored, name):
    slate, ranker = (
        Slate(*stored.candidates(requests_for(stored, "u1", "nobody"))),
        stored.model.additions.rankers[name],
    )
    [fit] = ranker.fits
    words = ranker_words(slate, ranker.lexicon(stored.snapshot, stored.model.recipe.plan))
    inputs = Inputs(
        fit.scales.numbers(np.hstack(features_of(slate))), words, np.ones((len(slate), 2), np.float32)
    )
    trained = ranker.model.scores(in_torch(fit.weights), on_device(inputs, torch.device("cpu")))
    assert trained.std() > 0.1
    assert ranker.model.scores(Net(fit.weights), inputs) == pytest.approx(trained.detach().numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "table"), [("youtube", "vectors"), ("two_tower", "ids"), ("sasrec", "vectors")]
)
def test_a_neural_retriever_is_served_as_torch_trained_it(stored, learning, name, table):
    retriever = stored.model.additions.retrievers[name]
    histories = past_of(learning[0], FOREVER, retriever.model, {}).past.histories
    net, windows = (
        in_torch(retriever.weights.weights),
        on_device(latest_windows(histories, 50), torch.device("cpu")),
    )
    vectors = getattr(net.module, table)
    trained = retriever.model.users(net, windows, vectors[windows.items] if table == "ids" else vectors)
    assert retriever.queries(histories)[:, 0] == pytest.approx(trained.detach().numpy(), abs=1e-4)


@pytest.fixture(scope="module")
def last_week(tmp_path_factory, grocer):
    """Each head's chances for the grocer's last week, from a training before it, and what was then taken."""
    ledger = ledger_of(Workspace.create(tmp_path_factory.mktemp("grocer"), *grocer))
    config = Config(training=TrainingConfig(trees=20).adding(*EVERY_RANKER))
    whole = prepare(ledger, config).shop
    [period] = last_periods(whole.log.times, whole.plan.horizon, 1)
    shop, outcomes = prepare(ledger.before(period.start), config).shop, outcomes_in(whole.log, period)
    engine = Engine(snapshot_of(shop), train(shop, config, SILENT).model, Occasion(0))
    ranking = engine.rank(Requests.of(outcomes.users))
    return ranking.heads, outcomes.grades_of(outcomes.users[ranking.slate.requests], ranking.slate.items)


@pytest.mark.parametrize("name", EVERY_RANKER)
def test_a_rankers_chances_come_true(last_week, name):
    heads, taken = last_week
    chances = heads[f"{name}.target"]
    for part in chances > np.quantile(chances, 0.9), chances <= np.quantile(chances, 0.9):
        assert chances[part].sum() == pytest.approx(taken[part].sum(), rel=0.2, abs=8)


def test_an_item_that_no_model_has_seen_is_scored_and_borrows_a_vector(with_all, tmp_path):
    workspace = Workspace.open(copytree(with_all.folder, tmp_path / "copy"))
    workspace.import_data(
        log([("late", "tarp", 57)]), catalog([("tarp", "camping tarp", "camping")], "title", "category")
    )
    assert len(workspace.recommend("late")) == 12
    folder = open_folder(workspace.folder)
    model = folder.model("newest")
    engine = Engine(folder.snapshots.current(model.recipe.plan), model, Occasion(0))
    [tarp], block = (
        engine.snapshot.catalog.ids.places(["tarp"]),
        engine.block(requests_for(engine, "u1", "u2")),
    )
    for name, matches in block.matches.items():
        camper, chess_player = matches.scores(np.arange(2, dtype=np.int32), np.full(2, tarp))[:, 0]
        if name in ("session2vec", "two_tower", "text", "vectors"):
            assert camper > chess_player + 0.3
            assert tarp in matches.best(block.search, 10).values["key"]
        else:
            assert camper == chess_player == np.float32(UNMEASURED)


def test_a_live_page_follows_a_new_users_events_and_can_be_replayed(with_all, tmp_path, serve):
    workspace = Workspace.open(copytree(with_all.folder, tmp_path / "copy"))
    live = serve(workspace, model=workspace.status().candidate)
    assert ids_in(live.post("recommendations", user_id="u3")) == shown(workspace.recommend("u3"))
    live.post("events", events=[event("fresh", f"sewing{n}") for n in range(3)])
    answer = live.post("recommendations", user_id="fresh", top=3, explain=True)
    assert {hobby_of(item) for item in ids_in(answer)} == {"sewing"}
    assert {"als", "sasrec", "plug_ins"} <= {source for item in answer["items"] for source in item["sources"]}
    assert live.replay(answer).is_exact


def test_answers_need_no_training_library(with_all):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "implicit", "sentence_transformers", "lightgbm", "faiss"]))
from shelfwise import Workspace
print(*Workspace.open({str(with_all.folder)!r}).recommend("u1")["item_id"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == shown(with_all.recommend("u1")), done.stderr
