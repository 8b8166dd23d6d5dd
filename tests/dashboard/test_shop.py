"""The demo shop, in a real browser."""

from playwright.sync_api import expect

from tests.bars import MARKUP, ODD_ID
from tests.servers import eventually

ON_SCREEN = """cards => cards.filter((card) => {
  const box = card.getBoundingClientRect(), shelf = card.parentElement.getBoundingClientRect();
  const wide = Math.min(box.right, shelf.right) - box.left;
  const high = Math.min(box.bottom, innerHeight) - box.top;
  return wide > 0 && wide * high >= box.width * box.height / 2;
}).map((card) => card.dataset.item)"""


def items_on(page):
    return page.locator("main .card").evaluate_all("cards => cards.map((card) => card.dataset.item)")


def user_of(page):
    expect(page.locator("#who")).to_contain_text("You are")
    return page.locator("#who").inner_text().removeprefix("You are ")


def sent(stage, user, kind):
    return [event["item_id"] for event in stage.client.export_user(user).events if event["type"] == kind]


def test_onboarding_a_click_thumbs_and_a_survey(page, stage, bar):
    secrets = []
    page.on("response", lambda response: response.url.startswith(stage.shop) and secrets.append(response))
    page.goto(stage.shop)
    page.locator(".picks input").first.check()
    page.get_by_label("Gluten").check()
    page.get_by_role("button", name="Show my page").click()
    expect(page.locator("main .card").first).to_contain_text("% match")
    user, before = user_of(page), items_on(page)
    assert "beer-01" not in before
    assert not [own.url for own in secrets if "swk_" in own.text()]

    def is_asked():
        """A page goes out without its prompt when the disk is slow."""
        expect(page.locator("main .card").first).to_be_visible()
        if not (is_there := page.locator(".survey").is_visible()):
            page.reload()
        return is_there

    eventually(is_asked)
    page.locator(".survey").get_by_label("1").check()
    page.get_by_label("not for me").and_(page.get_by_role("radio")).check()
    page.get_by_label("Anything else?").fill("Too sweet")
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".survey")).to_have_text("Thank you.")
    assert bar.survey_answers(user).select("answer", "reason", "text").rows() == [
        ("1", "not_for_me", "Too sweet")
    ]

    page.locator("main .card .open").last.press("Enter")
    expect(page.locator("dialog .card").first).to_be_visible()
    page.get_by_role("button", name="Add to basket").press("Enter")
    eventually(lambda: items_on(page) != before)
    assert sent(stage, user, "click") == sent(stage, user, "cart") == before[-1:]

    disliked = items_on(page)[0]
    page.get_by_role("button", name="Not for me").first.click()
    expect(page.locator(f'main [data-item="{disliked}"]')).to_have_count(0)


def test_only_cards_on_screen_are_impressions_and_more_rows_repeat_none(page, stage):
    page.set_viewport_size({"width": 500, "height": 620})
    page.goto(stage.shop)
    page.get_by_role("button", name="Show my page").click()
    expect(page.get_by_role("button", name="More rows")).to_be_visible()
    user, first = user_of(page), items_on(page)
    visible = page.locator("main .card").evaluate_all(ON_SCREEN)
    assert 0 < len(visible) < len(first) / 2
    eventually(lambda: page.wait_for_timeout(200) or sent(stage, user, "impression"))
    assert sorted(sent(stage, user, "impression")) == sorted(visible)
    page.get_by_role("button", name="More rows").click()
    eventually(lambda: len(items_on(page)) > len(first))
    assert len(set(items_on(page))) == len(items_on(page))
    eventually(lambda: page.wait_for_timeout(200) or set(sent(stage, user, "impression")) - set(first))


def test_a_title_of_markup_stays_text(page, stage, bar):
    bar.pin(ODD_ID)
    eventually(lambda: stage.client.recommendations("guest-1").items[0].item_id == ODD_ID)
    page.goto(stage.shop)
    page.get_by_role("button", name="Shop as a regular").click()
    expect(page.locator("main .card b").first).to_have_text(MARKUP)
    bar.pin(ODD_ID, False)
    assert page.title() == "The demo shop"
