"""A text encoder's whole job, from a corpus's buckets to checked shards and back."""

import contextlib
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from bench import inputs
from bench.comparison import Comparison, DisagreementError, Measurement, Work
from doc2lora_lab.corpora.buckets import write_buckets
from doc2lora_lab.corpora.texts import STANDARD_TEMPLATE
from doc2lora_lab.models import hub
from doc2lora_lab.models.devices import choose_device, choose_dtype
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.settings.models.spaces import TextEncoderSpace
from doc2lora_lab.stages.embed import embed
from doc2lora_lab.stages.keys.embeddings import Embedding
from doc2lora_lab.stages.models import write_record
from doc2lora_lab.store.files import read_json, write_json
from doc2lora_lab.store.receipts import verified_artefacts
from doc2lora_lab.store.shards import Embeddings


class TextEncoding(Comparison):
    """Both sides load the model within their time, and import its libraries before it."""

    work = "Text encoder, through the store"
    against = "`SentenceTransformer.encode`"
    target = 1
    uses_gpu = True

    model: ClassVar[str] = "sentence-transformers/all-MiniLM-L6-v2"

    @property
    def space(self) -> TextEncoderSpace:
        return TextEncoderSpace.model_validate(
            {"kind": "sentence_transformer", "model": self.model, "label": "MiniLM"}
        )

    @property
    def dtype(self) -> torch.dtype:
        return choose_dtype("auto", choose_device(self.device))

    def prepare(self) -> None:
        corpus = inputs.default_corpus(self.folder)
        texts = inputs.sample_texts(corpus, 16 if self.quick else 1000)
        write_json(self.folder / "texts.json", list(texts.items()))
        # Shards of the default run's size.
        write_buckets(corpus, self.folder / "buckets", 2, set(texts))
        write_record(self.space, self.folder / "model.json")

    def ours(self) -> Work:
        ids = [paper for paper, _ in read_json(self.folder / "texts.json")]
        embedding = Embedding(space=self.space, template=STANDARD_TEMPLATE, max_tokens=None)
        corpus, model, buckets, receipt = map(
            Path, ["corpus/corpus.json", "model.json", "buckets", "receipt.json"]
        )

        def work() -> np.ndarray:
            with contextlib.chdir(self.folder):
                embed(embedding, 0, 1, self.device, corpus, model, buckets, receipt)
                return Embeddings(verified_artefacts(STORE, [receipt])).take(ids)[:, 0]

        return work

    def baseline(self) -> Work:
        texts = [text for _, text in read_json(self.folder / "texts.json")]
        folder, options = str(hub.locate(self.model)), {"dtype": self.dtype}

        def work() -> np.ndarray:
            encoder = SentenceTransformer(folder, device=self.device, model_kwargs=options)
            return encoder.encode(texts)

        return work

    def agreement(self, ours: np.ndarray, baseline: np.ndarray) -> str:
        own, theirs = (torch.from_numpy(vectors).float() for vectors in (ours, baseline))
        lowest = torch.cosine_similarity(own, theirs).min().item()
        if not lowest > 0.999:
            raise DisagreementError(f"a paper's two vectors have a cosine of {lowest:.4f}.")
        return f"The lowest cosine is {lowest:.5f}."

    def remarks(self, ours: Measurement, baseline: Measurement) -> list[str]:
        papers, dtype = len(ours.output), str(self.dtype).removeprefix("torch.")
        return [
            f"{papers:,} papers with {Path(self.model).name} in {dtype}, loading included: "
            f"{papers / ours.seconds:.3g} a second."
        ]
