"""The page, in Chromium."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import hopsage
from hopsage.server.explorer.layout import laid_out

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--host-resolver-rules=MAP shop.test 127.0.0.1"]
        )


@pytest.fixture
def visit(browser, serve):
    """Opens a page that may raise no error, break no rule of its policy and ask no other host."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "status of 40" in message.text or faults.append(message.text))

    def visit(client, place="", host="127.0.0.1"):
        address = f"http://{host}:{client.base_url.port}/"
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.goto(f"{address}#{place}")
        return page

    yield visit
    page.close()
    assert not faults


def test_a_search_leads_to_an_items_lists_neighbourhood_and_pictures(visit, serve, folder, images):
    page, model = visit(serve(folder, images=images)), hopsage.load(folder)
    page.fill("#words", "THING 17")
    page.press("#words", "Enter")
    expect(page.locator("#subject h1")).to_have_text("Plain thing number 17")
    for method in "blend", "embedding", "walk", "content", "popular":
        listed = model.similar_items("i17", 10, method=method).query("source == @method")["item_id"]
        notes = page.locator(f"[data-method={method}] .row small").all_inner_texts()
        assert [note.split(" · ")[0] for note in notes] == listed.tolist()
    shares = [float(text.strip("%")) for text in page.locator(".spoke .weight").all_text_contents()]
    assert shares == sorted(shares, reverse=True) and sum(shares) == pytest.approx(100, abs=1)
    expect(page.locator(".hero img")).to_have_js_property("naturalWidth", 30)


def test_a_users_page_gives_the_reasons_for_any_recommendation(visit, client, folder):
    page, model = visit(client, "type=user&id=u1"), hopsage.load(folder)
    item, score = model.recommend("u1")[["item_id", "score"]].iloc[2]
    page.locator("#lists button").nth(2).click()
    expect(page.locator("#detail h2")).to_contain_text(f"Score {score:.2f}")
    falls = model.explain("u1", item).query("kind == 'history'")["contribution"]
    shown = page.locator("#detail .bars").first.locator("data").evaluate_all("all => all.map(one => +one.value)")
    assert shown == pytest.approx(falls.tolist())


def test_a_point_on_the_map_opens_its_item_and_html_stays_text(visit, client, tables):
    page, chart = visit(client), client.get("/explorer/map?type=item").json()
    expect(page.locator("#legend")).to_contain_text("<i>grey</i>")
    x, y = chart["points"][[card["id"] for card in chart["cards"]].index("i0")]
    box = page.locator("canvas").bounding_box()
    page.mouse.click(box["x"] + 16 + x * (box["width"] - 32), box["y"] + 16 + y * (box["height"] - 32))
    expect(page.locator("#subject h1")).to_have_text(tables[1]["title"][0])
    page.goto(page.url.replace("i0", "<img src=x>"))
    expect(page.locator("#fault")).to_contain_text("Unknown item '<img src=x>'")
    assert page.locator("img").count() == page.locator(".brand img").count() == 1


def test_the_page_asks_for_the_token_when_reads_need_it(visit, serve, folder, images):
    page = visit(serve(folder, images=images), "type=item&id=i1", host="shop.test")
    for token, heading in ("wrong", "needs its token"), ("sesame", "was refused"):
        expect(page.locator("#lock h1")).to_contain_text(heading)
        page.fill("#token", token)
        page.press("#token", "Enter")
    expect(page.locator(".hero img")).to_have_js_property("naturalWidth", 30)


@pytest.mark.parametrize(("kind", "shown"), [("classifier", "Predicted"), ("link-predictor", "Proposed links")])
def test_a_graph_models_page_keeps_long_ids_whole(visit, serve, copy, kind, shown):
    page = visit(serve(copy(kind), None), f"type=node&id={2**62 + 1}")
    expect(page.locator("main")).to_contain_text(shown, use_inner_text=False)
    expect(page.locator("#sample")).to_have_text("60 nodes")
    neighbor = page.locator(".spoke").first.get_attribute("data-key").rpartition("=")[2]
    page.locator(".spoke circle").first.click()
    expect(page.locator("#subject h1")).to_have_text(neighbor)
    assert (int(neighbor) - 2**62) % 3 == 1


def test_a_removed_item_leaves_the_search_and_the_map(client):
    routes = "/explorer/map?type=item", "/explorer/search?words=a/b", "/explorer/view?type=item&id=i2"
    assert all('"a/b"' in client.get(route).text for route in routes)
    client.delete("/items/a/b")
    assert not any('"a/b"' in client.get(route).raise_for_status().text for route in routes)


@pytest.mark.parametrize("count", [0, 1, 2, 300])
def test_the_layout_keeps_clusters_together(count):
    clusters = np.arange(count) % 6
    vectors = (np.eye(6)[clusters] + 0.1 * np.random.default_rng(0).standard_normal((count, 6))).astype(np.float32)
    points = laid_out(vectors)
    assert points.shape == (count, 2) and ((points >= 0) & (points <= 1)).all()
    if count > 6:
        nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(1)[:, 1]
        assert (clusters[nearest] == clusters).all()
