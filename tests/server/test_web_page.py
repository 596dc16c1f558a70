"""The web page, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect
from served import serving
from support import write_vault

pytestmark = pytest.mark.slow

QUESTION = "Where was the designer of the Heron pump born?"
HOSTILE = """---
title: "<img src=x onerror=alert(1)> Zeppelin"
"<b>key</b>": "[x](javascript:alert(1))"
---
<script>alert(1)</script> <img src="http://127.0.0.1:9/a.png"> ![b](http://127.0.0.1:9/b.png)

[a](javascript:alert(1)) [b](data:text/html,x) [c](//127.0.0.1:9) [[<i onclick=x>|"><b>d]]

| [[Heron pump#Parts\\|pump]] |
|--:|
| [site](https://example.com) |
"""


@pytest.fixture(scope="module")
def server(example, tmp_path_factory):
    vault = shutil.copytree(example, tmp_path_factory.mktemp("web") / "vault")
    shutil.rmtree(vault / ".wikimem/journal", ignore_errors=True)
    with serving(write_vault(vault, {"a #1?.md": HOSTILE})) as served:
        served("status")
        yield served


@pytest.fixture
def visit(browser, server):
    """Open the page. It may raise no error, and ask no other server for anything."""
    faults, pages = [], []

    def opened(**options):
        pages.append(page := browser.new_context(reduced_motion="reduce", **options).new_page())
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        page.goto(f"{server.url}/#token={server.token}")
        page.wait_for_selector(".row")
        return page

    expect.set_options(timeout=60_000)
    yield opened
    for page in pages:
        page.context.close()
    assert faults == []


def test_the_keyboard_asks_opens_and_goes_back_and_a_thumb_teaches(visit, server):
    page = visit()
    assert server.token not in page.url
    page.keyboard.type(QUESTION)
    expect(page.locator(".result").first).to_contain_text("Heron pump ─ designer → Mira Holt")
    assert page.evaluate("focus.routes[0].page.path") == "people/Mira Holt.md"
    assert not list(server.vault.glob(".wikimem/journal/asks*"))
    page.keyboard.press("Enter")
    expect(page.locator(".sheet > h1")).to_have_text("Mira Holt")
    assert page.get_attribute("a.button", "href").startswith("obsidian://open?path=")
    page.locator("footer .row", has_text="Heron pump").first.click()
    expect(page.locator("article table")).to_be_visible()
    for key in "Escape", "ArrowDown":
        page.keyboard.press(key)
        expect(page.locator("#reader")).to_be_hidden()
    expect(page.locator(".result .row").first).to_be_focused()
    page.locator(".thumb.good").first.click()
    expect(page.locator("#status")).to_contain_text("Noted")
    assert list(server.vault.glob(".wikimem/journal/feedback*"))


def test_a_notes_markup_does_nothing(visit):
    page = visit()
    page.fill("#search", "Zeppelin")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_contain_text("<script>alert(1)</script>")
    assert page.locator("#reader :is(script, img, b, i), #panel img").count() == 0
    links = [link.get_attribute("href") for link in page.locator("article a").all()]
    assert links == ["#/page/projects%2FHeron%20pump.md/Parts", "https://example.com"]
    page.click("article a")
    expect(page.locator(".found")).to_have_text("Parts")


def test_a_fact_is_forgotten_and_restored_in_chinese_on_a_narrow_dark_screen(visit, server):
    server("remember", text="I keep bees.")
    page = visit(locale="zh-CN", color_scheme="dark", viewport={"width": 360, "height": 640})
    expect(page.locator("#graph")).to_be_in_viewport(ratio=1)
    page.get_by_text("记忆").click()
    for button, facts in ("忘记", 0), ("恢复", 1):
        page.get_by_role("button", name=button).click()
        expect(page.locator(".timeline li:not(.past)")).to_have_count(facts)
        assert len(server("memories")["memories"]) == facts
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.get_attribute("html", "class") == "dark"


def test_without_the_token_it_shows_nothing_and_says_what_to_do(browser, server):
    with browser.new_context() as context:
        (page := context.new_page()).goto(server.url)
        expect(page.locator("#status")).to_contain_text("Open the link")
        assert "Heron" not in page.content()
