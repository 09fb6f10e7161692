"""What the report says, in which order, and that others' text stays text."""

import json
import re
import shutil

import pandas as pd
import pytest
from support.reports import NASTY, Page, curve_scores, hostile_report, report_of, scored

from doc2lora_lab.experiments.labeling import panels as label_panels
from doc2lora_lab.rendering import tables, typesetting
from doc2lora_lab.rendering.figures import figure
from doc2lora_lab.report import outline
from doc2lora_lab.report.document import as_document
from doc2lora_lab.report.html_table import as_html
from doc2lora_lab.report.mixtures import mixed_pairs
from doc2lora_lab.report.origins import Entry, describe_run, publishable
from doc2lora_lab.report.page import as_page
from doc2lora_lab.settings.models.endpoints import EndpointSettings
from doc2lora_lab.settings.models.spaces import D2lSpace
from doc2lora_lab.stages import render
from doc2lora_lab.stages.models import named
from doc2lora_lab.stats.summary import Cell, Summary

NO_REPRODUCTION = "not a reproduction of the paper's numbers"


def test_claims_come_first_and_the_corpora_last():
    names = ["published_labels", "table4", "table2", "claims"]
    report = report_of({name: scored(name) for name in names})
    page = Page(as_page(report))
    shown = ["claims", "table2", "table4", "published_labels", "corpora"]
    assert page.values("figure", "id") == shown
    assert re.findall(r"Caption of (.+?)\.", as_document(report)) == [
        name.replace("_", r"\_") for name in shown if name != "corpora"
    ]
    ids = [own["id"] for _, own in page.elements if "id" in own]
    links = {link[1:] for link in page.values("a", "href") if link.startswith("#")}
    assert len(ids) == len(set(ids)) and set(shown) <= links <= set(ids)
    assert "plain (1,234 papers)" in page.text


def test_what_did_not_run_keeps_its_place_and_says_why():
    blank = [Cell("Topic", "D2L", text="not run")]
    report = report_of(
        {
            "table2": Summary("Table 2", "", blank, not_run=["no topics"]),
            "table4": Summary("Table 4", "", [], not_run=["no judge; see `judges`."]),
            "table7": scored("Table 7", not_run=["ICAE (skipped)"]),
        },
        figures={"figure2": None},
        panels={"paraphrase_curves": Summary("", "", [], not_run=["no method"])},
    )
    page = Page(as_page(report))
    assert page.values("figure", "id") == ["table7", "corpora"]
    assert page.values("div", "id") == ["table2", "table4", "figure2"]
    assert {"#table2", "#table4", "#figure2"} < set(page.values("a", "href"))
    text = " ".join(page.text.split())
    assert "Table 4 Label scores not run" in text and "Not run: ICAE (skipped)" in text
    assert "Table 4 Label scores Not run: no judge; see judges." in text
    assert r"\textbf{Figure 2.} Not run: no method." in as_document(report)


def test_claims_that_were_not_checked_are_listed_under_the_others():
    claims = {"A": ("supported", "x"), "B": ("not run", "no ICAE"), "C": ("not run", "no ICAE")}
    cells = [
        Cell(claim, column, text=text)
        for claim, texts in claims.items()
        for column, text in zip(["Verdict", "Compared"], texts, strict=True)
    ]
    report = report_of({"claims": Summary("Claims", "", cells, not_run=["2 claims (no ICAE)"])})
    assert report.sections[0].exhibits[0].summary.rows == ["A"]
    assert "B; C: no ICAE." in as_page(report) and "B; C: no ICAE." in as_document(report)


@pytest.mark.parametrize("checkpoint", [None, "qwen3"])
def test_it_says_what_a_small_hypernetwork_is(checkpoint):
    entry = Entry.of("Space", D2lSpace(kind="d2l", checkpoint=checkpoint), "")
    (report := report_of({})).origins["models"][0]["is_small"] = entry.is_small
    for text in (Page(as_page(report)).text, as_document(report)):
        assert ("plain is not the paper's model" in text) == (checkpoint is None)


def test_a_cut_decode_is_marked_in_every_format_and_kept_verbatim():
    summary = Summary("", "", [Cell("a", "x", text="Whole"), Cell("b", "x", text="Par", cut=True)])
    assert "Par [cut]" in as_html(summary) and "Whole<" in as_html(summary)
    assert "marks a decode that ends at its token limit" in tables.as_markdown(summary)
    assert tables.as_csv(summary).endswith(",Whole,\nb,x,,,,,,Par,Cut at the token limit.\n")


