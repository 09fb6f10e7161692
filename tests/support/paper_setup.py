"""config/paper.yaml as the comparison sees it, and summaries that hold the published values."""

import yaml
from support.runs import PAPER

from doc2lora_lab.paper import values
from doc2lora_lab.paper.jobs import PaperJobs
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.protocols import merge
from doc2lora_lab.stats.summary import Cell, Summary

CONFIG = yaml.safe_load(PAPER.read_text())


def plan_of(config=CONFIG, **changes):
    settings = load_settings(merge(config, changes))
    return PaperJobs(settings)


def setup_of(config=CONFIG, **changes):
    return plan_of(config, **changes).comparison()["setup"]


def faithful(setup):
    """The summaries of a run that hit every published value and count exactly."""
    tables = {"corpora": Summary("", "", [])}
    for value in values.comparable(setup):
        row, column = setup.named(value.row).replace("*", "etc."), setup.named(value.column)
        cell = Cell(row, column, value.number, value.sd, n=140)
        tables.setdefault(value.table, Summary("", "", [])).cells.append(cell)
    for line in values.read("corpora"):
        label, count = setup.labels[f"corpus.{line['corpus']}"], line["value"]
        number = int(count) if count.isdigit() else None
        tables["corpora"].cells.append(Cell(label, line["count"], number, text=count))
        tables["corpora"].corpora.append(label)
    return tables
