import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from doc2lora_lab.rendering.map_page import Mapped, write_page
from doc2lora_lab.rendering.paper_map import Region

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.mark.rendering
def test_papers_can_be_hovered_zoomed_and_searched_and_text_stays_text(tmp_path):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    papers = [Mapped("Über", 2001, "10.1/a"), Mapped(MARKUP, None, None), Mapped("C", 2003, None)]
    places, file = np.array([[0, 0], [1, 1], [2, 2]]), tmp_path / "map.html"
    write_page(file, places, papers, [Region(MARKUP, "cluster 1", np.array([0, 1]))], MARKUP)
    with sync_playwright() as playwright:
        page, complaints = playwright.chromium.launch(executable_path=chromium).new_page(), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda asked: asked.url == file.as_uri() or complaints.append(asked.url))
        page.goto(file.as_uri())
        page.hover("#map")
        assert page.inner_text("#card div") == MARKUP
        page.mouse.wheel(0, -400)
        page.wait_for_timeout(200)
        assert page.evaluate("view.zoom") > 2
        page.fill("#search", "uber")
        assert page.inner_text("#count") == "1 paper"
        page.click("#found button")
        assert page.get_attribute("#card a", "href") == "https://doi.org/10.1/a"
        page.click("#all")
        page.click("#groups button")
        assert page.locator("#found button").count() == 2
    assert complaints == []