@pytest.mark.parametrize(
    ("comparison", "disclaimed"),
    [(None, True), (Cell("", "Status", text="not comparable"), True), (Cell("", "", 0.5), False)],
)
def test_only_a_compared_number_lifts_the_disclaimer(comparison, disclaimed):
    summary = Summary("", "3 drift.", [comparison])
    report = report_of({"comparison": summary} if comparison else {})
    assert ("3 drift." in report.standing()[1]) != disclaimed
    assert (NO_REPRODUCTION in Page(as_page(report)).text) == disclaimed
    assert (NO_REPRODUCTION in as_document(report)) == disclaimed


@pytest.mark.parametrize("models", [["D2L-small"], []])
def test_every_format_of_a_table_of_models_says_where_it_comes_from(tmp_path, models):
    summary, *files = (
        tmp_path / f"table.{kind}" for kind in ("json", "csv", "md", "tex", "a", "b")
    )
    scored("Gains", models=models).write(summary)
    render.table("From small models.", summary, *files)
    assert ["From small models." in file.read_text() for file in files] == [bool(models)] * 5


def test_the_opening_says_what_was_run_what_came_out_and_how_to_get_the_papers_numbers():
    ranks = [Cell("Mean rank", name, rank) for name, rank in {"Ours": 2, "Theirs": 1}.items()]
    rates = [Cell(name, "Win rate", rate) for name, rate in {"Ours": 0.35, "Theirs": 0.79}.items()]
    verdicts = [Cell(str(n), "Verdict", text=v) for n, v in enumerate(["supported", "not run"])]
    tables = {"table2": ranks, "table4": rates, "claims": verdicts}
    page = as_page(report_of({name: Summary(name, "", own) for name, own in tables.items()}))
    opening = " ".join(Page(page.partition("</header>")[0]).text.split())
    for text in [
        "experiments on plain (1,234 papers), with plain.",
        "are Theirs 1.0, Ours 2.0.",
        "Ours's cluster labels win 35% of the judged comparisons, against 79% for Theirs.",
        "2 claims, this run could check 1: 1 supported.",
        "run --config archive",
    ]:
        assert text in opening


def test_an_edited_template_changes_the_stamp(tmp_path, monkeypatch):
    packaged = outline.templates_digest()
    monkeypatch.setattr(outline, "TEMPLATES", shutil.copytree(outline.TEMPLATES, tmp_path / "copy"))
    assert outline.templates_digest() == packaged
    (tmp_path / "copy/page.css").write_text("")
    assert outline.templates_digest() != packaged


def test_hostile_text_adds_no_element_and_comes_through_whole(tmp_path):
    report = hostile_report(tmp_path)
    page = Page(as_page(report))
    assert [own for tag, own in page.elements if tag == "script" and "type" not in own] == [{}]
    assert not [name for _, own in page.elements for name in own if name.startswith("on")]
    assert [source[:15] for source in page.values("img", "src")] == ["data:image/png;"]
    assert all(link.startswith(("#", "http")) for link in page.values("a", "href"))
    assert NASTY in page.text and NASTY in page.values("td", "data-column")
    assert page.pairs[0].pop("titles") == [NASTY, ""] and page.pairs[0] == report.pairs[0]
    policy = page.values("meta", "content")[0]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    assert r"\input" not in as_document(report) and r"\nosuch" not in as_document(report)


def test_each_decode_is_filed_under_its_pair_method_and_weight():
    scores = curve_scores(2, [1.0, 0.0, 0.5], ["x", "y"]).sample(frac=1, random_state=0)
    scores.loc[scores["weight_b"] == 1, "position"] = float("nan")
    pairs = json.loads(json.dumps(mixed_pairs(scores, {"y": "Y", "x": "X"}), allow_nan=False))
    assert len(pairs) == 4
    for pair in pairs:
        assert pair["weights"] == [0, 0.5, 1]
        for method, own in zip("yx", pair["decodes"], strict=True):
            texts = [f"{method} {pair['stratum']} {pair['number']} {w} " for w in pair["weights"]]
            assert own["method"] == method.upper() and [s["text"] for s in own["steps"]] == texts
            assert [step["position"] for step in own["steps"]] == [0, 0.5, None]


@pytest.mark.parametrize(("a", "count"), [("near a1", 2), ("named", 3)])
def test_the_example_pair_is_listed_unless_it_was_sampled(a, count):
    scores = curve_scores(1, [0, 1], ["m"])
    example = scores[:2].assign(stratum="example", a=a)
    assert len(mixed_pairs(pd.concat([example, scores]), {"m": "M"})) == count


