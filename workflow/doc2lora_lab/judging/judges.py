"""The kinds of judge. Each loads its model only when it is asked something."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any, Protocol

from doc2lora_lab.judging.prompts import json_prompt, option_prompt, read_reply
from doc2lora_lab.judging.questions import Pairwise, Question
from doc2lora_lab.models.chat.endpoint import EndpointChat, Failure, Reply

if TYPE_CHECKING:
    from doc2lora_lab.models.chat.option_scorer import OptionScorer
    from doc2lora_lab.models.protocols import Chat, Space

Answer = dict[str, Any]
"""A `verdict` and what it rests on. Without one, the `failure`, and whether the judge `replied`."""
Receive = Callable[[Question, Answer], None]

_LOCAL_REPLIES_AT_ONCE = 32
"""A local chat model's replies are saved this often, so a killed job loses no more."""


class Judge(Protocol):
    def prompt(self, question: Question) -> Any:
        """All that the judge is shown, which its verdict is cached under. None to abstain."""
        ...

    def answer(self, questions: Sequence[Question], receive: Receive) -> None:
        """Pass each answer on as soon as it is known."""
        ...


@dataclass
class EndpointJudge:
    connect: Callable[[], EndpointChat]
    discipline: str
    max_new_tokens: int

    def prompt(self, question: Question) -> Any:
        return json_prompt(question, self.discipline)

    def answer(self, questions: Sequence[Question], receive: Receive) -> None:
        def read(index: int, result: Reply | Failure) -> None:
            question = questions[index]
            if isinstance(result, Failure):
                receive(question, {"failure": result.reason, "replied": result.replied})
            else:
                receive(question, _read(question, result.text) | {"by": result.answered_by})

        self.connect().ask(list(map(self.prompt, questions)), self.max_new_tokens, read)


@dataclass
class ChatJudge:
    load: Callable[[], "Chat"]
    discipline: str
    max_new_tokens: int

    def prompt(self, question: Question) -> Any:
        return json_prompt(question, self.discipline)

    def answer(self, questions: Sequence[Question], receive: Receive) -> None:
        chat = self.load()
        for start in range(0, len(questions), _LOCAL_REPLIES_AT_ONCE):
            batch = questions[start : start + _LOCAL_REPLIES_AT_ONCE]
            replies = chat.complete(list(map(self.prompt, batch)), self.max_new_tokens)
            for question, reply in zip(batch, replies, strict=True):
                receive(question, _read(question, reply))


@dataclass
class LogitJudge:
    load: Callable[[], "OptionScorer"]
    discipline: str

    def prompt(self, question: Question) -> str:
        return option_prompt(question, self.discipline)

    def answer(self, questions: Sequence[Question], receive: Receive) -> None:
        scorer = self.load()
        for options in dict.fromkeys(question.options for question in questions):
            alike = [question for question in questions if question.options == options]
            for index, logits in scorer.score(list(map(self.prompt, alike)), options):
                best = options[logits.index(max(logits))]
                receive(alike[index], {"verdict": best, "logits": logits})


@dataclass
class SimilarityJudge:
    """Prefers the label nearer to the reference, by more than a margin of cosine.

    On belonging, it holds a label's mean cosine to the titles against two thresholds. Those depend
    on the model, and without them it abstains.
    """

    load: Callable[[], "Space"]
    margin: float
    thresholds: tuple[float, float] | None = None

    def prompt(self, question: Question) -> list[Any] | None:
        if isinstance(question, Pairwise):
            return _texts(question)
        return [question.label, list(question.titles)] if self.thresholds else None

    def answer(self, questions: Sequence[Question], receive: Receive) -> None:
        from torch.nn.functional import normalize

        space = self.load()
        shown = {question: _texts(question) for question in questions if self.prompt(question)}
        names = sorted({text for texts in shown.values() for text in texts})
        vectors = dict(
            zip(names, normalize(space.pool(space.embed(names)).flatten(1)), strict=True)
        )
        for question, (first, *others) in shown.items():
            cosines = [float(vectors[first] @ vectors[other]) for other in others]
            receive(question, {"verdict": self._verdict(question, cosines), "cosines": cosines})

    def _verdict(self, question: Question, cosines: Sequence[float]) -> str:
        if isinstance(question, Pairwise):
            a, b = cosines
            return "tie" if abs(a - b) <= self.margin else "A" if a > b else "B"
        assert self.thresholds
        (partly, wholly), mean = self.thresholds, fmean(cosines)
        return "yes" if mean >= wholly else "partial" if mean >= partly else "no"


def _texts(question: Question) -> list[str]:
    """The first is compared with each of the others."""
    if isinstance(question, Pairwise):
        return [question.reference, question.first, question.second]
    return [question.label, *question.titles]


def _read(question: Question, reply: str) -> Answer:
    if verdict := read_reply(question, reply):
        return verdict | {"reply": reply}
    return {"failure": f"no verdict in the reply {reply[-120:]!r}", "replied": True}
