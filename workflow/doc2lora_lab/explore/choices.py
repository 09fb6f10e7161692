"""From a command's options to the settings that the workflow would have, and so to its keys."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.revisions import holding, pinned
from doc2lora_lab.resources import WORKDIR
from doc2lora_lab.runner.kept_config import KEPT_REVISIONS, kept_commits
from doc2lora_lab.runner.layout import results
from doc2lora_lab.settings.base import ModelName, Section
from doc2lora_lab.settings.corpora import CorpusSettings, TableSource
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.spaces import D2lSpace, SpaceSettings, TextEncoderSpace
from doc2lora_lab.settings.run import Settings

Need = Literal["vectors", "queries", "labels", "decoding", "adapters"]
"""What a command asks of a space."""

GIVEN = "(given)"
"""The name of a corpus, space or method that comes from the command line. No config can use it."""

MINILM, SBERT = "sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2"
_ENCODER = {"kind": "sentence_transformer"}
# The same spaces as in the config that `init` writes, so that its run finds their vectors stored.
_DEFAULT_SPACES = {
    "d2l": {"kind": "d2l", "label": "D2L-small"},
    "minilm": _ENCODER | {"label": "MiniLM", "model": pinned(MINILM)},
    "sbert": _ENCODER | {"label": "SBERT", "model": pinned(SBERT)},
}


@dataclass(frozen=True)
class Choice:
    """One space and one corpus of some settings."""

    settings: Settings
    space_name: str
    corpus_name: str

    @property
    def space(self) -> SpaceSettings:
        return self.settings.spaces[self.space_name]

    @property
    def corpus(self) -> CorpusSettings:
        return self.settings.corpora[self.corpus_name]

    @property
    def template(self) -> str:
        return self.settings.template(self.space_name, self.corpus_name)

    @property
    def max_tokens(self) -> int | None:
        return self.settings.token_limit(self.space_name, self.corpus_name)

    def require(self, need: Need) -> None:
        if obstacle := _obstacle(self.space, need, self.corpus_name):
            raise InputError(
                f"The space {self.space_name} {obstacle}. Choose another with --space."
            )

    def revisions(self) -> AbstractContextManager[None]:
        """Commits are kept beside the store. The run's come first, so that its vectors serve."""
        of_run = kept_commits(results() / self.settings.name)
        return holding(of_run, results() / KEPT_REVISIONS)

    def transform(self, variant: str) -> Path:
        """Where the run would have the receipt of a g_θ."""
        return Path(results(), self.settings.name, "transforms", self.space_name, f"{variant}.json")


def choose(
    config: Mapping[str, Any],
    need: Need,
    papers: Sequence[Path] = (),
    space: str | None = None,
    checkpoint: str | None = None,
) -> Choice:
    """`config` may be empty or partial. Its corpus is the one that reads `papers`, if any does."""
    given = {"source": {"kind": "table", "papers": list(papers) or "unused"}}
    defaults = {"corpora": {"papers": given}, "spaces": _DEFAULT_SPACES}
    settings = load_settings({**config, **{k: v for k, v in defaults.items() if not config.get(k)}})
    settings = settings if WORKDIR.get() == Path() else _from_workdir(settings)
    corpus = next((name for name, c in settings.corpora.items() if _reads(c, papers)), GIVEN)
    added: dict[str, Any] = {
        "corpora": {**settings.corpora, GIVEN: CorpusSettings.model_validate(given)}
    }
    if checkpoint is not None:
        own = D2lSpace(kind="d2l", checkpoint=ModelName(checkpoint), label=Path(checkpoint).name)
        space, added["spaces"] = GIVEN, {**settings.spaces, GIVEN: own}
    elif space and "/" in space:
        encoder = TextEncoderSpace.model_validate(
            _ENCODER | {"model": space, "label": Path(space).name}
        )
        added["spaces"] = {**settings.spaces, space: encoder}
    settings = settings.model_copy(update=added)

    if space is None:
        names = sorted(settings.active_spaces(), key=lambda name: name != settings.benchmarks.main)
        if need == "labels":
            names.sort(key=lambda name: not settings.spaces[name].decodes)
        fit = [name for name in names if not _obstacle(settings.spaces[name], need, corpus)]
        space = next(iter([*fit, *names, *settings.spaces]))
    if space not in settings.spaces:
        raise InputError(
            f"There is no space {space!r}. Choose one of: {', '.join(settings.spaces)}; "
            "or give a sentence encoder as OWNER/NAME."
        )
    choice = Choice(settings, space, corpus)
    choice.require(need)
    if absent := [path for path in settings.spaces[space].input_paths() if not path.exists()]:
        raise InputError(f"There is no {absent[0].absolute()}, which the space {space} needs.")
    return choice


def _from_workdir(value: Any) -> Any:
    """Settings whose files are found from any directory."""
    if isinstance(value, Path):
        return WORKDIR.get() / value
    if isinstance(value, list | tuple):
        return type(value)(map(_from_workdir, value))
    if isinstance(value, dict):
        return {key: _from_workdir(item) for key, item in value.items()}
    if not isinstance(value, Section):
        return value
    moved = {key: _from_workdir(getattr(value, key)) for key in value.model_fields_set}
    # These name a file only if there is one, and else something on the hub.
    for key, name in value.names().items() if isinstance(value, Model) else ():
        moved |= {key: str(path)} if (path := WORKDIR.get() / name).exists() else {}
    return value.model_copy(update=moved)


def _reads(corpus: CorpusSettings, papers: Sequence[Path]) -> bool:
    if not isinstance(corpus.source, TableSource):
        return False
    own = corpus.source.files()
    found = all(any(file.exists() and file.samefile(p) for file in own) for p in papers)
    return found and len(own) == len(papers)


def _obstacle(space: SpaceSettings, need: Need, corpus: str) -> str | None:
    if need == "adapters" and not isinstance(space, D2lSpace):
        return "is not of the kind d2l, so it has no adapters to export"
    if need == "decoding" and not space.decodes:
        return "cannot be decoded into text"
    if (files := space.vector_files()) is None:
        return None
    if need in ("queries", "labels"):
        return "is a file of vectors, so it cannot embed a query"
    return None if corpus in files else "has no file of vectors for these papers"
