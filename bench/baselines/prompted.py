"""What a chat model of 135M parameters should be shown, to label a group or to mix two papers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.baselines.groups import CHAT, Groups, answers, method_of, named_rightly, vectors
from doc2lora_lab.experiments.shared.pairs.measures import position
from doc2lora_lab.models.d2l.prompts import ABSTRACT_PROMPTS, LABEL_PROMPT

_TOPIC = "What specific research topic do these papers share? Reply with a short phrase."
_NAME = (
    "In 2 to 4 words, name the specific topic that all of these documents are about. "
    "Reply with only the topic name."
)
_IN_CONTEXT = {"kind": "in_context", "chat": CHAT}
_ABSTRACTS = {"one_line": True, "prompt": _NAME}
_READINGS: dict[str, dict[str, Any]] = {
    "ten abstracts, asked to name the topic": _ABSTRACTS | {"abstract_chars": 600},
    "three openings, asked to name the topic": _ABSTRACTS | {"members": 3, "abstract_chars": 200},
    "titles, the paper's prompt": {"template": "{title}"},
    "titles, asked for the topic": {"template": "{title}", "prompt": _TOPIC},
    "titles, asked to name the topic": {"template": "{title}", "prompt": _NAME},
}
_KEYWORD_PROMPTS = [
    None,
    "[DOCUMENT]\n\nExtract the keywords that best describe the topic of the text, "
    "separated by commas.",
    "[DOCUMENT]\n\nWhat are the three main keywords of this text?",
]
_BLENDS = {
    "told the weights": {},
    "shown excerpts": {"blend_message": "{share_a}\n\n{share_b}\n\n{prompt}"},
}
_WEIGHTS = np.linspace(0, 1, 5)


def in_context(groups: Groups) -> Iterator[str]:
    for name, reading in _READINGS.items():
        asked = {"max_new_tokens": 28, "cleanup": "sentence"} | reading
        yield f"{name}: {_label(_IN_CONTEXT | {'experiments': {'labeling': asked}}, groups)}"


def keyllm(groups: Groups) -> Iterator[str]:
    for prompt in _KEYWORD_PROMPTS:
        entry = {"kind": "keyllm", "chat": CHAT, "max_new_tokens": 24, "abstract_chars": 300}
        yield f"{prompt!r}: {_label(entry | {'prompt': prompt, 'cleanup': 'sentence'}, groups)}"


def mixing(groups: Groups) -> Iterator[str]:
    """The slope of a decode's position on the weight, for six pairs of papers."""
    pairs = [(a[0], b[0]) for a, b in zip(groups[::2], groups[1::2], strict=True)]
    ends = [
        vectors([f"{p.title}. {p.abstract}" for p in side]) for side in zip(*pairs, strict=True)
    ]
    for name, message in _BLENDS.items():
        entry = _IN_CONTEXT | message | {"abstract_chars": 400}
        method, builder = method_of(entry, "mixing", prompt=ABSTRACT_PROMPTS[0], max_new_tokens=40)
        texts = answers(method, [builder.mixture(*pair, w) for pair in pairs for w in _WEIGHTS])
        places = position(vectors(texts), *(end.repeat(len(_WEIGHTS), 0) for end in ends))
        slopes = np.polyfit(_WEIGHTS, places.reshape(len(pairs), -1).T, 1)[0]
        error = slopes.std(ddof=1) / len(pairs) ** 0.5
        yield f"{name}: slope {slopes.mean():.2f} ± {error:.2f}. {texts[:5]}"


def _label(entry: dict[str, Any], groups: Groups) -> str:
    method, builder = method_of(entry, "labeling", prompt=LABEL_PROMPT, max_new_tokens=16)
    labels = answers(method, [builder.request(builder.group(g[: builder.members])) for g in groups])
    return f"{named_rightly(labels)}. {labels}"
