"""The embedding spaces that a config can name. Models are imported only when they are loaded."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, PrivateAttr

from doc2lora_lab.errors import InputError
from doc2lora_lab.models import custom, environments
from doc2lora_lab.models.d2l.small_file import SHIPPED, shipped_sources
from doc2lora_lab.models.hub import Source, locate
from doc2lora_lab.models.worker import InvertingSpace, Worker, WorkerSpace
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.settings.base import Colour, Inert, InputPath, ModelName, Name, Template
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.own_class import OwnClass

if TYPE_CHECKING:
    from doc2lora_lab.models.protocols import DecodableSpace, Space


class _Space(Model):
    colour: Inert[Colour | None] = None
    """Its colour in figures, as `"#RRGGBB"`."""
    template: Template | None = None
    """How a paper becomes text, in double quotes. The standard is `"Title: {title}\\nAbstract:
    {abstract}"`. Without an abstract, the text ends after the title."""
    max_tokens: PositiveInt | None = None
    """Where each text is cut. It can only lower the model's own limit."""
    max_tokens_by_corpus: dict[Name, PositiveInt] = Field(default_factory=dict)
    """Another limit for the corpora that it names."""
    prefer_corpus_vectors: bool = False
    """Where a corpus is distributed with this model's vectors, as S2AND is, read those."""

    averages_layers: ClassVar[bool] = False
    """Whether its search vector is the mean of its layers rather than all of them in a row."""
    has_rank_rows: ClassVar[bool] = False
    has_unit_rows: ClassVar[bool] = False
    decodes: ClassVar[bool] = True
    native_output: ClassVar[str] = "free text"

    # Templates and token limits enter a key as they apply to the text at hand.
    _not_in_key = Model._not_in_key | {
        "colour",
        "template",
        "max_tokens",
        "max_tokens_by_corpus",
        "prefer_corpus_vectors",
    }

    @abstractmethod
    def load(self, device: str) -> "Space": ...

    def vector_files(self) -> dict[str, Path] | None:
        """By corpus, where its vectors were made elsewhere."""
        return None

    def sentence_encoder(self) -> str | None:
        """The model, if there is one, from whose vectors its points follow at no further cost."""
        return None


class FittedSpace(_Space):
    """One that may have to be fitted on a corpus before it can embed."""

    fit_on: Name | None = None
    """The corpus whose texts are given to the class's `fit(texts)` before it embeds anything."""
    fit_papers: PositiveInt = 20_000
    """Of a larger corpus, so many papers are drawn for that."""
    dtype: Literal["auto"] = "auto"

    # The texts themselves are in the key.
    _not_in_key = _Space._not_in_key | {"fit_on", "fit_papers"}
    _texts: Sequence[str] | None = PrivateAttr(None)

    def with_texts(self, texts: Sequence[str]) -> Self:
        """A copy that is fitted on these when it is loaded."""
        copy = self.model_copy()
        copy._texts = texts
        return copy


class D2lSpace(_Space):
    kind: Literal["d2l"]
    checkpoint: ModelName | None = None
    """`qwen3`, `gemma2`, `mistral`, a path or a Hugging Face name. The default is D2L-small."""
    base_model: ModelName | None = None
    """A model to load in place of the one that the checkpoint names, such as a local copy."""
    quantize: bool | None = None
    """Whether texts are read by a 4-bit base model. The default follows the checkpoint."""
    wrapping: Literal["paper", "sakana"] = "paper"
    """The chat turn that a text is put into: the paper's, or that of Sakana AI's training."""

    has_rank_rows = True
    has_unit_rows = True

    @property
    def is_small(self) -> bool:
        """Whether it is D2L-small, or another of its kind."""
        return not self.checkpoint or self.checkpoint.endswith(".safetensors")

    def local_files(self) -> list[Path]:
        shipped = [] if self.checkpoint else [SHIPPED]
        return [*shipped, *super().local_files()]

    def sources(self) -> list[Source]:
        if self.checkpoint is None:
            return shipped_sources(self.base_model)
        from doc2lora_lab.models.d2l.model import sources

        return sources(self.checkpoint, self.base_model)

    def known_sources(self) -> list[Source]:
        if self.checkpoint is None:
            return self.sources()
        from doc2lora_lab.models.d2l.model import known_sources

        return known_sources(self.checkpoint, self.base_model)

    def sentence_encoder(self) -> str | None:
        return None if self.checkpoint else shipped_sources()[-1].name

    def prepare(self) -> None:
        if self.checkpoint or self.quantize:
            from doc2lora_lab.models.d2l.model import check_libraries

            check_libraries(self.checkpoint, self.quantize)

    def environment_state(self) -> None:
        self.prepare()

    def load(self, device: str) -> "DecodableSpace":
        from doc2lora_lab.models.d2l.model import Doc2Lora

        return Doc2Lora.load(
            self.checkpoint,
            self.base_model,
            device,
            self.dtype,
            quantize=self.quantize,
            wrapping=self.wrapping,
        )


