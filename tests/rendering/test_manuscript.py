"""A table's files for a manuscript, through pdfLaTeX."""

import subprocess

import pytest
from support.browser import program
from support.latex import pages_of
from support.reports import NASTY

from doc2lora_lab.rendering.macros import as_macros
from doc2lora_lab.stages import render
from doc2lora_lab.stats.summary import Cell, Summary

pytestmark = [pytest.mark.rendering, pytest.mark.xdist_group("rendering")]

CELLS = [
    Cell("Crème", "D2L + g_θ", -0.0123, 0.004, -0.02, -0.0004, 1234, signed=True),
    Cell("Crème", "Share", 0.25, low=0.125, high=0.5, show="percent"),
    Cell("Crème", "C", 0.1),
    Cell("Crème", "C++", 0.9),
    Cell("Crème", "Absent"),
    Cell("日本", "Share", 0.75, show="percent"),
    Cell(NASTY, "Text", text=NASTY),
]


def typeset(folder, body, cells=CELLS):
    """The text of the first page, or None if LaTeX stops, and its log."""
    summary = Summary("Table 7", NASTY, cells, models=["small"], not_run=["no GPU & 5% left"])
    summary.write(folder / "t.json")
    names = ["t.csv", "t.md", "whole.tex", "bare.tex", "numbers.tex"]
    render.table("From small models.", folder / "t.json", *(folder / name for name in names))
    opening = r"\documentclass{article}\usepackage[T1]{fontenc}"
    opening += r"\usepackage{lmodern,adjustbox,array,booktabs}\input{numbers}"
    (folder / "m.tex").write_text(
        rf"{opening}\begin{{document}}\raggedright {body}\end{{document}}"
    )
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "m"]
    for _ in range(2):
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    return None if done.returncode else pages_of(folder / "m.pdf")[0], done.stdout


def test_each_part_of_a_cell_is_printed_as_the_table_would(tmp_path):
    expected = {
        "creme/d2l-g-theta": "−.012",
        "creme/d2l-g-theta/sd": ".004",
        "creme/d2l-g-theta/interval": "[−.020, −.0004]",
        "creme/d2l-g-theta/n": "1,234",
        "creme/share/interval": "[12.5%, 50.0%]",
        "ideograph-65e5-ideograph-672c/share": "75.0%",
        "origin": "From small models.",
    }
    body = "; ".join(rf"\labresult{{t/{key}}}" for key in expected)
    text, _ = typeset(
        tmp_path, body + r"; $x\labresult{t/creme/d2l-g-theta}$ \labresult{t/caption}"
    )
    assert text.startswith("; ".join(expected.values())) and r"\input{/no/file}" in text


@pytest.mark.parametrize("key", ["t/creme/shaer", "t/creme/c", "t/creme/absent", "t/creme/share/n"])
def test_a_key_that_is_mistyped_ambiguous_or_without_a_value_is_an_error(tmp_path, key):
    text, log = typeset(tmp_path, rf"\labresult{{{key}}}")
    assert text is None and f"The run has no result {key}" in log


def test_a_second_run_cannot_silently_replace_the_numbers_of_the_first(tmp_path):
    other = Summary("Table 7", "Another caption.", CELLS[:2], "Dish")
    (tmp_path / "other.tex").write_text(as_macros(other, "t", ""), "utf-8")
    text, log = typeset(tmp_path, r"\input{other}")
    assert text is None and "Two runs give t/caption" in log
    both = r"\def\labprefix{b/}\input{other}\labresult{b/t/caption} \labresult{t/origin}"
    assert typeset(tmp_path, both)[0].startswith("Another caption. From small models.")


def test_the_bare_table_says_its_origin_and_the_whole_one_has_a_label(tmp_path):
    text, _ = typeset(tmp_path, r"\input{bare}", CELLS[:2])
    assert "25.0% From small models." in text and "Table 7" not in text
    assert "Not run: no GPU & 5% left." in typeset(tmp_path, r"\input{bare}", [])[0]
    text, _ = typeset(tmp_path, r"See \ref{tab:t}.\input{whole}", CELLS[:2])
    assert text.startswith("See 7. Table 7.")