def test_the_config_is_shown_without_secrets_or_folders():
    config = {
        "cluster": {"account": "private"},
        "corpora": {"a": {"files": ["/private/a.csv", "~/private/b.csv", "../private/c", "d/e"]}},
        "spaces": {"s": {"class": "/private/s.py:S", "options": {"key": "private"}}},
        "judges": {"j": {"url": "https://private.example", "body": {"user": "private"}}},
    }
    shown = publishable(config)
    assert "private" not in shown and "[…/a.csv, …/b.csv, …/c, d/e]" in shown


@pytest.mark.parametrize(("model", "shown"), [("/private/big", "big"), ("org/big", "org/big")])
def test_a_served_model_is_named_without_its_folders(model, shown):
    served = EndpointSettings(kind="endpoint", label="J", url="https://x.invalid/v1", model=model)
    assert list(Entry.of("Judge", served, "").hosted) == [shown] and named(served) == f"J ({shown})"


def test_provenance_lists_the_models_that_were_used(tmp_path):
    record = tmp_path / "record.json"
    record.write_text('{"format": 1, "sources": {"org/model": "abc"}}')
    scored("", models=["D2L-small (model)", "judge: Hosted (big)"]).write(tmp_path / "s.json")
    entries = [
        Entry("Space", "D2L-small", record, {}, False),
        Entry("Space", "D2L", record, {}, False),
        Entry("Space", "Reference", record, {}, True),
        Entry("Judge", "Hosted", tmp_path / "none", {"big": "2026"}, False),
    ]
    describe_run("run", "appendix", [], entries, "", [tmp_path / "s.json"], tmp_path / "o.json")
    used = json.loads((tmp_path / "o.json").read_text())["models"]
    assert {model["label"]: model["revisions"] for model in used} == {
        "D2L-small": {"org/model": "abc"},
        "Reference": {"org/model": "abc"},
        "Hosted": {"big": "2026"},
    }


def test_a_long_table_is_split_over_pages_and_loses_no_row():
    cells = [Cell(f"Row {n}", "Text", text="word " * n) for n in range(90)]
    source = tables.as_latex(Summary("Long", "", cells))
    assert re.findall(r"^Row (\d+)", source, re.MULTILINE) == list(map(str, range(90)))
    assert source.count(r"\toprule") > 90 * 2 // 42


@pytest.mark.parametrize(("rows", "pages"), [(44, 1), (45, 2)])
def test_no_page_holds_a_last_row_alone(rows, pages):
    assert len(list(typesetting.pages([["row"]] * rows, [3]))) == pages


def test_sentences_are_narrowed_to_fit_the_line_and_numbers_are_not():
    grid = [["Claim", "Estimate", "Reason"], ["word " * 40, ".500 [.400, .600]", "word " * 30]]
    claim, estimate, reason = typesetting.column_widths(grid, [True, False, True])
    assert estimate == 17 and claim == reason == 41


def test_a_decoded_address_is_no_link_and_may_be_broken():
    address = "https://www.example.org/a/long/path/that/a/model/made/up"
    summary = Summary("", "", [Cell("Row", column, text=address) for column in "abc"])
    assert r"https\://www\.example.org" in tables.as_markdown(summary)
    assert r"org\slash{}a" in tables.as_latex(summary)
    assert typesetting.column_widths([list("abc"), [address] * 3], [True] * 3) == [33] * 3


@pytest.mark.parametrize(("end", "shown"), [(-0.0003, "−.0003"), (0, ".000"), (-0.002, "−.002")])
def test_an_interval_that_just_misses_zero_shows_it(end, shown):
    cell = Cell("Row", "Gap", -0.01, low=-0.02, high=end, show="interval")
    assert f"[−.020, {shown}]" in as_html(Summary("", "", [cell]))


def test_a_label_of_the_walk_is_not_broken_inside_a_word():
    labels = ["Electrochemistry", "Quantum thermodynamics", *"abcdefg"]
    cells = [Cell("Physics", "D2L", 9 - n, text=label) for n, label in enumerate(labels)]
    with figure([], [], height=1) as canvas:
        label_panels.draw_walk(axes := canvas.subplots(), Summary("", "", cells), {"D2L": "red"})
    assert [text.get_text().split() for text in axes.texts] == [label.split() for label in labels]
