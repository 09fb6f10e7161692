"""The map in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect
from support.browser import chromium, leave_and_go_back, watched_page

from doc2lora_lab.rendering.map_page import Mapped, write_page
from doc2lora_lab.rendering.paper_map import Region

pytestmark = [pytest.mark.rendering, pytest.mark.xdist_group("rendering")]

MARKUP = "</script><img src=x onerror=alert(1)>"
TITLES = ["Über rats", MARKUP, "A strategy for COVID-19", "運動学習の研究", "Rat-like gaits"]
WHOLE = {"zoom": 1, "x": 0, "y": 0}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(params=[1280, 390])
def page(browser, tmp_path, request):
    """Two dense groups, and five papers on a line between them."""
    blobs = np.random.default_rng(0).normal([[[0, 0]], [[6, 6]]], 0.4, (2, 200, 2))
    places = np.vstack([np.linspace([1.5, 4.5], [4.5, 1.5], 5), *blobs])
    papers = [Mapped(title, 2001, "10.1/a") for title in [*TITLES, *["Filler"] * 399, "Gamma"]]
    rows = [np.r_[0, 5:205], np.r_[205:405]]
    regions = [Region(MARKUP, "cluster 1", rows[0]), Region("Second", "cluster 2", rows[1])]
    write_page(file := tmp_path / "map.html", places, papers, regions, MARKUP)
    size = {"width": request.param, "height": 844}
    with watched_page(browser, file, viewport=size, has_touch=True) as page:
        page.goto(file.as_uri())
        yield page


def at(page, row):
    x, y = page.evaluate("row => onScreen(papers[row])", row)
    return {"x": x, "y": y}


def lit_papers_in_sight(page):
    places = np.array(page.evaluate("papers.filter((paper) => paper.lit).map(onScreen)"))
    box = page.locator("#map").bounding_box()
    return ((places > 0) & (places < [box["width"], box["height"]])).all(1).sum()


def zoom_into_a_corner(page):
    page.hover("#map", position=at(page, 300))
    page.mouse.wheel(0, -1000)
    page.wait_for_function("() => view.zoom > 10")


def test_hover_goes_on_after_a_click_and_text_stays_text(page):
    page.click("#map", position=at(page, 0))
    page.hover("#map", position=at(page, 4))
    expect(page.locator("#hover div")).to_have_text(TITLES[4])
    expect(page.locator("#card a")).to_have_attribute("href", "https://doi.org/10.1/a")
    page.fill("#search", "onerror")
    page.click("#found button")
    expect(page.locator("#card div")).to_have_text(MARKUP)


def test_a_search_matches_the_beginnings_of_words_and_keeps_the_groups(page):
    for words, rows in {
        "uber": [0],
        "RAT": [0, 4],
        "covid-19 a": [2],
        "学習": [3],
        "ber": [],
    }.items():
        page.fill("#search", words)
        assert page.locator("#found button").all_inner_texts() == [TITLES[row] for row in rows]
    page.fill("#search", "rat")
    assert page.locator("#groups b:visible").all_inner_texts() == ["1 found", "0 found"]
    page.fill("#search", "gamma")
    expect(page.locator("#groups button").first).to_contain_text("Second1 found")


def test_what_is_found_or_isolated_after_a_zoom_is_in_sight(page):
    zoom_into_a_corner(page)
    page.fill("#search", "rat")
    assert lit_papers_in_sight(page) == 2
    page.click("#all")
    zoom_into_a_corner(page)
    page.click("#groups button")
    assert lit_papers_in_sight(page) == 201


def test_zooming_out_ends_on_the_whole_map(page):
    zoom_into_a_corner(page)
    for _ in range(7):
        page.click("#out")
    assert page.evaluate("view") == WHOLE


def test_a_pinch_zooms_about_its_middle(page):
    box, before = page.locator("#map").bounding_box(), at(page, 2)
    x, y, device = (
        box["x"] + before["x"],
        box["y"] + before["y"],
        page.context.new_cdp_session(page),
    )
    for kind, reach in [("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", 0)]:
        fingers = [{"x": x + side * reach, "y": y} for side in (-1, 1) if reach]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_function("() => Math.abs(view.zoom - 3) < 0.05")
    assert at(page, 2) == pytest.approx(before, abs=2)
    expect(page.locator("#card")).to_be_hidden()


def test_labels_hide_no_paper_and_a_click_on_one_isolates_its_group(page):
    places, boxes = map(np.array, page.evaluate("[papers.map(onScreen), labels.map(boxOf)]"))
    assert len(boxes) == 2
    for box in boxes:
        assert not ((places > box[:2]) & (places < box[:2] + box[2:])).all(1).any()
    x, y = boxes[1, :2] + boxes[1, 2:] / 2
    page.click("#map", position={"x": x, "y": y})
    expect(page.locator("#count")).to_have_text("200 papers")
    expect(page.locator("#card")).to_be_hidden()


def test_after_back_the_word_in_the_search_box_applies(page):
    page.fill("#search", "rat")
    leave_and_go_back(page)
    expect(page.locator("#search")).to_have_value("rat")
    expect(page.locator("#count")).to_have_text("2 papers")
