"""The seeded stream of training examples, in batches that waste little on padding."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from doc2lora_lab.models.d2l.small import user_turn
from doc2lora_lab.models.d2l.training.answers import Answers
from doc2lora_lab.models.d2l.training.papers import Article, sampling_weight
from doc2lora_lab.models.d2l.training.prompts import WORDINGS
from doc2lora_lab.models.language_model import LanguageModel

_TASK_SHARES = {"label": 0.27, "title": 0.28, "sentence": 0.17, "abstract": 0.28}
_LONG_PROMPT_SHARE = 0.3
# Later sentences teach less about the paper, but some answers must show where to stop.
_WHOLE_ANSWER_SHARE, _CUT_ANSWER, _LONGEST_ANSWER = 0.4, 36, 96
_SORTED_TOGETHER = 512
BATCHES_PER_STEP = 3
"""A batch has one length, hence mostly one task; a step should have several."""


class Example(NamedTuple):
    paper: int
    prompt: list[int]
    answer: list[int]

    @property
    def length(self) -> int:
        """The tokens that the model reads."""
        return len(self.prompt) + len(self.answer) - 1


def draw_examples(papers: Sequence[Article], base: LanguageModel, seed: int) -> Iterator[Example]:
    rng, answers = random.Random(seed), Answers(papers)
    for row in _draw_rows([sampling_weight(paper) for paper in papers], rng):
        paper = papers[row]
        (task,) = rng.choices(list(_TASK_SHARES), list(_TASK_SHARES.values()))
        text = answers.label(paper, rng) if task == "label" else getattr(answers, task)(paper)
        if text is None:
            task, text = "title", answers.title(paper)
        wordings = WORDINGS[task]
        wording = rng.choice(wordings.long if rng.random() < _LONG_PROMPT_SHARE else wordings.short)
        prompt, answer = base.tokenize([user_turn(wording), text])
        limit = _LONGEST_ANSWER if rng.random() < _WHOLE_ANSWER_SHARE else _CUT_ANSWER
        yield Example(row, prompt, [*answer, base.end_ids[0]][:limit])


def draw_batches(examples: Iterator[Example], tokens: int, seed: int) -> Iterator[list[Example]]:
    """Batches of similar lengths with about `tokens` tokens each, in random order."""
    rng = random.Random(seed)
    while pool := sorted(islice(examples, _SORTED_TOGETHER), key=lambda example: example.length):
        batches: list[list[Example]] = [[]]
        for example in pool:
            if batches[-1] and (len(batches[-1]) + 0.5) * example.length > tokens:
                batches.append([])
            batches[-1].append(example)
        yield from rng.sample(batches, len(batches))


def _draw_rows(weights: Sequence[float], rng: random.Random) -> Iterator[int]:
    """Rows in proportion to their weights, with each row's turns spread evenly over time."""
    heaviest = max(weights)
    credit = [rng.random() for _ in weights]
    while True:
        credit = [
            owed % 1 + weight / heaviest for owed, weight in zip(credit, weights, strict=True)
        ]
        due = [row for row, owed in enumerate(credit) if owed >= 1]
        yield from rng.sample(due, len(due))
