"""Tuning the threshold on some name blocks and scoring the others, at the size of S2AND's KISTI."""

import numpy as np
import pandas as pd

from bench.auc import SCORING
from bench.comparison import Comparison, DisagreementError, Work
from bench.corpora import noisy, signatures
from bench.vectors import from_file, from_store, paper_ids, write_vectors
from doc2lora_lab.experiments.retrieval.scoring import score_units
from doc2lora_lab.experiments.retrieval.tasks import disambiguation

_WIDTH = 768
_THRESHOLDS = np.arange(1, 20) * SCORING.threshold_step

Scores = tuple[float, np.ndarray]
"""The chosen threshold, and the test signatures' B³ precision and recall."""


class Disambiguation(Comparison):
    work = "Disambiguation of 40,000 signatures, 19 thresholds"
    against = "a scikit-learn fit per block and threshold"
    target = 10

    def _units(self) -> pd.DataFrame:
        rows = np.arange(150 if self.quick else 40_000)
        blocks, people = signatures(len(rows), np.random.default_rng(0))
        table = {"signature_id": rows, "paper_id": paper_ids(rows), "block": blocks}
        return disambiguation.sample(pd.DataFrame(table | {"cluster_id": people}), 0, 0.6)

    def prepare(self) -> None:
        rng, people = np.random.default_rng(1), self._units()["cluster_id"].to_numpy()
        centres = rng.standard_normal((people.max() + 1, _WIDTH), np.float32)
        # Distances spread as real ones do only if a few directions carry most of the variance.
        spectrum = 1 / np.arange(1, _WIDTH + 1) ** 0.7
        write_vectors(
            self.folder, len(people), _WIDTH, lambda r: spectrum * noisy(centres[people[r]], rng, 1)
        )

    def ours(self) -> Work:
        units = self._units()

        def score() -> Scores:
            scores = score_units("disambiguation", units, from_store(self.folder), SCORING)
            return scores["threshold"].iloc[0], scores[["precision", "recall"]].to_numpy()

        return score

    def baseline(self) -> Work:
        from sklearn.cluster import AgglomerativeClustering
        from sklearn.metrics.pairwise import cosine_distances

        units = self._units()

        def b_cubed(table: pd.DataFrame, vectors: np.ndarray, cuts: np.ndarray) -> np.ndarray:
            scores, gold = np.ones((len(cuts), len(table), 2)), table["cluster_id"].to_numpy()
            for rows in table.groupby("block").indices.values():
                if len(rows) == 1:
                    continue
                distances = cosine_distances(vectors[table.index[rows]])
                same_person = gold[rows, None] == gold[rows]
                for number, cut in enumerate(cuts):
                    labels = AgglomerativeClustering(
                        None, metric="precomputed", linkage="average", distance_threshold=cut
                    ).fit_predict(distances)
                    together = labels[:, None] == labels
                    shared = (together & same_person).sum(axis=1)
                    scores[number, rows, 0] = shared / together.sum(axis=1)
                    scores[number, rows, 1] = shared / same_person.sum(axis=1)
            return scores

        def score() -> Scores:
            vectors = from_file(self.folder)
            precision, recall = b_cubed(units[~units["test"]], vectors, _THRESHOLDS).mean(axis=1).T
            best = _THRESHOLDS[np.argmax(precision * recall / (precision + recall))]
            return best, b_cubed(units[units["test"]], vectors, np.array([best]))[0]

        return score

    def agreement(self, ours: Scores, baseline: Scores) -> str:
        if not np.isclose(ours[0], baseline[0]):
            raise DisagreementError(f"the thresholds are {ours[0]:.2f} and {baseline[0]:.2f}")
        if apart := (~np.isclose(ours[1], baseline[1])).any(axis=1).sum():
            raise DisagreementError(f"{apart:,} signatures have another precision or recall")
        return f"Both choose {ours[0]:.2f}, and score all {len(ours[1]):,} test signatures alike."
