"""When a name counts, and how sure a mean is. Fixed before any method was tuned."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from doc2lora_lab.models.revisions import pinned
from doc2lora_lab.models.text_encoder import TextEncoder
from doc2lora_lab.stats.vectors import normalise

_SCORER = "sentence-transformers/all-mpnet-base-v2"
"""No method uses it."""
_RESAMPLES = 10_000


def hits(labels: Sequence[str], true_names: Sequence[str]) -> np.ndarray:
    """Whether each label is nearer to its own group's true name than to any other group's."""
    ours, theirs = (
        normalise(_scorer().embed([text.lower() for text in texts]).flatten(1).numpy())
        for texts in (labels, true_names)
    )
    return (ours @ theirs.T).argmax(1) == np.arange(len(labels))


def with_interval(values: np.ndarray, sign: str = "") -> str:
    """The mean, with its 95% percentile bootstrap interval."""
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(1)
    digits = 3 if len(values) > 100 else 2
    mean, low, high = (
        f"{value:{sign}.{digits}f}".replace("0.", ".").replace("-", "−")
        for value in (values.mean(), *np.quantile(means, [0.025, 0.975]))
    )
    return f"{mean} [{low}, {high}]"


@cache
def _scorer() -> TextEncoder:
    return TextEncoder.load(pinned(_SCORER))
