"""The page in a real browser, and the LaTeX through pdfLaTeX."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright
from support.reports import NASTY, curve_scores, hostile_report, report_of

from doc2lora_lab.report.document import as_document
from doc2lora_lab.report.mixtures import mixed_pairs
from doc2lora_lab.report.page import as_page

pytestmark = [pytest.mark.rendering, pytest.mark.xdist_group("rendering")]


def program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report, which must then log nothing and request no other file."""
    page, file, complaints = browser.new_page(), tmp_path / "index.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda asked: asked.url == file.as_uri() or complaints.append(asked.url))

    def open_report(report):
        file.write_text(as_page(report), "utf-8")
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert complaints == []


def test_the_keyboard_moves_through_pairs_and_weights(opened, tmp_path):
    page = opened(hostile_report(tmp_path))
    assert page.text_content("#decodes .text") == f"m near 1 0.5 {NASTY}"
    assert page.text_content(".ends cite") == page.text_content("#decodes h4") == NASTY
    page.focus("#pair")
    for key in ("ArrowDown", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert page.text_content("#decodes .text") == f"m near 2 0.75 {NASTY}"
    assert page.get_attribute("#weight", "aria-valuetext") == "25% A, 75% B"
    for key in ("Shift+Tab", "End"):
        page.keyboard.press(key)
    assert page.text_content("#decodes .text") == f"m far 2 0.75 {NASTY}"
    assert page.text_content(".measures") == "Position 0.75 · Copy rate 0.25"
    assert page.eval_on_selector("img", "image => image.naturalWidth") > 100


def test_it_fits_a_phone_and_prints_folded_tables(opened, tmp_path):
    page = opened(hostile_report(tmp_path))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert not page.is_visible("text=Row 44")
    page.pdf(path=tmp_path / "page.pdf")
    assert "Row 44" in text_of(tmp_path / "page.pdf")


def test_the_papers_6240_decodes_add_little_to_the_document(opened):
    labels = {method: method for method in "uvwxyz"}
    scores = curve_scores(40, [n / 12 for n in range(13)], labels, "word " * 260)
    page = opened(report_of({}, pairs=mixed_pairs(scores, labels)))
    assert len(scores) == 6240 and page.locator("*").count() < 500
    page.select_option("#pair", index=79)
    assert page.locator("#decodes .text").last.text_content().startswith("z far 40 0.5 word")


def test_a_report_without_pairs_or_figures_opens(opened):
    assert opened(report_of({})).locator("figure").count() == 1


def test_the_latex_compiles_with_every_row_on_a_page(tmp_path):
    (folder := tmp_path / "report").mkdir()
    (folder / "report.tex").write_text(as_document(hostile_report(tmp_path)), "utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and r"Overfull \vbox" not in done.stdout, done.stdout
    text = text_of(folder / "report.pdf")
    assert r"\input{/no/file}" in text and all(f"Row {n}" in text for n in range(45))


def text_of(pdf):
    return subprocess.check_output([program("pdftotext"), pdf, "-"], text=True)
