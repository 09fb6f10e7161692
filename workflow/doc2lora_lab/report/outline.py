"""The report's sections in order. Its tables and figures are the workflow's targets."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from doc2lora_lab.experiments.registry import EXPERIMENTS
from doc2lora_lab.experiments.shared.record import Figure, Section, Table
from doc2lora_lab.paper.jobs import PUBLISHED_TABLES
from doc2lora_lab.resources import packaged_configs
from doc2lora_lab.settings.base import nearest
from doc2lora_lab.store.files import digest_of, sha256_of

TEMPLATES = Path(__file__).with_name("templates")

CLAIMS = "claims"
COMPARISON = "comparison"
"""The table that has numbers only on the paper's corpora and models."""

SECTIONS = [
    Section(
        "findings",
        "Do the paper's claims hold here?",
        "Each claim is checked on this run's own corpora and models. Each verdict leads to "
        "its evidence, and that to the table of scores.",
        [*map(Table, [CLAIMS, "evidence", "printed", COMPARISON, "corpus_differences"])],
    ),
    *(section for experiment in EXPERIMENTS for section in experiment.sections),
    Section(
        "pacs",
        "Do this run's judges agree with the paper's?",
        "One real experiment of the paper: the authors' own labels of the PACS nodes go before "
        "this run's judges.",
        [Table("pacs_round_robin")],
    ),
    Section(
        "authors",
        "Does this code give the authors' outputs?",
        "For some inputs, the authors published what they got from the released model.",
        [Table(f"authors_{name}") for name in ("labels", "walk", "curves", "vectors")],
    ),
    Section(
        "published",
        "What do the paper's own outputs show?",
        "These tables rescore what the paper's authors published. They are the same for every run, "
        "and none of their numbers comes from this run's models.",
        [Table(name) for name in PUBLISHED_TABLES],
    ),
    Section(
        "data",
        "Which papers were used?",
        "What each corpus holds, and what was dropped on the way from its raw files.",
        [Table("corpora"), Table("funnels")],
    ),
]
_EXHIBITS = [exhibit for section in SECTIONS for exhibit in section.exhibits]
TABLES = [exhibit.name for exhibit in _EXHIBITS if isinstance(exhibit, Table)]
FIGURES = {exhibit.name: exhibit for exhibit in _EXHIBITS if isinstance(exhibit, Figure)}
TARGETS = ["all", "report", "published", "texts", "hypernetwork", "audit", *TABLES, *FIGURES]


def _targets_of(sections: Iterable[Section]) -> list[str]:
    exhibits = (exhibit for section in sections for exhibit in section.exhibits)
    return [exhibit.name for exhibit in exhibits if exhibit.name in TARGETS]


def unknown_target(targets: Sequence[str]) -> str:
    """What to say if Snakemake has no rule for one of these."""
    unknown = next((name for name in targets if name not in TARGETS), targets[0])
    if unknown in packaged_configs():
        return f"There is no target {unknown!r}. Did you mean `--config {unknown}`?"
    experiments = {e.name: _targets_of(e.sections) for e in EXPERIMENTS if e.sections}
    name = nearest(Path(unknown).stem, [*TARGETS, *experiments])
    advice = (
        f"Did you mean {name!r}?"
        if name in TARGETS
        else f"The experiment {name!r} has these: {', '.join(experiments[name])}."
    )
    return f"There is no target {unknown!r}. {advice}"


def templates_digest() -> str:
    """For the stamp, whose own digest covers Python alone."""
    return digest_of([sha256_of(path) for path in sorted(TEMPLATES.glob("[!.]*"))])