class IcaeSpace(_Space):
    kind: Literal["icae"]
    checkpoint: ModelName | None = None
    """A path or a Hugging Face name. The default is the instruction-tuned release."""
    base_model: ModelName | None = None
    """A model to load in place of Mistral-7B-Instruct, such as a local copy."""

    averages_layers = True

    def sources(self) -> list[Source]:
        from doc2lora_lab.models.baselines.icae import sources

        return sources(self.checkpoint, self.base_model)

    def load(self, device: str) -> "Space":
        from doc2lora_lab.models.baselines.icae import Icae

        return Icae.load(self.checkpoint, self.base_model, device, self.dtype)


class T2lSpace(_Space):
    kind: Literal["t2l"]
    checkpoint: ModelName | None = None
    """A path or a Hugging Face name. The default is the paper's, for Mistral-7B."""
    base_model: ModelName | None = None
    """A model to load in place of the one that the checkpoint names."""
    encoder: ModelName | None = None
    """A text encoder to load in place of GTE."""
    stage: Literal["encoder", "task", "factors"] = "task"
    """Where texts are averaged: as GTE's vectors, as the task encoder's 64 values, or as the LoRA
    factors."""
    target_order: list[str] | None = None
    """The order of the modules' type embeddings. The default is that of the checkpoint's keys."""
    template: Template | None = "{title}. {abstract}"

    def sources(self) -> list[Source]:
        from doc2lora_lab.models.baselines.t2l import sources

        return sources(self.checkpoint, self.base_model, self.encoder)

    def known_sources(self) -> list[Source]:
        from doc2lora_lab.models.baselines.t2l import known_sources

        return known_sources(self.checkpoint, self.base_model, self.encoder)

    def load(self, device: str) -> "Space":
        from doc2lora_lab.models.baselines.t2l import TextToLora

        names = (self.checkpoint, self.base_model, self.encoder)
        return TextToLora.load(*names, self.stage, self.target_order, device, self.dtype)


class ActPatchSpace(_Space):
    kind: Literal["actpatch"]
    model: ModelName
    """The language model."""
    layer: int = Field(ge=0)
    """The block whose input is read and patched; 0 is the token embeddings."""
    slots: PositiveInt = 8
    """How many placeholder tokens are overwritten with the point."""
    pooling: Literal["mean", "last", "none"] = "mean"
    """Whether a point is the mean over a text's tokens, or the state at its last one. With `none`,
    which the paper does not try, each slot gets the state of one of the text's first tokens."""
    style: Literal["continuation", "question"] = "continuation"
    """Whether the model continues a text, or answers a question in a chat turn."""
    template: Template | None = "{title}. {abstract}"

    def load(self, device: str) -> "Space":
        from doc2lora_lab.models.baselines.actpatch import ActPatch

        return ActPatch.load(
            self.model, self.layer, self.slots, self.pooling, self.style, device, self.dtype
        )


class TextEncoderSpace(_Space):
    kind: Literal["sentence_transformer"]
    model: ModelName
    """Any model that sentence-transformers loads without running a repository's code."""
    prompt: str | None = None
    """A text to put before each paper. E5 needs `"query: "`."""
    prompt_name: str | None = None
    """The name of one of the model's own prompts."""
    pool_prompt: bool = True
    """`false` keeps the prompt's tokens out of the mean. `true` leaves that to the model."""
    pooling: Literal["cls", "mean", "lasttoken"] | None = None
    """The default is the model's own, and for a plain BERT folder the mean."""

    decodes = False

    def load(self, device: str) -> "Space":
        from doc2lora_lab.models.text_encoder import TextEncoder

        return TextEncoder.load(
            self.model,
            prompt=self.prompt,
            prompt_name=self.prompt_name,
            pool_prompt=self.pool_prompt,
            pooling=self.pooling,
            device=device,
            dtype=self.dtype,
        )


