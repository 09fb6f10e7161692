"""The page in a real browser, and the LaTeX through pdfLaTeX."""

import subprocess

import pytest
from playwright.sync_api import expect
from support.browser import chromium, leave_and_go_back, program, watched_page
from support.claims import all_claims
from support.reports import NASTY, curve_scores, hostile_report, report_of, scored

from doc2lora_lab.paper import verdicts
from doc2lora_lab.paper.setup import Setup
from doc2lora_lab.rendering.tables import as_csv, as_latex
from doc2lora_lab.report.document import as_document
from doc2lora_lab.report.mixtures import mixed_pairs
from doc2lora_lab.report.outline import TABLES
from doc2lora_lab.report.page import as_page
from doc2lora_lab.stats.summary import Cell, Summary

pytestmark = [pytest.mark.rendering, pytest.mark.xdist_group("rendering")]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def opened(browser, tmp_path):
    with watched_page(browser, file := tmp_path / "index.html") as page:

        def open_report(report, width=1280):
            file.write_text(as_page(report), "utf-8")
            page.set_viewport_size({"width": width, "height": 844})
            page.goto(file.as_uri())
            return page

        yield open_report


@pytest.fixture(scope="module")
def whole_report(tmp_path_factory):
    """With every claim decided, and every table with its files."""
    folder = tmp_path_factory.mktemp("tables")
    claims, files = all_claims(folder), {}
    wide = [Cell("Next paper: Physics", f"Method {n}", n / 10, 0.01) for n in range(9)]
    tables = {name: scored(name) for name in TABLES} | {
        "claims": verdicts.table(claims, Setup()),
        "evidence": verdicts.evidence(claims),
        "table2": Summary("Table 2", "", wide),
    }
    for name, summary in tables.items():
        for suffix, write in {"csv": as_csv, "tex": as_latex}.items():
            (file := folder / f"{name}.{suffix}").write_text(write(summary), "utf-8")
            files[file.name] = file
    report = report_of(tables, files=files)
    lineage = {"step": "summarise", "earlier": {"embed": 2}}
    report.origins["lineages"] = {name: lineage | {"inputs": [f"scores/{name}"]} for name in TABLES}
    return report


@pytest.mark.parametrize("width", [1280, 390])
def test_every_verdict_leads_to_its_estimate_its_table_and_their_files(opened, whole_report, width):
    page, reached = opened(whole_report, width), {"evidence"}
    rows = page.locator("#claims tbody tr").all()
    assert len(rows) == 35
    for row in rows:
        estimate = row.locator("[data-column=Estimate]").text_content()
        row.locator("[data-column=Verdict] a").click()
        found = page.locator("#evidence tr:target")
        expect(found.locator("[data-column=Estimate]")).to_have_text(estimate)
        expect(found).to_be_in_viewport(ratio=0.99)
        found.locator("a").click()
        expect(page.locator("figure:target table")).to_be_in_viewport()
        reached.add(page.get_attribute("figure:target", "id"))
        page.go_back()
        page.go_back()
        expect(row).to_be_in_viewport()
    assert len(reached) > 10
    for name in reached:
        for suffix, kind in {"csv": "CSV", "tex": "LaTeX"}.items():
            # Chromium allows a page ten downloads a second.
            page.wait_for_timeout(110)
            with page.expect_download() as saved:
                page.click(f"#{name} .files a:text-is('{kind}')")
            file = whole_report.files[saved.value.suggested_filename]
            assert file.name == f"{name}.{suffix}"
            assert saved.value.path().read_bytes() == file.read_bytes()
        page.click(f"#{name} .files summary")
        expect(page.locator(f"#{name} code:text-is('scores/{name}')")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_phone_starts_at_the_results_lists_the_tables_and_keeps_row_names(opened, whole_report):
    page = opened(whole_report, 390)
    expect(page.locator("#results")).to_be_in_viewport(ratio=1)
    page.click("nav a[href='#table2']")
    page.eval_on_selector("#table2 .scrolls", "box => box.scrollLeft = box.scrollWidth")
    expect(page.locator("#table2 td").first).not_to_be_in_viewport()
    expect(page.locator("#table2 tbody th")).to_be_in_viewport(ratio=1)
    page.click("#up")
    expect(page.locator("#contents")).to_be_in_viewport()


def test_after_back_the_decodes_are_those_of_the_chosen_pair_and_weight(opened, tmp_path):
    page = opened(hostile_report(tmp_path))
    page.select_option("#pair", index=3)
    page.fill("#weight", "4")
    leave_and_go_back(page)
    expect(page.locator("#pair option:checked")).to_contain_text("Far pair 2")
    expect(page.locator("#decodes .text")).to_contain_text("m far 2 1")
    expect(page.locator("#weight")).to_have_value("4")


def test_only_a_decode_that_ends_at_the_token_limit_is_marked(opened):
    scores = curve_scores(1, [0, 0.5], ["m"])
    page = opened(report_of({}, pairs=mixed_pairs(scores.eval("cut = weight_b > 0"), {"m": "M"})))
    expect(page.get_by_text("Cut at the token limit")).to_be_visible()
    page.fill("#weight", "0")
    expect(page.get_by_text("Cut at the token limit")).to_be_hidden()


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
    page = opened(hostile_report(tmp_path), 360)
    assert page.locator("#figure3 img").bounding_box()["width"] < 360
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
