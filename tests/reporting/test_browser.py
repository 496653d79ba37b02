import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from ..tiny import read_json
from .conftest import HOSTILE

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="there is no Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def page(browser, run):
    """Every test also shows that the page has no error, and asks for nothing but itself."""
    page, errors, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (run / "report.html").as_uri())
    yield page
    page.close()
    assert (errors, requests) == ([], [address])


def test_filters_narrow_the_examples(page, run):
    expect(page.locator("#found")).to_have_text("43 of 43 questions")
    expect(page.locator("article")).to_have_count(20)
    page.click("#more")
    expect(page.locator("article")).to_have_count(40)

    def count_outcome(outcome):
        options = page.locator(f"#outcome option[value='{outcome}']")
        if not options.count():
            return 0
        page.select_option("#outcome", outcome)
        assert all(outcome in note for note in page.locator("article .note").all_inner_texts())
        return int(page.inner_text("#found").split()[0])

    figures = read_json(run / "report.json")
    gain = figures["rounds"][figures["final"]]["gain"]["em"]
    assert count_outcome("Fixed") - count_outcome("Broken") == round(gain * 43 / 100) > 0
    page.select_option("#outcome", "")
    page.select_option("#type", "Where")
    assert set(page.locator(".question").all_inner_texts()) == {"Where is it?"}
    n_found = 0
    for option in page.locator("#confidence option").all()[1:]:
        page.select_option("#confidence", band := option.get_attribute("value"))
        least, most = map(float, band.split(","))
        scores = page.locator("dd:last-child small").all_inner_texts()
        assert all(least <= float(score) <= most for score in scores)
        n_found += len(scores)
    assert n_found == 20


def test_pseudo_labels_can_be_searched(page):
    page.select_option("#set", label="Pseudo-labels")
    expect(page.locator("#found")).to_have_text("200 of 200 questions")
    page.fill("#search", " ０-99 ")
    expect(page.locator("#found")).to_have_text("2 of 200 questions")
    expect(page.locator("article mark.final").first).to_be_visible()


def test_markup_in_a_passage_is_text_and_offsets_count_code_points(page):
    page.fill("#search", "<b>odd")
    assert page.inner_text(".passage") == f"😀😀 {HOSTILE} Bo won."
    assert "".join(page.locator(".passage .gold").all_inner_texts()) == "Bo"
    assert page.title().startswith("Self-training report")
    assert page.locator("img, b, i").count() == 0


def test_arabic_runs_right_to_left_and_a_long_passage_unfolds(page):
    page.fill("#search", "arabic")
    expect(page.locator(".passage")).to_have_css("direction", "rtl")
    page.fill("#search", "long")
    assert len(page.inner_text(".passage")) < 3000
    page.click("article button")
    assert page.locator(".passage").text_content() == "It is calm. " * 300


def test_page_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
