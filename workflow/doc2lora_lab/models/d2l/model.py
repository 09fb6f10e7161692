"""Doc-to-LoRA as an embedding space whose points can be read back as text."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from doc2lora_lab.errors import InputError
from doc2lora_lab.models import hub, weights
from doc2lora_lab.models.adapters import RowAdapters, attach_adapters
from doc2lora_lab.models.d2l import small
from doc2lora_lab.models.d2l.checkpoint import Checkpoint, read_checkpoint
from doc2lora_lab.models.d2l.encoder import ReleasedEncoder
from doc2lora_lab.models.d2l.features import (
    WRAPPINGS,
    require_bitsandbytes,
    round_to_4_bits,
    wrap_prompt,
)
from doc2lora_lab.models.d2l.head import Head
from doc2lora_lab.models.d2l.small_file import SHIPPED
from doc2lora_lab.models.devices import choose_device, choose_dtype
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.models.points import (
    check_choice,
    checked_request,
    checked_texts,
    rank_mean,
    token_limit,
)
from doc2lora_lab.models.text_encoder import TextEncoder

_PAPER_CHECKPOINTS = {
    "qwen3": "SakanaAI/doc-to-lora/qwen_4b_d2l/checkpoint-20000",
    "gemma2": "SakanaAI/doc-to-lora/gemma_demo/checkpoint-80000",
    "mistral": "SakanaAI/doc-to-lora/mistral_7b_d2l/checkpoint-20000",
}
_PAPER_BASE_MODELS = {
    "qwen3": "Qwen/Qwen3-4B-Instruct-2507",
    "gemma2": "google/gemma-2-2b-it",
    "mistral": "mistralai/Mistral-7B-Instruct-v0.2",
}


def sources(
    checkpoint: str | Path | None = None, base_model: str | Path | None = None
) -> list[hub.Source]:
    """All that `Doc2Lora.load` will read. The checkpoint is fetched, since it names the rest."""
    source = _checkpoint_source(checkpoint)
    hypernetwork = _read(source)
    names = [base_model or hypernetwork.base_model]
    if isinstance(hypernetwork, small.SmallHypernetwork):
        names.append(hypernetwork.front_end_model)
    return [source, *(hub.Source(str(name)) for name in names)]


def known_sources(checkpoint: str | None, base_model: str | None) -> list[hub.Source]:
    """As many of `sources` as can be named without a download."""
    source = _checkpoint_source(checkpoint)
    if hub.is_at_hand(source):
        return sources(checkpoint, base_model)
    base = base_model or _PAPER_BASE_MODELS.get(str(checkpoint).partition("@")[0].lower())
    return [source, hub.Source(base)] if base else [source]


def check_libraries(checkpoint: str | None, quantize: bool | None) -> None:
    """Refuse, without a download, settings that embedding would refuse once a GPU job has begun."""
    if quantize is None and checkpoint is not None:
        source = _checkpoint_source(checkpoint)
        if hub.is_at_hand(source):
            hypernetwork = _read(source)
            quantize = isinstance(hypernetwork, Checkpoint) and hypernetwork.quantize
        else:
            quantize = source.name.partition("@")[0] == "SakanaAI/doc-to-lora"
    if quantize:
        require_bitsandbytes()


def _checkpoint_source(checkpoint: str | Path | None) -> hub.Source:
    name = SHIPPED if checkpoint is None else checkpoint
    if isinstance(name, str):
        short, at, revision = name.partition("@")
        if short.lower() in _PAPER_CHECKPOINTS:
            name = _PAPER_CHECKPOINTS[short.lower()] + at + revision
        elif "/" not in name and not Path(name).exists():
            raise InputError(
                f"There is no checkpoint {name!r}. Give a path, a name on Hugging Face, or one "
                f"of: {', '.join(_PAPER_CHECKPOINTS)}."
            )
    return weights.checkpoint_source(name, ["pytorch_model.bin"])


def _read(source: hub.Source) -> Checkpoint | small.SmallHypernetwork:
    (path,) = weights.locate_files(source)
    return small.read_small(path) if path.suffix == ".safetensors" else read_checkpoint(path)


class Doc2Lora:
    """Embeds texts as the inputs of a hypernetwork's head, and decodes any such point.

    Make one with `Doc2Lora.load`. Language models are loaded when they are first needed.
    """

    def __init__(
        self,
        hypernetwork: Checkpoint | small.SmallHypernetwork,
        base_model: str | Path,
        device: str,
        dtype: str,
        quantize: bool,
        wrapping: str,
    ) -> None:
        self._hypernetwork, self._base_model = hypernetwork, base_model
        self._device, self._dtype = device, dtype
        self._quantize, self._wrapping = quantize, wrapping
        self._shape = hypernetwork.head.point_shape

    @classmethod
    def load(
        cls,
        checkpoint: str | Path | None = None,
        base_model: str | Path | None = None,
        device: str = "auto",
        dtype: str = "auto",
        *,
        quantize: bool | None = None,
        wrapping: str = "paper",
    ) -> "Doc2Lora":
        """Load a hypernetwork.

        Args:
            checkpoint: None for the shipped D2L-small; "qwen3", "gemma2" or "mistral" for the
                paper's; a file or its folder; or `owner/repository/folder[@revision]` on
                Hugging Face.
            base_model: A folder or hub name, in place of the model that the checkpoint names.
            device: "auto", "cpu", "cuda", "cuda:1" or "mps".
            dtype: "auto", "float32", "bfloat16" or "float16".
            quantize: Whether to embed with the base model's weights rounded to 4 bits. None
                follows the checkpoint.
            wrapping: How a text is put into a chat turn: as in the "paper", or as in "sakana"'s
                training.
        """
        check_choice("wrapping", wrapping, WRAPPINGS)
        choose_dtype(dtype, choose_device(device))
        hypernetwork = _read(_checkpoint_source(checkpoint))
        if isinstance(hypernetwork, Checkpoint):
            quantize = hypernetwork.quantize if quantize is None else quantize
        elif quantize or wrapping != "paper":
            raise InputError("quantize and wrapping do not apply to D2L-small. Leave them out.")
        base = base_model or hypernetwork.base_model
        model = cls(hypernetwork, base, device, dtype, bool(quantize), wrapping)
        if base_model:
            model._check_base_model()
        return model

    def embed(self, texts: Sequence[str], max_tokens: int | None = None) -> Tensor:
        """Points [n, layers, rank, channels] with unit rows, as float32 on the CPU.

        A text is cut after `max_tokens`: by default 2,048 with a released checkpoint, and the
        sentence encoder's limit with D2L-small.
        """
        texts = checked_texts(texts)
        token_limit(max_tokens, 0)
        if not texts:
            return torch.empty(0, *self._shape)
        z = self._encoder.embed(texts, max_tokens)
        is_small = isinstance(self._encoder, TextEncoder)
        return self.from_sentence_vectors(z[:, 0, 0]) if is_small else z

    def from_sentence_vectors(self, vectors: Tensor) -> Tensor:
        """D2L-small's points of texts that its sentence encoder has already read, as [n, width]."""
        if isinstance(self._hypernetwork, Checkpoint):
            raise InputError("Only D2L-small reads texts through a sentence encoder.")
        return self._hypernetwork.front_end(vectors.float())

    def pool(self, z: Tensor) -> Tensor:
        """The mean over rank rows, [n, layers, channels]. Flatten it to search by cosine."""
        return rank_mean(z, self._shape)

    def decode(
        self, points: Tensor, prompt: str | Sequence[str], max_new_tokens: int = 64
    ) -> list[str]:
        """The base model's greedy answer under each point's adapter.

        `points` is [n, layers, rank, channels] and is used as given, without renormalising.
        `prompt` is one for all points, or one for each.
        """
        points, prompts = checked_request(points, self._shape, prompt)
        if not prompts:
            return []
        model = self._decoder
        if isinstance(self._hypernetwork, Checkpoint):
            turns = [wrap_prompt(model, text, self._wrapping) for text in prompts]
        else:
            turns = [small.user_turn(text) for text in prompts]
        return model.generate(
            model.tokenize(turns), max_new_tokens, lambda rows: self._attach(points[rows])
        )

    def embed_chunks(self, text: str, chunk_tokens: int = 512) -> Tensor:
        """A long text as points [chunks, layers, rank, channels], split as Sakana AI splits it.

        Nothing is cut off. Each chunk has at most `chunk_tokens` of the text.
        """
        (text,) = checked_texts([text])
        self._require_released()
        assert isinstance(self._encoder, ReleasedEncoder)
        return self._encoder.embed_chunks(text, token_limit(chunk_tokens, 0))

    def decode_chunks(self, chunks: Tensor, prompt: str, max_new_tokens: int = 64) -> str:
        """The base model's greedy answer under the adapters of all these points together."""
        self._require_released()
        chunks, _ = checked_request(chunks, self._shape, prompt)
        if not len(chunks):
            raise InputError("There are no chunks to decode.")
        model = self._decoder
        a, b = self._head.for_chunks(chunks.to(model.device), model.dtype)
        modules, scale = model.modules("mlp.down_proj"), self._head.lora_alpha
        ids = model.tokenize([wrap_prompt(model, prompt, "sakana")])
        (answer,) = model.generate(
            ids, max_new_tokens, lambda _: attach_adapters(modules, a, b, scale)
        )
        return answer

    def _require_released(self) -> None:
        if not isinstance(self._hypernetwork, Checkpoint):
            raise InputError("D2L-small was not trained on chunks. Load a released checkpoint.")

    def _attach(self, points: Tensor) -> AbstractContextManager[RowAdapters]:
        model = self._decoder
        a, b = self._head.for_decoding(points.to(model.device), model.dtype)
        return attach_adapters(model.modules("mlp.down_proj"), a, b, self._head.lora_alpha)

    @cached_property
    def _encoder(self) -> ReleasedEncoder | TextEncoder:
        if not isinstance(self._hypernetwork, Checkpoint):
            name = self._hypernetwork.front_end_model
            return TextEncoder.load(name, device=self._device, dtype=self._dtype)
        if self._quantize:
            require_bitsandbytes()
        self._check_base_model()
        change = round_to_4_bits if self._quantize else None
        model = LanguageModel.load(self._base_model, self._device, self._dtype, change)
        return ReleasedEncoder(self._hypernetwork, model, self._wrapping)

    @cached_property
    def _decoder(self) -> LanguageModel:
        self._check_base_model()
        return LanguageModel.load(self._base_model, self._device, self._dtype)

    @cached_property
    def _head(self) -> Head:
        head = self._hypernetwork.head.requires_grad_(False)
        return head.to(choose_device(self._device), torch.float32)

    def _check_base_model(self) -> None:
        head = self._hypernetwork.head
        weights.check_base_model(
            self._base_model,
            self._hypernetwork.base_model,
            num_hidden_layers=self._shape[0],
            hidden_size=head.hidden_size,
            intermediate_size=head.mlp_size,
        )
