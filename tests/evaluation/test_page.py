import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, evaluation, tmp_path):
    evaluation.save(tmp_path / "report.html")
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("data:") or faults.append(request.url))
    page.goto(address := (tmp_path / "report.html").as_uri())
    yield page
    page.close()
    assert faults == [address]


def test_the_page_shows_figures_charts_and_pictures(page, evaluation):
    assert f"{evaluation.table['value'][0]:.4f}" in page.locator("td").first.inner_text()
    assert page.locator("figcaption b").all_inner_texts() == ["Loss", "Validation NDCG@20", "embedding", "content"]
    assert "kurtosis" in page.locator("figcaption").last.inner_text()
    assert page.locator("article").count() == 12
    assert "data:image/jpeg" in page.locator(".picture").first.evaluate(
        "node => getComputedStyle(node).backgroundImage"
    )


def test_titles_stay_text(page):
    assert page.locator(".card span").first.inner_text().startswith("</script><img src=x")
    assert (page.title(), page.locator("img").count()) == ("hopsage evaluation", 0)


def test_a_blind_test_hides_the_methods_and_tallies_the_votes(page):
    page.click("#blind")
    assert not any(name in page.inner_text("body") for name in ("Pixie", "embedding", "popular", "item-kNN"))
    firsts = page.locator(".list:first-child").evaluate_all("lists => lists.map(list => list.dataset.method)")
    assert len(set(firsts)) > 1
    for item, method in (0, "popular"), (0, "embedding"), (1, "embedding"), (2, "popular"):
        page.locator("article").nth(item).locator(f"[data-method={method}] button").click()
    assert "3 of 12" in page.inner_text("#blind")
    page.click("#blind")
    tally = dict(row.split("\t") for row in page.locator("#tally tr").all_inner_texts())
    assert (tally["embedding"], tally["popular"], tally["item-kNN"]) == ("2 of 3", "1 of 3", "0 of 3")
