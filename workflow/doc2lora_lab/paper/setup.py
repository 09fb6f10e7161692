"""The parts of the paper's setup, and which of them a run has. Read while jobs are planned."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

CORPORA = {
    "economics": "Economics",
    "psychology": "Psychology",
    "physics": "Physics",
    "training_pool": "training pool",
    "zbmath": "zbMATH",
    "qian": "QIAN",
    "arnetminer": "ArnetMiner",
    "pubmed": "PubMed",
    "kisti": "KISTI",
}
SPACES = {
    "d2l": "D2L",
    "d2l_gemma": "D2L-Gemma",
    "d2l_mistral": "D2L-Mistral",
    "icae": "ICAE",
    "sbert": "SBERT",
    "gte": "GTE",
    "embeddinggemma": "EmbeddingGemma",
    "instructor": "Instructor",
    "specter2": "SPECTER2",
}
METHODS = {
    "d2l": "D2L",
    "icae": "ICAE",
    "in_context": "In-context",
    "keyllm": "KeyLLM",
    "bertopic": "BERTopic",
    "vec2text": "vec2text",
    "t2l": "T2L",
    "actpatch": "ActPatch",
}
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
ROLES = {
    **{f"corpus.{key}": name for key, name in CORPORA.items()},
    **{f"space.{key}": name for key, name in SPACES.items()},
    **{f"method.{key}": name for key, name in METHODS.items()},
    **_ARRANGEMENTS,
}
"""Each with its name in the paper."""

_RESTS_ON = {
    "benchmarks": [f"corpus.{key}" for key in CORPORA if key != "training_pool"],
    "nodes": ["corpus.physics"],
    "pairs": ["corpus.physics"],
}
_SLOT = re.compile(r"\{([\w.]+)\}")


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

    def has(self, role: str) -> bool:
        return all(each in self.labels for each in [role, *_RESTS_ON.get(role, [])])

    def lacks(self, roles: Iterable[str]) -> list[str]:
        """By their names in the paper."""
        return list(dict.fromkeys(ROLES[role] for role in roles if not self.has(role)))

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


PAPER = Setup(ROLES)


@dataclass(frozen=True)
class Players:
    """Whom a run's claims are about: the paper's kinds of model, at whatever size."""

    spaces: dict[str, list[str]] = field(default_factory=dict)
    """The benchmarked spaces under `d2l`, `icae` and `encoder`, the main one first."""
    methods: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By the keys of `METHODS`, the name and label of the first method of that kind."""
    labeler: str | None = None
    """The method that the incoherent control and the lengths concern."""
    paraphrased: str | None = None
    """The method of Table 6."""


def roles_in(template: str) -> list[str]:
    return _SLOT.findall(template)
