import re

import pytest
from playwright.sync_api import expect

from shelfwise.display import charts
from shelfwise.display.figures import figure
from tests.bars import MARKUP, ODD_ID
from tests.cli.test_cli import shelfwise


@pytest.mark.parametrize(
    ("options", "plots"), [((), 5), (("--challenger", "config", "--baseline", "popularity"), 3)]
)
def test_evaluate_writes_one_file_that_needs_no_other(page, own_copy, tmp_path, options, plots):
    shelfwise(
        "evaluate", own_copy.folder, "--periods", 1, "--html", file := tmp_path / "report.html", *options
    )
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator("svg.chart")).to_have_count(plots)
    assert asked == [file.as_uri()]
    assert (
        page.locator(".series.good .dot").first.evaluate("dot => getComputedStyle(dot).fill")
        == "rgb(23, 117, 58)"
    )


def test_a_notebook_shows_a_page_as_shelves(page, bar):
    shelves = bar.shelves("guest-3", rules={"pins": [ODD_ID]})
    page.set_content(shelves._repr_html_())
    expect(page.locator(".shelf h3")).to_have_text(
        shelves.slots.unique("row", maintain_order=True)["row_title"].to_list()
    )
    expect(page.locator(".card b")).to_have_text(shelves.slots["title"].to_list())
    assert (shelves.slots["title"][0], page.locator("img").count()) == (MARKUP, 0)


def test_an_interval_is_drawn_where_it_lies_and_its_label_stays_text():
    svg = charts.intervals([("<b>\0up", 2, 1, 4), ("down", -2, -4, -1), ("unknown", 1, None, None)]).svg
    zero, down, up = (
        [float(x) for x in own]
        for own in re.findall(r'class="series \w+"><path d="M([\d.]+) \S+ L([\d.]+)', svg)
    )
    assert (up[1] - zero[0]) == pytest.approx(4 * (up[0] - zero[0])) == zero[0] - down[0]
    assert ("<b>" in svg, "&lt;b&gt;" in svg, "unknown" in svg) == (False, True, False)


@pytest.mark.parametrize("values", [[0], [0, 0], [5], [1e-9, 2e-9], [-3, 1e12], [None, 1]])
def test_a_line_is_drawn_through_any_values(values):
    rows = [{"time": f"2024-01-0{n + 1}T00:00:00Z", "y": own} for n, own in enumerate(values)]
    assert charts.lines(rows, "time", "y").svg.count("<circle") == sum(own is not None for own in values)


@pytest.mark.parametrize(
    ("value", "unit", "written"),
    [
        (1234567, "", "1,234,567"),
        (0.012341, "", "0.01234"),
        (0.5, "%", "50%"),
        (-0.0, "", "0"),
        (100.0, "", "100"),
        (float("nan"), "", ""),
    ],
)
def test_figures(value, unit, written):
    assert figure(value, unit) == written
