import itertools
import subprocess
import sys
from contextlib import contextmanager
from shutil import copytree

import numpy as np
import polars as pl
import pytest
import torch

from shelfwise import InputError, Workspace
from shelfwise.candidates.requests import Requests
from shelfwise.core.arrays import NONE
from shelfwise.core.progress import Progress
from shelfwise.networks.networks import Network
from shelfwise.pages import generating
from shelfwise.pages.composers import COMPOSERS, expected, hybrid
from shelfwise.pages.drafts import Draft
from shelfwise.pages.layout import PageConfig
from shelfwise.pages.shelves import shelves_of
from shelfwise.releases.candidates import Asked, candidate_for
from shelfwise.training.neural import fitting, lessons
from shelfwise.training.neural.generator_module import GeneratorModule
from shelfwise.training.neural.lessons import Teaching, lesson_of, page_values
from shelfwise.training.neural.modules import on_device
from shelfwise.workspace.engines import Engines, engine_for, open_folder
from tests.cli.test_cli import shelfwise
from tests.feeds import BAIT, FEED_CONFIG, feed, feed_items
from tests.live import event
from tests.pages.test_pages import expected_value
from tests.servers import SLOT_COLUMNS, slots_of
from tests.worlds import FEW_TREES, SMALL_GENERATOR, catalog, configure, log, shown

USERS = [f"u{n}" for n in range(40)]


@pytest.fixture
def copy(generative, tmp_path):
    return Workspace.open(copytree(generative.folder, tmp_path / "copy"))


@pytest.fixture(scope="module")
def engine(generative):
    return engine_for(Engines(generative.folder).loaded({}), {})


def materials(engine, config=PageConfig()):  # noqa: B008
    ranking, layout = (
        engine.rank_for_page(Requests.of(np.arange(30, dtype=np.int32)), config),
        engine.layout(config),
    )
    return ranking, shelves_of(ranking, config.row_kinds, layout), layout


@pytest.mark.parametrize("config", [PageConfig(), PageConfig(9, 5, min_length=5, pinned=("trending",))])
def test_every_composer_draws_on_the_same_rows_and_items(engine, config):
    ranking, shelves, layout = given = materials(engine, config)
    for composer in COMPOSERS.values():
        rows, slots = composer(*given)
        for request, row in np.argwhere(rows != NONE):
            shelf, items = shelves.table[rows[request, row]], slots[request, row]
            assert shelves.starts[request] <= rows[request, row] < shelves.starts[request + 1]
            assert set(items[items != NONE]) <= set(shelves.members[shelf["start"] : shelf["end"]])
    # And the masks withhold none: trusting the ranker alone, the hybrid has the rows of `expected`.
    ours, theirs = hybrid(*given, trust=1e12), expected(*given)
    assert ours.rows.tolist() == theirs.rows.tolist()
    worths = [page_values(own, layout.weights, ranking.values) for own in (ours, theirs)]
    assert (np.all(worths[0] >= worths[1] - 1e-6), np.any(worths[0] > worths[1] + 1e-4)) == (True, True)
    draft = Draft(ranking, shelves, layout)
    assert config.pinned or len(draft.next_row().figures) == shelves.starts[-1]


