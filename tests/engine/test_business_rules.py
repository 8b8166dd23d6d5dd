import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfwise import InputError, Workspace
from shelfwise.pages.composers import COMPOSERS
from tests.worlds import AISLES, catalog, configure, day, grocer, log, shown

WORLD = grocer(seed=5, per_aisle=80)  # too large to be scored whole
ITEMS = WORLD.items.with_columns(
    price=pl.int_range(pl.len()) % 20 + 1.0, hidden=pl.int_range(pl.len()) % 11 == 0
)
USERS = ["u1", "u2", "a stranger"]
MODELS = [None, "rules"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The shop, and what each user may never see: u1 has turned against four items, and u2 avoids soap."""
    workspace = Workspace.create(tmp_path_factory.mktemp("rules"), WORLD.events, ITEMS)
    configure(workspace, "[training]\npages = 300")
    assert workspace.train("generator").learned
    disliked = shown(workspace.recommend("u1", top=4))
    workspace.import_data(
        log([("u1", item, 98, ("dismiss", "thumbs_down")[n % 2]) for n, item in enumerate(disliked)], "type")
    )
    workspace.profile("u2", avoid="category=Soap")
    return workspace, {
        "u1": set(disliked),
        "u2": set(shown(ITEMS.filter(category="Soap"))),
        "a stranger": set(),
    }


item_lists = st.lists(st.sampled_from(shown(ITEMS)), max_size=8)


@pytest.mark.parametrize("model", MODELS)
@given(
    aisles=st.sets(st.sampled_from(AISLES), min_size=1),
    dearest=st.integers(0, 20),
    exclude=item_lists,
    pins=item_lists,
    factor=st.sampled_from([0.01, 1, 50]),
    top=st.sampled_from([1, 12, 300, 1000]),
    compose=st.sampled_from(list(COMPOSERS)),
)
def test_nothing_barred_is_shown_and_nothing_is_lost(
    shop, model, aisles, dearest, exclude, pins, factor, top, compose
):
    workspace, never = shop
    rules = {
        "only": ["category=" + "|".join(sorted(aisles)), f"price<={dearest}"],
        "hide": ["brand=brand 3"],
        "exclude": exclude,
        "pins": pins,
        "boosts": [{"where": ["brand=brand 4"], "factor": factor}],
    }
    qualifying = ITEMS.filter(
        pl.col("category").is_in(aisles),
        pl.col("price") <= dearest,
        pl.col("brand") != "brand 3",
        ~pl.col("hidden"),
    )
    lists = workspace.recommend(USERS, top, model=model, rules=rules)
    pages = workspace.pages(USERS, model=model, compose=compose, rules=rules)
    for user in USERS:
        eligible = set(shown(qualifying)) - set(exclude) - never[user]
        listed, page = lists.filter(user_id=user), pages.filter(user_id=user)
        for answer in listed, page, workspace.similar("i5", user=user, model=model, rules=rules):
            assert set(shown(answer)) <= eligible
            assert answer["item_id"].is_unique().all()
            assert answer["score"].is_finite().all()
        assert listed.height == min(top, len(eligible))
        assert page["row"].n_unique() == 6 or page.height > len(eligible) - 3
        pinned = [item for item in dict.fromkeys(pins) if item in eligible]
        assert shown(listed)[: len(pinned)] == pinned[:top]
        assert len(eligible) < 3 or shown(page)[: len(pinned)] == pinned


@pytest.mark.parametrize("model", MODELS)
class TestEveryModel:
    def test_a_narrow_filter_still_fills_the_page(self, shop, model):
        page = shop[0].pages("a stranger", model=model, rules={"only": ["category=Pets"]})
        assert page.height >= 44
        assert page["row"].n_unique() == 6

    def test_caps_hold_over_a_whole_page_and_list(self, shop, model):
        rules = {"caps": {"brand": 4, "category": 6}}
        for answer in (
            shop[0].pages("u2", model=model, rules=rules),
            shop[0].recommend("u2", 40, model=model, rules=rules),
        ):
            about = answer.join(ITEMS, on="item_id")
            assert about.height >= 38
            assert about["brand"].value_counts()["count"].max() == 4
            assert about["category"].value_counts()["count"].max() <= 6

    def test_a_boost_brings_in_what_no_source_proposed(self, shop, model):
        wanted = shown(shop[0].recommend("u1", top=1000, model=model))[500]
        rules = {"boosts": [{"where": [f"item_id={wanted}"], "factor": 1000}]}
        assert wanted in shown(shop[0].recommend("u1", model=model, rules=rules))


def test_the_config_acts_at_once_and_a_request_cannot_loosen_it(own_copy, grocer):
    best = shown(own_copy.recommend("u1"))[0]
    window = (
        f'{{ where = ["item_id={best}"], start = {day(200).isoformat()}Z, end = {day(210).isoformat()}Z }}'
    )
    configure(own_copy, f"[business]\ncaps.category = 1\nwindows = [{window}]")
    lists = [
        own_copy.recommend("u1", at=day(when), rules={"caps": {"category": 9}}) for when in (199.9, 200, 210)
    ]
    assert [best in shown(listed) for listed in lists] == [False, True, False]
    assert lists[0].height == 10


def test_a_requests_window_cannot_reopen_what_the_config_has_closed(own_copy):
    configure(own_copy, f'[business]\nwindows = [{{ where = ["item_id=i5"], end = {day(1).isoformat()}Z }}]')
    rules = {"windows": [{"where": ["item_id=i5"]}, {"where": ["item_id=i6"], "end": day(1)}]}
    assert not {"i5", "i6"} & set(shown(own_copy.recommend("u1", 400, rules=rules)))
    assert own_copy.explain("u1", rules=rules).removed["outside its windows"] == 2


def test_an_item_may_have_several_windows(trained):
    spans = [{"where": ["item_id=i5"], "start": day(start), "end": day(start + 5)} for start in (200, 300)]
    lists = [trained.recommend("u1", 400, at=day(when), rules={"windows": spans}) for when in (201, 250, 301)]
    assert ["i5" in shown(listed) for listed in lists] == [True, False, True]


@pytest.mark.parametrize("compose", COMPOSERS)
def test_pins_that_overflow_the_first_row_lead_the_next(generative, compose):
    pins = shown(generative.recommend("u1", top=100))[-11:]
    page = shown(generative.pages("u1", compose=compose, rules={"pins": pins}))
    assert page[:8] == pins[:8]
    assert set(pins) <= set(page)
    assert not set(pins) & set(shown(generative.pages("u1", compose=compose, page=2, rules={"pins": pins})))


def test_a_pin_that_is_out_of_stock_leaves_its_group_to_the_next_pin(make):
    rows = [
        ("large", "shirt", True),
        ("medium", "shirt", True),
        ("small", "shirt", False),
        ("hat", None, True),
    ]
    workspace = make(None, catalog(rows, "group_id", "in_stock"))
    assert shown(workspace.recommend("ann", rules={"pins": ["small", "hat", "medium"]})) == ["hat", "medium"]


def test_explain_accounts_for_every_product(shop):
    explanation = shop[0].explain("u2", rules={"only": ["price<=10"]})
    visible = ITEMS.filter(~pl.col("hidden"))
    assert {name: count for name, count in explanation.removed.items() if count} == {
        "hidden": ITEMS.height - visible.height,
        "only price<=10": visible.filter(pl.col("price") > 10).height,
        "excluded by the profile": visible.filter(pl.col("price") <= 10, category="Soap").height,
    }
    assert explanation.products - sum(explanation.removed.values()) == explanation.eligible
    assert explanation.shown == 48


def test_explain_says_what_became_of_an_item(shop):
    workspace, never = shop
    page, everything = workspace.pages("u1"), shown(workspace.recommend("u1", top=1000))
    slot = page.row(9, named=True)
    assert (
        f"is shown in row {slot['row']}, position {slot['position']}"
        in workspace.explain("u1", slot["item_id"]).item
    )
    assert "Removed: hidden" in workspace.explain("u1", "i11").item
    assert "Removed: disliked" in workspace.explain("u1", min(never["u1"])).item
    assert "number 2 of" in workspace.explain("u1", everything[1], top=1).item
    assert any("no source" in workspace.explain("u1", item).item for item in everything[-5:])
    assert "cap" in workspace.explain("u1", everything[30], rules={"caps": {"category": 1}}).item


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"only": ["colour=red"]}, "no column 'colour'"),
        ({"caps": {"brand": 0}}, "caps"),
        ({"filter": []}, "`filter`"),
    ],
)
def test_a_rule_that_cannot_be_is_refused(shop, rules, message):
    with pytest.raises(InputError, match=message):
        shop[0].pages("u1", rules=rules)
