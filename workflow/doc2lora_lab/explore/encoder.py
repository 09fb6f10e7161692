"""The chosen space, on the workflow's store and with its steps."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from doc2lora_lab.corpora.texts import render
from doc2lora_lab.errors import InputError
from doc2lora_lab.explore.choices import Choice
from doc2lora_lab.explore.language import warn_of_other_languages
from doc2lora_lab.explore.papers import Papers
from doc2lora_lab.explore.quick_encoder import Embed, quick_encoder
from doc2lora_lab.methods.requests import batched
from doc2lora_lab.models.hub import is_at_hand
from doc2lora_lab.progress import say
from doc2lora_lab.runner.layout import STORE, results
from doc2lora_lab.runner.precisions import precision_in_folder
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.stages.embed import embed
from doc2lora_lab.stages.jobs import EmbeddingJobs
from doc2lora_lab.stages.keys.embeddings import VERSION
from doc2lora_lab.stages.keys.generations import made_by
from doc2lora_lab.stages.models import as_recorded, runtime, write_record
from doc2lora_lab.stages.search_vectors import search_vectors
from doc2lora_lab.stages.stage_code import tolerance_of
from doc2lora_lab.stats.vectors import SearchVectors, normalise
from doc2lora_lab.store.code import code_digest

if TYPE_CHECKING:
    from doc2lora_lab.explore.latents import Latents
    from doc2lora_lab.models.protocols import DecodableSpace, Space

_TEXTS_AT_ONCE = 256
_SAME = 0.999
"""The cosine of two vectors that differ by no more than half precision's rounding."""


class Encoder:
    """Its model is loaded once, if at all. Records and receipts go to `scratch`, not into a run.

    With `adapted`, vectors pass through the g_θ that the config's run has trained.
    """

    def __init__(self, choice: Choice, scratch: Path, adapted: bool = False) -> None:
        self.choice, self._scratch = choice, scratch
        self._jobs = EmbeddingJobs(choice.settings)
        self._transform = choice.transform("adapted") if adapted else None
        self._quick: Embed | None = None
        self._vectors: dict[str, SearchVectors] = {}

    @cached_property
    def space(self) -> "Space":
        return self._recorded.load(self.choice.settings.device)

    @cached_property
    def _recorded(self) -> SpaceSettings:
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

    @cached_property
    def latents(self) -> "Latents":
        from doc2lora_lab.explore.latents import Latents

        limit = {"embeddings": VERSION, "max_tokens": self.choice.max_tokens}
        space, device = self._recorded, self.choice.settings.device
        notes = runtime(space, device) | {"code": code_digest(f"{__package__}.decoding", space)}
        return Latents(STORE, made_by(self.record) | limit, notes, tolerance_of(space, device))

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
            load=self._for_shards,
        )
        return search_vectors([receipt], averaged, [self._transform] if self._transform else [])[0]

    def queries(self, texts: Sequence[str], papers: Papers) -> np.ndarray:
        """The unit vectors that papers with these titles and no abstract would have."""
        self.choice.require("queries")
        if self._quick is None:
            self._quick = self._checked_quick_encoder(papers) or self.encode
        return self._quick([render(self.choice.template, text, None) for text in texts])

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

    def _checked_quick_encoder(self, papers: Papers) -> Embed | None:
        if self._transform or not (
            embed := quick_encoder(self.choice.space, self.choice.max_tokens)
        ):
            return None
        paper = papers.corpus.first_paper()
        (again,) = embed([render(self.choice.template, paper["title"], paper["abstract"])])
        (stored,) = self.vectors(papers)([paper["paper_id"]])
        return embed if again.shape == stored.shape and again @ stored > _SAME else None

    def _for_shards(self, _: str) -> Any:
        from doc2lora_lab.explore.latents import Keeping

        return Keeping(self.space, self.latents) if hasattr(self.space, "decode") else self.space
