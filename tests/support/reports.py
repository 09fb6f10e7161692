"""A report of made-up results, and a reader of its page."""

import json
from html.parser import HTMLParser

import pandas as pd
from support.labeling import HOSTILE

from doc2lora_lab.rendering.figures import figure
from doc2lora_lab.report.contents import Report
from doc2lora_lab.report.mixtures import mixed_pairs
from doc2lora_lab.stats.summary import Cell, Summary

NASTY = " ".join([*HOSTILE, '</script><!-- <img src=x onerror="alert(1)"> {{ 1 }} << 1 >> ]'])


def scored(title, **more):
    return Summary(title, f"Caption of {title}.", [Cell("row", "column", 0.5, 0.1)], **more)


def curve_scores(pairs, weights, methods, text=""):
    """Each decode starts by saying which it is."""
    rows = [
        (m, stratum, n, f"{stratum} a{n}", f"{stratum} b{n}", w, f"{m} {stratum} {n} {w} {text}")
        for m in methods
        for stratum in ("near", "far")
        for n in range(1, pairs + 1)
        for w in weights
    ]
    scores = pd.DataFrame(rows, columns=["method", "stratum", "pair", "a", "b", "weight_b", "text"])
    return scores.assign(position=scores["weight_b"], copy_rate=0.25)


def report_of(tables, word="plain", figures=None, panels=None, **more):
    """`word` is everything about the run that a user may name."""
    origins = {
        "name": "run_1",
        "protocol": "appendix",
        "corpora": [word],
        "models": [{"role": "Space", "label": word, "revisions": {word: word}}],
        "versions": {"doc2lora-lab": "0.1.0"},
        "config": word,
    }
    tables = {"corpora": Summary("Corpora", "", [Cell.count(word, "Papers", 1234)])} | tables
    credit = f"# Corpus\n\n{word} ![image](https://example.org/a.png) [run](javascript:alert(1))"
    return Report(origins, credit, tables | (panels or {}), list(tables), figures or {}, **more)


def hostile_report(folder):
    """With NASTY wherever a user or model writes. Its figure goes to `folder`/figures."""
    cells = [Cell(NASTY, NASTY, text=NASTY), Cell(NASTY, "Score", 0.5)]
    table = Summary(NASTY, NASTY, cells, NASTY, [NASTY], [NASTY], [NASTY], [NASTY])
    long = Summary("Long", "", [Cell(f"Row {n}", "Text", text="word " * 60) for n in range(45)])
    files = [folder / f"figures/figure3.{kind}" for kind in ("png", "pdf")]
    with figure(files, [], height=1) as canvas:
        canvas.subplots()
    pairs = mixed_pairs(curve_scores(2, [0, 0.25, 0.5, 0.75, 1], ["m"], NASTY), {"m": NASTY})
    return report_of(
        {"gains": table, "pooling": Summary(NASTY, "", [], not_run=[NASTY]), "recipes": long},
        NASTY,
        {"figure3": files[0]},
        {"figure3": scored("Figure 3")},
        pairs=pairs,
        titles={"near a1": NASTY},
    )


class Page(HTMLParser):
    """Its elements as (tag, attributes), its text outside scripts, and its pairs."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text, self.pairs = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.text += data
        elif self.elements[-1][1].get("type") == "application/json":
            self.pairs.append(json.loads(data))

    def values(self, tag, attribute):
        return [own[attribute] for name, own in self.elements if name == tag and attribute in own]
