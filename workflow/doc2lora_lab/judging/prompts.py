"""The prompts of the paper's judges (Mansuri, Zachariah and Kojaku), and how replies are read."""

import json
from typing import TYPE_CHECKING, Any

from doc2lora_lab.judging.questions import ALTITUDES, Belonging, Pairwise, Question

if TYPE_CHECKING:
    from doc2lora_lab.models.protocols import Message

_PAIRWISE_SYSTEM = (
    "You compare two candidate names for a research field against the official name of that "
    "field. Judge by meaning, not by wording or length. Reply with ONLY a JSON object."
)
_PAIRWISE = """\
The official name of a field of {discipline} is:
  "{reference}"

Two candidate labels were produced for the same cluster of papers from that field:
  A. "{first}"
  B. "{second}"

Which candidate is closer in meaning to the official name?
Answer "A", "B", or "tie" if the two are equally close."""
_PAIRWISE_FORMAT = 'Return ONLY: {"choice": "A/B/tie", "reason": "<=15 words"}'

_BELONGS = "does the label name a research area that the listed papers actually share?"
_BELONGING_SYSTEM = (
    "You are grading whether a short label correctly names the research area of a set of "
    '{discipline} papers. Answer ONLY with a JSON object: {{"belongs": "yes|partial|no", '
    '"altitude": "specific|broad|generic", "reason": "<12 words"}}. "belongs": {belongs} '
    '"altitude": is the label a specific research topic, a broad subfield, or a generic '
    'non-answer such as "science" or "{discipline} research"?'
)


def json_prompt(question: Question, discipline: str) -> list["Message"]:
    """The paper's two messages, which ask for a JSON object."""
    if isinstance(question, Pairwise):
        system, user = _PAIRWISE_SYSTEM, f"{_pairwise(question, discipline)}\n{_PAIRWISE_FORMAT}"
    else:
        system = _BELONGING_SYSTEM.format(discipline=discipline, belongs=_BELONGS)
        user = _belonging(question)
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def option_prompt(question: Question, discipline: str) -> str:
    """The paper's question without the JSON, so that the reply's first word is an option."""
    if isinstance(question, Pairwise):
        return _pairwise(question, discipline)
    return f'{_belonging(question)}\n\n{_BELONGS.capitalize()}\nAnswer "yes", "partial", or "no".'


def read_reply(question: Question, reply: str) -> dict[str, str] | None:
    """The verdict in a reply's last JSON object, with the altitude if it gives one."""
    answer = {key.lower(): value for key, value in _last_object(reply).items()}
    field = "choice" if isinstance(question, Pairwise) else "belongs"
    if not (verdict := _option(answer.get(field), question.options)):
        return None
    altitude = isinstance(question, Belonging) and _option(answer.get("altitude"), ALTITUDES)
    return {"verdict": verdict} | ({"altitude": altitude} if altitude else {})


def _pairwise(question: Pairwise, discipline: str) -> str:
    texts = {name: _one_line(text) for name, text in vars(question).items()}
    return _PAIRWISE.format(discipline=discipline, **texts)


def _belonging(question: Belonging) -> str:
    titles = "\n".join(f"- {_one_line(title)}" for title in question.titles)
    return f"Candidate label: {_one_line(question.label)}\n\nPapers:\n{titles}"


def _one_line(text: str) -> str:
    """A label with line breaks could pass for a further candidate or an instruction."""
    return " ".join(text.split())


def _last_object(text: str) -> dict[str, Any]:
    decoder, end = json.JSONDecoder(strict=False), 0
    found: dict[str, Any] = {}
    while (start := text.find("{", end)) >= 0:
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
    return found


def _option(value: Any, options: tuple[str, ...]) -> str | None:
    word = value.strip(' ."').lower() if isinstance(value, str) else None
    return next((option for option in options if option.lower() == word), None)