def test_the_kernels_give_the_logits_that_training_saw(engine, monkeypatch):
    torch.manual_seed(0)
    given, random = materials(engine), np.random.default_rng(0)
    stored = engine.model.additions.generator
    lexicon, nothing = (
        stored.lexicon(engine.snapshot, engine.model.recipe.plan),
        np.zeros(len(given[0].slate)),
    )
    monkeypatch.setattr(lessons, "by_outlook", lambda options: options.figures["worth"])
    lesson = lesson_of(Draft(*given), lexicon, Teaching(None, lambda row: nothing), random)
    samples = [own.figures[own.is_present].astype(np.float32) for own in (lesson.rows, lesson.items)]
    module = GeneratorModule(stored.weights.vocabulary, lexicon.items, 64, 3, samples).eval()
    for own in module.parameters():
        own.data += 0.1 * torch.randn_like(own)
    rows, items, _ = (own.detach().numpy() for own in module(on_device(lesson, torch.device("cpu"))))

    # The kernels are led along the same page, and say what they think of each of its tokens.
    draft, found = Draft(*given), []
    writer, logits = generating.Writer(network := Network(module.exported()), draft), generating.Writer.logits
    monkeypatch.setattr(generating.Writer, "logits", lambda *own: found.append(logits(*own)) or found[-1])
    pointer, slate = network.weights.items, given[0].slate
    words = writer.words_of(generating.tokens_of(len(slate), slate.items))
    sides = pointer.sides(generating.item_figures(given[0]))
    for row in range(6):
        writer.begin_row(1e12)
        writer.read_row(generating.HEADING, 0)
        assert np.abs(found[-1][:, None] - rows[:, row, 0]).min(axis=0).max() < 0.01
        for start, end in generating.steps_of(8):
            options = draft.open_items()
            assert writer.logits(pointer, words, sides, options)[options.starts[:-1]] == pytest.approx(
                items[:, row, start], abs=0.02
            )
            draft.place(options, None, start, end)
            writer.read_row(start, end)


def test_it_has_learned_what_makes_a_page_worth_something(generative, engine):
    usual, written = (
        expected_value(generative.pages(USERS, compose=own)) for own in ("expected", "generator")
    )
    ranking, _, layout = given = materials(engine)
    alone, best = (
        (np.append(ranking.values, 0)[own.slots] * layout.weights).sum()
        for own in (hybrid(*given, 0), expected(*given))
    )
    assert (written > 0.75 * usual, alone > 0.97 * best) == (True, True)


def test_a_new_item_is_known_by_its_content(copy):
    copy.import_data(items=catalog([("novelty", "Pets")], "category"))
    loaded = Engines(copy.folder).loaded({})
    lexicon = loaded.model.additions.generator.lexicon(loaded.snapshot, loaded.model.recipe.plan)
    pet = loaded.items().filter(pl.col("category").list.contains("Pets"), pl.col("item_id") != "novelty")[
        "item_id"
    ][0]
    new, old = lexicon.items[loaded.snapshot.catalog.products_of(["novelty", pet])]
    assert (new[0] != old[0], new[1] > 0, new[1] in old) == (True, True, True)
    pages = copy.pages(
        "u1", 1, 100, compose="generator", row_kinds=["new_arrivals"], rules={"pins": ["novelty"]}
    )
    assert shown(pages)[0] == "novelty"


def test_a_training_that_was_cut_short_goes_on_and_ends_the_same(generative, copy, monkeypatch, caplog):
    class Interrupting(Progress):
        @contextmanager
        def task(self, description, total=None):
            yield self.advance if description.startswith("Training") else lambda steps: None

        def advance(self, steps):
            if (steps and next(counter)) == 7:
                raise KeyboardInterrupt

    counter = itertools.count(1)
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        Workspace.open(copy.folder, progress=Interrupting()).train("generator")
    monkeypatch.undo()
    with caplog.at_level("INFO", "shelfwise"):
        assert copy.train("generator").model == generative.status().candidate
    assert ("from step 7 of" in caplog.text, (copy.folder / "checkpoints").exists()) == (True, False)
    assert copy.releases.reproduce(generative.status().candidate).is_identical


