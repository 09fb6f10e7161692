"""The parts of the paper's setup, and which of them a run has. Read while jobs are planned."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from doc2lora_lab.settings.loading import load_settings, packaged
from doc2lora_lab.settings.run import Settings

SECTIONS = {"corpora": "corpus", "spaces": "space", "methods": "method", "judges": "judge"}
"""Those whose entries play roles, such as `corpus.physics`."""
_ARRANGEMENTS = {
    "benchmarks": "14 benchmarks",
    "columns": "columns of Table 2",
    "main": "D2L",
    "specter": "SPECTER on S2AND",
    "nodes": "PACS nodes",
    "field": "seven labeling methods",
    "labeler": "D2L",
    "judges": "five judges",
    "pairs": "Physics pairs",
    "scorer": "SBERT as scorer",
    "paraphrased": "D2L",
    "patched": "D2L against ActPatch",
}
"""The roles that are no single entry's, each with its name in the paper."""
_SLOT = re.compile(r"\{([\w.]+)\}")


@functools.cache
def paper_settings(protocol: str = "as_published") -> Settings:
    """The one statement of the paper's setup. The keys of its entries are the roles."""
    return load_settings(packaged("paper") | {"protocol": protocol})


@functools.cache
def roles() -> dict[str, str]:
    """Each with its name in the paper."""
    return {
        f"{kind}.{key}": entry.label
        for section, kind in SECTIONS.items()
        for key, entry in getattr(paper_settings(), section).items()
    } | _ARRANGEMENTS


def name_of(role: str) -> str:
    return roles().get(role, role)


def in_the_paper(template: str) -> str:
    """With the paper's name in the place of each `{role}`."""
    return _SLOT.sub(lambda slot: name_of(slot[1]), template)


@dataclass(frozen=True)
class Setup:
    labels: dict[str, str] = field(default_factory=dict)
    """The roles that the run fills as the paper did, each with the run's label for it."""
    foreign: tuple[str, ...] = ()
    """The labels of its corpora, models and judges that are not the paper's."""
    protocol: str = "as_published"
    departures: tuple[str, ...] = ()
    """The settings that are not its protocol's."""
    whole: bool = True
    """Whether every part of the paper's setup is there, and none is skipped."""
    resting_on: dict[str, list[str]] = field(default_factory=dict)
    """For a corpus, the other roles that are lost if it turns out not to be the paper's."""

    stand_ins: dict[str, str] = field(default_factory=dict)
    """The roles that open data or local models fill instead, each with the run's label for it."""

    def with_stand_ins(self) -> "Setup":
        return replace(self, labels=self.stand_ins | self.labels, stand_ins={})

    def without(self, *roles: str) -> "Setup":
        labels = {role: label for role, label in self.labels.items() if role not in roles}
        return replace(self, labels=labels)

    def lacks(self, roles: Iterable[str]) -> list[str]:
        """By their names in the paper."""
        return list(dict.fromkeys(name_of(role) for role in roles if role not in self.labels))

    def named(self, template: str) -> str:
        return _SLOT.sub(lambda slot: self.labels[slot[1]], template)

    @property
    def is_the_papers(self) -> bool:
        return self.protocol == "as_published" and not (self.foreign or self.departures)

    def notes(self) -> list[str]:
        """Each way in which it is not the paper's."""
        said = {
            f"Not the paper's: {'; '.join(self.foreign)}.": self.foreign,
            f"The protocol is {self.protocol}, but the printed numbers were made under "
            "as_published, so differences are to be expected.": self.protocol != "as_published",
            f"Settings that are not the paper's: {', '.join(self.departures)}.": self.departures,
        }
        return [note for note, holds in said.items() if holds]


@dataclass(frozen=True)
class Players:
    """Whom a run's claims are about: the paper's kinds of model, at whatever size."""

    spaces: dict[str, list[str]] = field(default_factory=dict)
    """The benchmarked spaces under `d2l`, `icae` and `encoder`, the main one first."""
    methods: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By the paper's key for a method, the name and label of the first method of that kind."""
    labeler: str | None = None
    """The method that the incoherent control and the lengths concern."""
    paraphrased: str | None = None
    """The method of Table 6."""


def roles_in(template: str) -> list[str]:
    return _SLOT.findall(template)
