"""What the report says, whichever format it is written in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from doc2lora_lab.experiments.shared import record
from doc2lora_lab.report.findings import Finding, findings
from doc2lora_lab.report.mixtures import MixedPair
from doc2lora_lab.report.outline import CLAIMS, COMPARISON, FIGURES, SECTIONS
from doc2lora_lab.stats.summary import NOT_RUN, Summary

PAPER = "Doc2LoRA Provides Decodable Representations of Scientific Ideas"
AUTHORS = "Mansuri, Zachariah and Kojaku"
_PROTOCOLS = {
    "appendix": "as the paper's text describes the experiments",
    "as_published": "as the authors' code ran the experiments",
}
_NO_COUNTERPART = "no published value has a counterpart on the same corpora and models"
_SMALL = (
    "is not the paper's model, but a small hypernetwork that was trained for doc2lora-lab so that "
    "a run needs no GPU. It reads a paper through a sentence encoder, and writes adapters for a "
    "small language model."
)
_SLIDER = Summary(
    "Every mixed pair",
    "Choose a pair, and move the weight from paper A to paper B. The decodes are the stored ones "
    "behind the mixing curves, verbatim. Position is 0 at A and 1 at B; copy rate is the share of "
    "a decode's words that occur in either paper.",
    [],
)


class ModelUsed(TypedDict):
    role: str
    label: str
    revisions: dict[str, str]
    """By the name of each hub repository, file or hosted model behind it."""
    is_small: NotRequired[bool]


class Lineage(TypedDict):
    """What produced a summary."""

    step: str
    inputs: list[str]
    """The files that it read, within the run's folder."""
    earlier: dict[str, int]
    """The steps behind those, first to last, each with its number of jobs."""


class Origins(TypedDict):
    """What a run was made with."""

    name: str
    protocol: str
    corpora: list[str]
    models: list[ModelUsed]
    versions: dict[str, str]
    config: str
    """As YAML."""
    from_archive: NotRequired[bool]
    lineages: NotRequired[dict[str, Lineage]]
    """By summary. The bundles of earlier releases have none."""


@dataclass(frozen=True)
class Exhibit:
    name: str
    kind: Literal["table", "figure", "slider"]
    summary: Summary
    """A figure's has the cells and footnotes of all its panels."""
    heading: str = ""
    omitted: Sequence[str] = ()
    """Rows that it does not show, with the reasons."""

    @property
    def number(self) -> str:
        """The paper's, where it has one."""
        kind, _, digits = self.summary.title.partition(" ")
        return self.summary.title if kind in ("Table", "Figure") and digits.isdigit() else ""

    @property
    def label(self) -> str:
        return self.number or self.heading or self.summary.title

    @property
    def subtitle(self) -> str:
        return self.heading if self.number else ""

    @property
    def ran(self) -> bool:
        if self.name == COMPARISON:
            return any(cell.value is not None for cell in self.summary.cells)
        return self.kind == "slider" or self.summary.has_results

    @property
    def gaps(self) -> list[str]:
        """Why it has no results."""
        stated = list(dict.fromkeys(reason.rstrip(".") for reason in self.summary.not_run))
        otherwise = _NO_COUNTERPART if self.name == COMPARISON else "there was nothing to score"
        return stated or [otherwise]


@dataclass(frozen=True)
class Section:
    topic: record.Section
    exhibits: list[Exhibit]

    @property
    def ran(self) -> bool:
        return any(exhibit.ran for exhibit in self.exhibits)


