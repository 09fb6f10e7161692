"""The chosen space, on the workflow's store and with its steps."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from doc2lora_lab.corpora.texts import render
from doc2lora_lab.errors import InputError
from doc2lora_lab.explore.choices import Choice
from doc2lora_lab.explore.language import warn_of_other_languages
from doc2lora_lab.explore.papers import Papers
from doc2lora_lab.methods.requests import batched
from doc2lora_lab.models.hub import is_at_hand
from doc2lora_lab.progress import say
from doc2lora_lab.runner.layout import results
from doc2lora_lab.runner.precisions import precision_in_folder
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.stages.embed import embed
from doc2lora_lab.stages.jobs import EmbeddingJobs
from doc2lora_lab.stages.models import as_recorded, write_record
from doc2lora_lab.stages.search_vectors import search_vectors
from doc2lora_lab.stats.vectors import SearchVectors, normalise

if TYPE_CHECKING:
    from doc2lora_lab.models.protocols import DecodableSpace, Space

_TEXTS_AT_ONCE = 256


class Encoder:
    """Its model is loaded once, if at all. Records and receipts go to `scratch`, not into a run.

    With `adapted`, vectors pass through the g_θ that the config's run has trained.
    """

    def __init__(self, choice: Choice, scratch: Path, adapted: bool = False) -> None:
        self.choice, self._scratch = choice, scratch
        self._jobs = EmbeddingJobs(choice.settings)
        self._transform = choice.transform("adapted") if adapted else None
        self._vectors: dict[str, SearchVectors] = {}

    @cached_property
    def space(self) -> "Space":
        return self.recorded.load(self.choice.settings.device)

    @cached_property
    def recorded(self) -> SpaceSettings:
        """The space at the commit and in the precision of its record."""
        return as_recorded(self.choice.space, self.record)

    def decoder(self) -> "DecodableSpace":
        from doc2lora_lab.models.protocols import DecodableSpace

        if not isinstance(self.space, DecodableSpace):
            raise InputError(
                f"The space {self.choice.space_name} cannot be decoded into text, as its class has "
                "no `decode`. Choose another with --space."
            )
        return self.space

    @cached_property
    def record(self) -> Path:
        space, settings = self.choice.space, self.choice.settings
        if absent := [source.name for source in space.known_sources() if not is_at_hand(source)]:
            say(f"Fetching {', '.join(name.partition('@')[0] for name in absent)}")
        precisions = partial(precision_in_folder, results() / settings.name, settings.device)
        fit_on = getattr(space, "fit_on", None)
        if fit_on not in (None, self.choice.corpus_name):
            raise InputError(
                f"The space {self.choice.space_name} is fitted on {fit_on}, so this command can "
                "use it on that corpus only."
            )
        corpus = self.papers().manifest if fit_on else None
        write_record(space, record := self._scratch / "model.json", precisions, corpus)
        return record

    def papers(self, by: str | None = None) -> Papers:
        return Papers(self.choice.corpus, self._scratch, by)

    def vectors(self, papers: Papers) -> SearchVectors:
        """Embeds the shards that the store lacks."""
        if papers.key not in self._vectors:
            self._vectors[papers.key] = self._embedded(papers)
        return self._vectors[papers.key]

    def _embedded(self, papers: Papers) -> SearchVectors:
        choice, receipt = self.choice, self._scratch / "embeddings.json"
        record = self.record
        papers.announce()
        warn_of_other_languages(papers, choice.space)
        averaged, files = choice.space.averages_layers, choice.space.vector_files()
        embedding = self._jobs.embedding(choice.space_name, choice.corpus_name)
        variants = self._jobs.transforms(choice.space_name) if averaged else []
        embed(
            embedding.model_copy(update={"average_layers": averaged}),
            part=0,
            parts=1,
            device=choice.settings.device,
            corpus=papers.manifest,
            model=record,
            buckets=papers.buckets,
            receipt=receipt,
            transforms=[path for path in map(choice.transform, variants) if path.exists()],
            vectors=[files[choice.corpus_name]] if files else [],
            load=lambda _: self.space,
        )
        return search_vectors([receipt], averaged, [self._transform] if self._transform else [])[0]

    def queries(self, texts: Sequence[str]) -> np.ndarray:
        """The unit vectors that papers with these titles and no abstract would have."""
        self.choice.require("queries")
        return self.encode([render(self.choice.template, text, None) for text in texts])

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """The unit vectors of texts as they are."""
        from doc2lora_lab.stages.fit import read_transform

        fitted, blocks = self._transform and read_transform(self._transform), []
        for batch in batched(texts or ["."], _TEXTS_AT_ONCE):
            pooled = self.space.pool(self.space.embed(batch, self.choice.max_tokens))
            pooled = fitted(pooled) if fitted else pooled
            pooled = pooled.mean(1) if self.choice.space.averages_layers else pooled
            blocks.append(pooled.flatten(1).numpy())
        return normalise(np.concatenate(blocks)[: len(texts)])
