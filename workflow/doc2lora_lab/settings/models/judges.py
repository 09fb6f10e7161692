"""The judges that a config can name, and what holds for the whole panel."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from doc2lora_lab.judging import judges
from doc2lora_lab.settings.base import Inert, ModelName, Section
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.chat import LocalChatSettings
from doc2lora_lab.settings.models.endpoints import EndpointSettings

MAX_CALLS = 10_000
_PROXY = "similarity proxy"


class JudgingSettings(Section):
    discipline: str = Field(default="physics", min_length=1)
    """Completes "a field of ..." and "a set of ... papers" in the prompts."""
    max_calls: Inert[NonNegativeInt] = MAX_CALLS
    """The most calls that one run makes to endpoints, for all judges and methods together."""
    max_unanswered: float = Field(default=0, ge=0, le=1)
    """The share of a judge's questions that may stay without a verdict before the run stops."""


class _Judge(Model):
    @abstractmethod
    def judge(self, discipline: str, device: str = "auto") -> judges.Judge:
        """Loads nothing, and reads no key."""


class EndpointJudgeSettings(EndpointSettings, _Judge):
    max_new_tokens: PositiveInt = 4000
    """The most tokens of a reply, which must also cover a model's hidden reasoning."""

    def judge(self, discipline: str, device: str = "auto") -> judges.Judge:
        connect = partial(self.load, response_format={"type": "json_object"})
        return judges.EndpointJudge(connect, discipline, self.max_new_tokens)


class ChatJudgeSettings(LocalChatSettings, _Judge):
    max_new_tokens: PositiveInt = 128
    """The most tokens of a reply."""

    def judge(self, discipline: str, device: str = "auto") -> judges.Judge:
        return judges.ChatJudge(cache(partial(self.load, device)), discipline, self.max_new_tokens)


class LogitJudgeSettings(_Judge):
    kind: Literal["logits"]
    model: ModelName = ModelName("google/flan-t5-base")
    """Any encoder-decoder or chat model."""

    def judge(self, discipline: str, device: str = "auto") -> judges.Judge:
        def load() -> "judges.OptionScorer":
            from doc2lora_lab.models.chat.option_scorer import OptionScorer

            return OptionScorer.load(self.model, device, self.dtype)

        return judges.LogitJudge(cache(load), discipline)


class SimilarityJudgeSettings(_Judge):
    kind: Literal["similarity"]
    model: ModelName = ModelName("sentence-transformers/all-mpnet-base-v2")
    """A sentence-transformers model."""
    margin: float = Field(default=0.02, ge=0)
    """Cosines that differ by no more than this are a tie."""
    thresholds: tuple[float, float] | None = None
    """For Table 5, the mean cosines between a label and a cluster's titles from which the label is
    partly and wholly accepted. Fix them on other papers. Without them, the judge abstains there."""

    @field_validator("label")
    @classmethod
    def _say_what_it_is(cls, label: str) -> str:
        return label if _PROXY in label.lower() else f"{label} ({_PROXY})"

    @field_validator("thresholds")
    @classmethod
    def _ascend(cls, thresholds: tuple[float, float] | None) -> tuple[float, float] | None:
        if thresholds and not -1 <= thresholds[0] <= thresholds[1] <= 1:
            raise ValueError("give two cosines between -1 and 1, the lower first")
        return thresholds

    def judge(self, discipline: str, device: str = "auto") -> judges.Judge:
        from doc2lora_lab.models.text_encoder import TextEncoder

        load = partial(TextEncoder.load, self.model, device=device, dtype=self.dtype)
        return judges.SimilarityJudge(cache(load), self.margin, self.thresholds)


JudgeSettings = Annotated[
    EndpointJudgeSettings | ChatJudgeSettings | LogitJudgeSettings | SimilarityJudgeSettings,
    Field(discriminator="kind"),
]


def clashes(panel: Mapping[str, JudgeSettings]) -> Iterator[str]:
    """Endpoint judges that the cache would take for one and the same."""
    remote = [(name, judge.options()) for name, judge in panel.items() if judge.is_remote]
    for position, (name, options) in enumerate(remote):
        for other in (other for other, same in remote[:position] if same == options):
            yield f"judges {other} and {name} would share their verdicts; give one a `revision`"