@dataclass
class Report:
    origins: Origins
    credit: str
    """The corpora's, as Markdown."""
    summaries: Mapping[str, Summary]
    tables: Sequence[str]
    """The names of the summaries that are shown as tables."""
    figures: Mapping[str, Path]
    """Each figure's PNG file, which has a PDF beside it."""
    pairs: Sequence[MixedPair] = ()
    titles: Mapping[str, str] = field(default_factory=dict)
    """Of the mixed papers, by id. A bundle has none."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """What the page holds for its reader to save, by name: `table2.csv`."""

    def __post_init__(self) -> None:
        built = {name: _table(name, self.summaries[name]) for name in self.tables}
        built |= {name: Exhibit(name, "figure", self._panels(name)) for name in self.figures}
        slider = record.Slider().name
        built |= {slider: Exhibit(slider, "slider", _SLIDER)} if self.pairs else {}
        self.sections = []
        for topic in SECTIONS:
            own = [
                replace(built[e.name], heading=e.heading) for e in topic.exhibits if e.name in built
            ]
            self.sections += [Section(topic, own)] if own else []
        self._exhibits = {e.name: e for section in self.sections for e in section.exhibits}

    def shown(self, exhibit: Exhibit) -> Summary:
        """A cell that links to a table names it as the report does."""
        cells = [
            replace(cell, text=self._exhibits[cell.link].label)
            if cell.link in self._exhibits
            else cell
            for cell in exhibit.summary.cells
        ]
        return replace(exhibit.summary, cells=cells)

    def lineages(self, exhibit: Exhibit) -> list[Lineage]:
        """A figure has one for each panel."""
        names = FIGURES[exhibit.name].panels if exhibit.kind == "figure" else [exhibit.name]
        known = self.origins.get("lineages", {})
        return [known[name] for name in names if name in known]

    def small_models(self) -> list[str]:
        """What each is, in a paragraph."""
        return [f"{m['label']} {_SMALL}" for m in self.origins["models"] if m.get("is_small")]

    def standing(self) -> tuple[str, str]:
        """How its numbers relate to the paper's: a statement, and the reason."""
        if self.origins.get("from_archive"):
            return (
                "The scores in this report are the authors', from their public archive.",
                "Only the scorer was run here. The intervals, tables and verdicts were computed "
                "from those scores, so they check the paper's analysis and not its experiments.",
            )
        if COMPARISON in self._exhibits and self._exhibits[COMPARISON].ran:
            return (
                "Some or all of this run is on the paper's corpora and models.",
                f"{self.summaries[COMPARISON].caption} No number outside the comparison should be "
                "read against the paper's.",
            )
        return (
            "This is not a reproduction of the paper's numbers.",
            "It runs the paper's experiments on other corpora or models, so it neither confirms "
            "nor refutes them. Tables carry the paper's numbering only to show what they repeat.",
        )

    def overview(self) -> str:
        """What was run, in a sentence."""
        origins = self.origins
        if origins.get("from_archive"):
            return "The paper's tables, rebuilt from the scores and decodes that its authors saved."
        spaces = [model["label"] for model in origins["models"] if model["role"] == "Space"]
        corpora = ", ".join(map(self._with_size, origins["corpora"])) or "no corpus"
        return f"The paper's experiments on {corpora}" + (
            f", with {', '.join(spaces)}." if spaces else "."
        )

    def findings(self) -> list[Finding]:
        return findings({name: self.summaries[name] for name in self.tables})

    def facts(self) -> dict[str, str]:
        """For the opening."""
        origins, labels = self.origins, dict[str, list[str]]()
        for model in origins["models"]:
            # A label may be the paper's though the model is not.
            names = ", ".join(name.rpartition("/")[2] for name in model["revisions"])
            described = f"{model['label']} ({names})" if names else model["label"]
            labels.setdefault(f"{model['role']}s", []).append(described)
        protocol = origins["protocol"]
        facts = {
            "Corpora": "; ".join(map(self._with_size, origins["corpora"])),
            **{role: "; ".join(own) for role, own in labels.items()},
            "Protocol": f"{protocol}: {_PROTOCOLS[protocol]}",
        }
        return {heading: text for heading, text in facts.items() if text}

    def _with_size(self, corpus: str) -> str:
        cells = self.summaries["corpora"].cells
        sizes = [cell.value for cell in cells if (cell.row, cell.column) == (corpus, "Papers")]
        return f"{corpus} ({sizes[0]:,.0f} papers)" if sizes else corpus

    def _panels(self, name: str) -> Summary:
        figure = FIGURES[name]
        parts = [self.summaries[each] for each in figure.panels]
        return Summary.joined(figure.title, figure.caption, parts)


def _table(name: str, summary: Summary) -> Exhibit:
    """Claims that could not be checked would bury the others, so they are listed under it."""
    if name != CLAIMS or not summary.cells:
        return Exhibit(name, "table", summary)
    unchecked = {cell.row for cell in summary.cells if cell.text == NOT_RUN}
    # A row's last cell gives the reason.
    reasons = {cell.row: cell.text for cell in summary.cells if cell.row in unchecked}
    omitted = [
        f"{'; '.join(row for row in reasons if reasons[row] == reason)}: {reason}."
        for reason in dict.fromkeys(reasons.values())
    ]
    # The setup is in every row for the CSV's sake. Here the caption gives it.
    checked = [c for c in summary.cells if c.row not in unchecked and c.column != "Setup"]
    shown = replace(summary, cells=checked, not_run=[] if checked else summary.not_run)
    return Exhibit(name, "table", shown, omitted=omitted)