def test_it_learns_from_logged_pages_what_people_did_with_them(make):
    rows = (
        feed(4000)
        .drop("play_time")
        .with_columns(row=pl.col("position") // 2, position=pl.col("position") % 2)
    )
    config = f"{FEED_CONFIG}{SMALL_GENERATOR}\n[value]\nthumbs_down = -5\n[pages]\nrows = 2\ncols = 4"
    shop = make(rows, feed_items(), config=config)
    finding = shop.train("generator").findings[-1]
    assert int(finding.partition(" logged")[0].split()[-1].replace(",", "")) > 500
    assert BAIT[shop.pages(list(range(50)), compose="generator")["item_id"].cast(int)].mean() < 0.1


@pytest.mark.parametrize("compose", ["hybrid", "generator"])
def test_the_live_page_is_the_batch_page_and_a_stranger_gets_expected(copy, serve, compose):
    live = serve(copy, model=copy.status().candidate)
    live.send(*(event(user, "i3", "click") for user in USERS))
    live.refresh()
    batch = copy.pages(USERS, 5, 7, compose=compose).partition_by("user_id", as_dict=True)
    for user in USERS:
        page = live.post("page", user_id=user, rows=5, cols=7, compose=compose)
        assert (slots_of(page), page["compose"], page["fallback"]) == (
            batch[user,][SLOT_COLUMNS].rows(),
            compose,
            None,
        )
    assert live.replay(page).is_exact
    page, usual = (live.post("page", user_id="nobody", compose=own) for own in (compose, "expected"))
    assert (page["rows"], page["compose"], page["fallback"]) == (usual["rows"], "expected", "unknown_user")


def test_without_a_generator_expected_stands_in_and_says_so(own_copy, serve, caplog):
    assert own_copy.pages("u1", compose="hybrid").equals(own_copy.pages("u1"))
    assert "has no generator" in caplog.text
    page = serve(own_copy, model=own_copy.status().candidate).post("page", user_id="u1", compose="hybrid")
    assert (page["compose"], page["fallback"]) == ("expected", "generator_missing")
    with pytest.raises(InputError, match="needs a generator"):
        own_copy.releases.promote(compose="hybrid")
    assert (
        "needs a generator"
        in own_copy.evaluate_pair(baseline="newest", challenger="newest:hybrid", periods=1).verdict
    )


def test_asking_for_a_composer_that_the_release_lacks_is_not_held_against_it(own_copy, serve):
    configure(own_copy, '[pages]\ncompose = "hybrid"\n[release]\nplan = { periods = 1 }')
    promoted = own_copy.releases.promote(
        compose="expected", force=True, reason="Its gate is looked at below."
    )
    assert "needs a generator" not in "".join(promoted.evidence[0].findings)
    live = serve(own_copy)
    pages = [live.post("page", user_id=f"u{n}", compose="hybrid") for n in range(150)]
    live.await_log(pages[-1]), live.tick()
    assert own_copy.releases.decisions()[-1].action == "promote"


def test_pages_need_no_torch_and_training_says_how_to_get_it(generative):
    script = f"""
import sys
sys.modules["torch"] = None
import shelfwise
shop = shelfwise.Workspace.open({str(generative.folder)!r})
print(shop.pages("u1", compose="hybrid").height)
shop.train("generator")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.stdout, "InputError: Training generator needs torch" in done.stderr) == ("48\n", True)


def test_a_log_that_is_too_short_or_a_wrong_name_is_told_so(make, generative):
    assert (
        "no model to add called 'gpt'"
        in shelfwise("train", generative.folder, "--with", "gpt", code=2).stderr
    )
    assert not make(log([("ann", "tea", 1)])).train(["generator", "sequence"]).learned


@pytest.mark.parametrize(("margin", "winner"), [(0.5, "expected"), (0, "hybrid")])
def test_hybrid_goes_forward_only_if_it_wins_and_the_record_says_by_how_much(copy, margin, winner):
    configure(copy, SMALL_GENERATOR + f"\n[release]\nplan = {{ periods = 1, margin = {margin} }}")
    promoted = copy.releases.promote(force=True, reason="The gate is not in question.")
    contests = [own for own in copy.releases.decisions() if own.action == "composer"]
    assert (promoted.release.compose, [own.release.compose for own in contests]) == (winner, [winner])
    assert f"{winner} goes forward" in "".join(promoted.notes)
    assert "page_ndcg" in contests[0].evidence[0].findings[0]
    copy.import_data(log([("u1", "i1", 99)]))
    configure(copy, FEW_TREES + "pages = 100\n[release]\nplan = { periods = 1, margin = 0.5 }")
    if winner == "hybrid":  # It has won its place, so a retraining holds no contest.
        copy.train("generator")
        asked = candidate_for(Asked("ann"), open_folder(copy.folder), promoted.standing)
        assert (asked.compose, asked.model != promoted.release.model) == ("hybrid", True)
    copy.train()
    assert copy.releases.promote(force=True, reason="It has no generator.").release.compose == "expected"
