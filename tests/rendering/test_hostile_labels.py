"""A label stays text, whatever it is written into."""

import csv
import io
import re
from html.parser import HTMLParser

import pandas as pd
from markdown_it import MarkdownIt
from matplotlib.text import Text
from support.labeling import HOSTILE, judged

from doc2lora_lab.experiments.labeling import judge_tables, label_tables, length, walk
from doc2lora_lab.experiments.labeling import panels as label_panels
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes import overlap, round_robin
from doc2lora_lab.rendering import tables
from doc2lora_lab.rendering.figures import figure
from doc2lora_lab.report.html_table import as_html
from doc2lora_lab.settings.hierarchy import HierarchySettings
from doc2lora_lab.stats.summary import Cell, Summary

# Each string is a node's name, a method's name and a label.
HIERARCHY = HierarchySettings(scheme="keyword", nodes=HOSTILE, note=HOSTILE[2]).flatten()
STUDY = TableContext(HIERARCHY, {text: text for text in HOSTILE}, corpus=HOSTILE[1], resamples=20)
LABELS = pd.DataFrame(
    [(text, node, text) for text in HOSTILE for node in HOSTILE],
    columns=["method", "node", "label"],
)
SCORES = overlap.score(LABELS, HIERARCHY.scored())
TABLE = label_tables.table12(STUDY, SCORES)
GRID = [["Node", *HOSTILE], *([node, *HOSTILE] for node in HOSTILE)]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self._in_cell = set(), [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._in_cell = True
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self._in_cell:
            self.rows[-1][-1] += data


TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}


def test_html():
    page = Page(as_html(TABLE))
    assert page.rows == GRID and page.tags == TABLE_TAGS


def test_html_shows_numbers_and_ranks():
    table = Summary("T", "", [Cell("D2L", "Overlap", 0.6418, 0.0546, rank=1)])
    assert '<td class="number"><b>.642 <small>± .055</small></b></td>' in as_html(table)


def test_markdown():
    page = Page(MarkdownIt().enable("table").render(tables.as_markdown(TABLE)))
    assert page.rows == GRID and page.tags == TABLE_TAGS | {"p", "strong"}


def test_csv():
    rows = list(csv.DictReader(io.StringIO(tables.as_csv(TABLE))))
    assert not any(field.startswith("=") for row in rows for field in row.values())
    assert [row["text"].removeprefix("'") for row in rows] == HOSTILE * len(HOSTILE)


def test_latex():
    source = tables.as_latex(TABLE)
    rows = [line.removesuffix(r" \\") for line in source.splitlines() if line.endswith(r" \\")]
    symbols = {"backslash": "\\", "less": "<", "greater": ">", "bar": "|", "quotedbl": '"'}
    symbols |= {"asciigrave": "`", "slash": "/"}
    literal = re.compile(r"\\(?:text)?(\w+)\{\}|\\([&%$#_{}])|\{([][*])\}")
    grid = [row.split(" & ") for row in rows]
    assert not any(re.search(r"[\\&%$#_{}<>]", literal.sub("", c)) for row in grid for c in row)
    typeset = [[literal.sub(lambda m: m[2] or m[3] or symbols[m[1]], c) for c in r] for r in grid]
    assert typeset == GRID and r"\input" not in source


def test_figures(tmp_path):
    decisions = judged(round_robin.questions(LABELS, STUDY.names()), judge=lambda *_: "tie")
    lengths = pd.DataFrame({"node": ["root", *HOSTILE], "label": HOSTILE[1], "length": range(7)})
    steps = pd.DataFrame({"text": HOSTILE, "scale": range(6), "document": HOSTILE[4]})
    panels = {
        label_panels.draw_overlap: label_tables.node_overlap(STUDY, SCORES),
        label_panels.draw_head_to_head: judge_tables.head_to_head(STUDY, decisions),
        label_panels.draw_length: length.centroid_length(
            STUDY, lengths.assign(papers=1, sampled=1, scatter=lengths["length"])
        ),
        label_panels.draw_walk: walk.figure1d(steps.assign(method_label=HOSTILE[0], model=""), []),
    }
    colours = dict.fromkeys(HOSTILE, "#0072B2")
    with figure([tmp_path / "panels.pdf"], list(panels.values()), height=8) as canvas:
        for axes, (draw, summary) in zip(canvas.subplots(4), panels.items(), strict=True):
            draw(axes, summary, colours)
    texts = [text for text in canvas.findobj(Text) if text.get_text()]
    assert not any(text.get_parse_math() or text.get_usetex() for text in texts)
    assert set(HOSTILE) <= {text.get_text() for text in texts}


def test_a_panel_without_data_says_so(tmp_path):
    draws = [getattr(label_panels, name) for name in dir(label_panels) if name.startswith("draw_")]
    with figure([], [], height=2) as canvas:
        for axes, draw in zip(canvas.subplots(4), draws, strict=True):
            draw(axes, Summary("", "", []), {})
            assert [text.get_text() for text in axes.texts] == ["Not run"]
