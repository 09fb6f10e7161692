"""The record of an experiment, which the targets, the report, `check` and the audit read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from doc2lora_lab.settings.run import Settings


@dataclass(frozen=True)
class Table:
    name: str
    """The name of its target, its summary and its files."""
    heading: str = ""
    """For the report, where the table's own title is a number or says too little."""


@dataclass(frozen=True)
class Figure:
    name: str
    heading: str
    title: str
    caption: str
    panels: Sequence[str]
    """The summaries that it is drawn from."""


@dataclass(frozen=True)
class Slider:
    """The report's control for stepping through the mixed pairs."""

    name: str = "slider"
    heading: str = ""


@dataclass(frozen=True)
class Section:
    """A question that the report asks, and the tables and figures that answer it."""

    key: str
    heading: str
    lead: str
    exhibits: Sequence[Table | Figure | Slider]


def _no_questions(settings: Settings) -> Mapping[str, int]:
    return {}


@dataclass(frozen=True)
class Experiment:
    name: str
    """The name of its folder, and of its rule file in workflow/rules/experiments."""
    sections: Sequence[Section] = ()
    question_sets: Callable[[Settings], Mapping[str, int]] = _no_questions
    """From a config to its sets of questions for the judges, each with its largest size."""
