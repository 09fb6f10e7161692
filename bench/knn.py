"""The topic benchmark's vote, from vectors on disk to predicted classes."""

from typing import ClassVar

import numpy as np
import pandas as pd

from bench.auc import SCORING
from bench.comparison import Comparison, DisagreementError, Measurement, Work
from bench.corpora import noisy
from bench.scale import MOST_MEMORY
from bench.vectors import from_file, from_store, paper_ids, write_vectors
from doc2lora_lab.experiments.retrieval.scoring import score_units

_CLASSES = 20
# Float32 sums in another order can swap the tenth and the eleventh neighbour.
_MOST_APART = 0.001


class TopicKnn(Comparison):
    work = "Topic kNN, 12,000 × 48,000 × 768"
    against = "scikit-learn, brute force"
    target: ClassVar[float | None] = 1.2
    width = 768
    metric = "euclidean"
    """Between unit vectors it ranks as the cosine does, and at this width it is the faster."""

    def _topics(self) -> tuple[np.ndarray, int]:
        """Each paper's class, and how many of the first papers train."""
        count = 300 if self.quick else 60_000
        return np.random.default_rng(0).integers(0, _CLASSES, count), count * 4 // 5

    def prepare(self) -> None:
        rng, (topics, _) = np.random.default_rng(1), self._topics()
        centres = rng.standard_normal((_CLASSES, self.width), np.float32)
        # So much noise that a paper's neighbours disagree, and the vote depends on each of them.
        noise = self.width**0.25
        write_vectors(
            self.folder, len(topics), self.width, lambda r: noisy(centres[topics[r]], rng, noise)
        )

    def ours(self) -> Work:
        topics, trained = self._topics()
        rows = np.arange(len(topics))
        units = pd.DataFrame(
            {"paper_id": paper_ids(rows), "topic": topics, "test": rows >= trained}
        )
        return lambda: score_units("topic", units, from_store(self.folder), SCORING)[
            "predicted"
        ].to_numpy()

    def baseline(self) -> Work:
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.preprocessing import normalize

        topics, trained = self._topics()

        def classify() -> np.ndarray:
            vectors = normalize(from_file(self.folder), copy=False)
            model = KNeighborsClassifier(SCORING.neighbours, algorithm="brute", metric=self.metric)
            return model.fit(vectors[:trained], topics[:trained]).predict(vectors[trained:])

        return classify

    def agreement(self, ours: np.ndarray, baseline: np.ndarray) -> str:
        apart = int((ours != baseline).sum())
        said = f"{apart:,} of {len(ours):,} predictions differ"
        if apart > _MOST_APART * len(ours):
            raise DisagreementError(said)
        topics, trained = self._topics()
        return f"{said}; {(ours == topics[trained:]).mean():.0%} are right."

    def remarks(self, ours: Measurement, baseline: Measurement) -> list[str]:
        topics, trained = self._topics()
        operations = 2 * trained * (len(topics) - trained) * self.width
        return [f"Ours runs at {operations / ours.seconds / 1e9:.0f} GFLOP/s."]


class WideTopicKnn(TopicKnn):
    work = "The same at 18,432 dimensions"
    target = None
    width = 36 * 512
    metric = "cosine"
    """Here the product is all that counts, and the Euclidean search would take it in float64."""

    def remarks(self, ours: Measurement, baseline: Measurement) -> list[str]:
        verdict = "met" if ours.memory < MOST_MEMORY else "missed"
        memory = f"It holds {ours.memory / 1e9:.1f} GB (under {MOST_MEMORY / 1e9:g} GB, {verdict})."
        return [*super().remarks(ours, baseline), memory]
