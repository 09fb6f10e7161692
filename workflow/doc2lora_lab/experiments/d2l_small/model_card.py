"""The measures in D2L-small's model card, on papers it never saw (appendices E and F)."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from doc2lora_lab.experiments.shared.pairs.measures import gamma, position
from doc2lora_lab.models.d2l.prompts import ABSTRACT_PROMPTS, LABEL_PROMPT, TOPIC_PROMPT
from doc2lora_lab.models.d2l.training import prompts
from doc2lora_lab.models.d2l.training.papers import document
from doc2lora_lab.models.points import mix
from doc2lora_lab.models.protocols import DecodableSpace, Space
from doc2lora_lab.progress import say

_ANSWER_TOKENS, _LABEL_TOKENS = 48, 16
_PAPERS_PER_WORDING = 10
_PROMPTS = {
    "abstract": ABSTRACT_PROMPTS[0],
    "continuation": prompts.CONTINUATION_PROMPT,
    "topic": TOPIC_PROMPT,
    "title": prompts.TITLE_PROMPT,
}


class Text(NamedTuple):
    title: str
    abstract: str


class Evaluation:
    """`model` reads `max_tokens` of each paper; `scorer` compares its answers with whole papers."""

    def __init__(self, model: DecodableSpace, scorer: Space, max_tokens: int) -> None:
        self._model, self._scorer, self._max_tokens = model, scorer, max_tokens

    def identification(self, papers: Sequence[Text], sources: np.ndarray) -> dict[str, Any]:
        """How often an answer is closer to its own paper than to the others, by prompt."""
        points = self._embed(papers)
        cases = {name: (points, prompt) for name, prompt in _PROMPTS.items()}
        titles = self._model.embed([paper.title for paper in papers], self._max_tokens)
        cases["topic, from the title alone"] = (titles, TOPIC_PROMPT)
        results = {}
        for name, (read, prompt) in cases.items():
            answers = self._model.decode(read, prompt, _ANSWER_TOKENS)
            ranks = source_ranks(self._score(answers), sources)
            results[name] = {
                "papers": len(papers),
                "top1": fmean((ranks == 1).tolist()),
                "mrr": fmean((1 / ranks).tolist()),
                "looping": fmean(map(loops, answers)),
                "words": _mean_words(answers),
                "example": [papers[0].title, answers[0]],
            }
            say(f"Identification, {name}: {results[name]['top1']:.2f}")
        return results

    def mixing(self, papers: Sequence[Text], sources: np.ndarray) -> dict[str, Any]:
        """Mixtures of consecutive papers, under the abstract prompt."""
        paired = len(papers) // 2 * 2
        points = self._embed(papers[:paired])
        a, b = sources[0:paired:2], sources[1:paired:2]
        decoded = {
            weight: self._score(
                self._model.decode(
                    mix(points[0::2], points[1::2], weight), ABSTRACT_PROMPTS[0], _ANSWER_TOKENS
                )
            )
            for weight in (0.0, 0.25, 0.5, 0.75, 1.0)
        }
        gains = gamma(decoded[0.5], a, b)
        return {
            "pairs": len(a),
            "position": {w: float(position(d, a, b).mean()) for w, d in decoded.items()},
            "gamma": {w: float(gamma(d, a, b).mean()) for w, d in decoded.items()},
            "midpoint_gamma_standard_error": float(gains.std(ddof=1) / len(a) ** 0.5),
            "gamma_of_another_midpoint": float(
                gamma(np.roll(decoded[0.5], 1, axis=0), a, b).mean()
            ),
        }

    def forms(self, papers: Sequence[Text]) -> dict[str, Any]:
        """The length of the answers to wordings that were never trained on."""
        points, results = self._embed(papers[:_PAPERS_PER_WORDING]), {}
        for task, wordings in prompts.WORDINGS.items():
            asked = [wording for wording in wordings.held_out for _ in points]
            answers = self._model.decode(points.repeat(len(wordings.held_out), 1, 1, 1), asked, 128)
            results[task] = {
                "answers": len(answers),
                "words": _mean_words(answers),
                "at_most_5_words": fmean(len(answer.split()) <= 5 for answer in answers),
                "ends_a_sentence": fmean(answer.endswith((".", "?")) for answer in answers),
            }
        return results

    def group_labels(self, groups: Mapping[str, Sequence[Text]]) -> dict[str, Any]:
        """The field named for the plain mean of each keyword's papers."""
        means = torch.stack([self._embed(members).mean(0) for members in groups.values()])
        labels = self._model.decode(means, LABEL_PROMPT, _LABEL_TOKENS)
        ranks = source_ranks(self._score(labels), self._score(list(groups)))
        return {
            "groups": len(groups),
            "distinct_labels": len(set(labels)),
            "nearest_to_own_keyword": fmean((ranks == 1).tolist()),
            "words": _mean_words(labels),
            "labels": dict(zip(groups, labels, strict=True)),
        }

    def sources(self, papers: Sequence[Text]) -> np.ndarray:
        return self._score([f"{paper.title}. {paper.abstract}" for paper in papers])

    def _embed(self, papers: Sequence[Text]) -> Tensor:
        return self._model.embed([document(*paper) for paper in papers], self._max_tokens)

    def _score(self, texts: Sequence[str]) -> np.ndarray:
        return normalize(self._scorer.embed(texts).flatten(1)).numpy()


def source_ranks(decoded: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The rank of source i among all sources by similarity to decode i. Ties count against it."""
    similarity = decoded @ sources.T
    return (similarity >= similarity.diagonal()[:, None]).sum(1)


def loops(text: str) -> bool:
    """Whether some run of three words comes three times."""
    words = re.findall(r"\w+", text.lower())
    runs = list(zip(words, words[1:], words[2:], strict=False))
    return any(runs.count(run) >= 3 for run in runs)


def _mean_words(texts: Sequence[str]) -> float:
    return fmean(len(text.split()) for text in texts)