class _WorkerSpace(_Space):
    """A model whose library cannot share our environment, and so runs in one of its own."""

    dtype: Literal["auto", "float32"] = "auto"
    python: Inert[InputPath | None] = None
    """An interpreter that has the worker's packages. By default, an environment is built for it."""

    fixed_dtype = "float32"
    _environment: ClassVar[str]
    _not_in_key = _Space._not_in_key | {"python", "dtype"}

    def prepare(self) -> None:
        environments.interpreter(self._environment, self.python)

    def environment_state(self) -> str | None:
        return environments.state(self._environment, self.python)

    def outside_code(self) -> list[Path | str]:
        names = [f"{self._environment}_worker.py", f"{self._environment}.txt"]
        # The environment that is built for it has the versions of that list.
        own = self.python.parent.parent.glob("lib/python*/site-packages") if self.python else []
        return [*(workflow_root() / "envs" / name for name in names), *own]

    def _worker(self, device: str, **settings: Any) -> Worker:
        """It is given the folder of each model, under the name of that model's setting."""
        sources = zip(self.names(), self.sources(), strict=True)
        folders = {key: str(locate(*source).absolute()) for key, source in sources}
        return Worker(self._environment, self.python, device, **settings | folders)


class Specter2Space(_WorkerSpace):
    """SPECTER2: the first token's state, not normalised, of a BERT with the proximity adapter."""

    kind: Literal["specter2"]
    model: ModelName = ModelName("allenai/specter2_base")
    """The base model."""
    adapter: ModelName | None = ModelName("allenai/specter2")
    """Its adapter. `null` gives the base model alone."""
    template: Template | None = "{title}[SEP]{abstract}"

    decodes = False
    _environment = "specter2"

    def sources(self) -> list[Source]:
        files = ("adapter_config.json", "pytorch_adapter.bin")
        return [Source(self.model), *([Source(self.adapter, files)] if self.adapter else [])]

    def load(self, device: str) -> "Space":
        return WorkerSpace(self._worker(device, adapter=None))


class Vec2TextSpace(_WorkerSpace):
    """vec2text (Morris et al., 2023): GTR vectors, turned back into text by repeated correction.

    A vector is the mean state of GTR's encoder. The sentence-transformers model of the same name
    adds a dense layer and normalises, and its vectors do not invert.
    """

    kind: Literal["vec2text"]
    model: ModelName = ModelName("jxm/gtr__nq__32")
    """The model that makes the first guess."""
    corrector: ModelName = ModelName("jxm/gtr__nq__32__correct")
    """The model that revises it."""
    embedder: ModelName = ModelName("sentence-transformers/gtr-t5-base")
    """The encoder whose vectors they invert."""
    base_model: ModelName = ModelName("google-t5/t5-base")
    """The model that those two were trained from."""
    steps: PositiveInt = 20
    """The rounds of correction."""
    template: Template | None = "{title}. {abstract}"

    native_output = "reconstructed text; takes no prompt"
    _environment = "vec2text"

    def load(self, device: str) -> "Space":
        return InvertingSpace(self._worker(device, steps=self.steps))


class TfIdfSpace(FittedSpace):
    """TF-IDF with a truncated SVD. Its `max_tokens` counts words."""

    kind: Literal["tfidf"]
    fit_on: Name
    """The corpus that gives the vocabulary, the weights and the SVD."""
    dimensions: PositiveInt = 300
    """How many components of the SVD are kept."""
    template: Template | None = "{title}. {abstract}"

    decodes = False
    uses_device: ClassVar[bool] = False

    def load(self, device: str) -> "Space":
        from doc2lora_lab.models.baselines.tfidf import TfIdf

        return custom.as_space(TfIdf(self.dimensions), "TF-IDF", self._texts)


class CustomSpace(OwnClass, FittedSpace):
    """A class of your own, with a method `embed(texts)`."""

    kind: Literal["custom"]
    dtype: Literal["auto"] = "auto"

    _not_in_key = FittedSpace._not_in_key | {"files"}

    def load(self, device: str) -> "Space":
        return custom.load(self.reference, self.arguments, self._texts)


class VectorsSpace(_Space):
    """Vectors made elsewhere for the texts that the `texts` target exports."""

    kind: Literal["vectors"]
    files: dict[Name, InputPath]
    """By corpus, a Parquet file with the columns `paper_id` and `vector`."""

    decodes = False
    _not_in_key = _Space._not_in_key | {"files"}
    uses_device: ClassVar[bool] = False

    def vector_files(self) -> dict[str, Path]:
        return self.files

    def load(self, device: str) -> "Space":
        raise InputError(f"{self.label} is a file of vectors, so it cannot embed other texts.")


SpaceSettings = Annotated[
    D2lSpace
    | IcaeSpace
    | T2lSpace
    | ActPatchSpace
    | TextEncoderSpace
    | Specter2Space
    | Vec2TextSpace
    | TfIdfSpace
    | CustomSpace
    | VectorsSpace,
    Field(discriminator="kind"),
]
