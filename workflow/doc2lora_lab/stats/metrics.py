"""The benchmarks' metrics, each as a statistic of per-unit counts."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from doc2lora_lab.stats.bootstrap import Statistic


def roc_auc(labels: ArrayLike, scores: ArrayLike, units: ArrayLike) -> Statistic:
    """One AUC over all rows, ties counting a half. Rows of a unit are drawn together."""
    positive, score, unit = np.asarray(labels, bool), np.asarray(scores), np.asarray(units)
    order = np.argsort(score)
    positives, negatives = order[positive[order]], order[~positive[order]]
    positive_units = unit[positives]
    # A negative loses a half to every positive from the first that ties with it, and another half
    # from the first that is above it. So a running sum of `losses` is twice each positive's wins.
    rungs = [
        np.searchsorted(score[positives], score[negatives], side) for side in ("left", "right")
    ]
    entries = np.concatenate(rungs, dtype=np.int32), np.tile(unit[negatives].astype(np.int32), 2)
    losses = sparse.csr_array(
        (np.ones(len(entries[0]), np.int32), entries), (len(positives) + 1, unit.max() + 1)
    )

    def statistic(counts: np.ndarray) -> np.ndarray:
        # With the resamples side by side in memory, one pass over the rows serves them all.
        drawn = np.ascontiguousarray(counts[:, : losses.shape[1]].T, np.int32)
        twice_passed = np.cumsum(losses @ drawn, axis=0, dtype=np.int32)
        weights = drawn.take(positive_units, axis=0)
        twice_won = np.einsum("ij,ij->j", weights, twice_passed[:-1], dtype=np.float64)
        with np.errstate(invalid="ignore"):
            return twice_won / (np.einsum("ij->j", weights).astype(float) * twice_passed[-1])

    return statistic


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> Statistic:
    """F1 averaged over the classes that occur in the truth or the predictions."""
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    is_true, is_predicted = (
        sparse.eye_array(len(classes), format="csr")[half] for half in np.split(codes, 2)
    )
    hits, mentions = is_true * is_predicted, is_true + is_predicted

    def statistic(counts: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.nanmean(2 * (counts @ hits) / (counts @ mentions), axis=1)

    return statistic


def b_cubed(gold: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each item's B³ precision and recall (Bagga and Baldwin, 1998)."""
    in_gold, gold_size = _clusters(gold)
    in_predicted, predicted_size = _clusters(predicted)
    _, shared = _clusters(in_gold * len(in_gold) + in_predicted)
    return shared / predicted_size, shared / gold_size


def b_cubed_f1(precision: ArrayLike, recall: ArrayLike) -> Statistic:
    """The harmonic mean of the mean precision and the mean recall."""
    both = np.column_stack([precision, recall])

    def statistic(counts: np.ndarray) -> np.ndarray:
        p, r = (counts @ both).T / counts.sum(axis=1)
        return 2 * p * r / (p + r)

    return statistic


def _clusters(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each item's cluster number, and that cluster's size."""
    _, cluster, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    return cluster, sizes[cluster]
