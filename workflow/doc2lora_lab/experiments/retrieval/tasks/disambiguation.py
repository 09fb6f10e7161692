"""Name disambiguation: do the papers under one name cluster into its real people?"""

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.retrieval.tasks.task import NotRunError, Population, Task
from doc2lora_lab.stats.metrics import b_cubed, b_cubed_f1
from doc2lora_lab.stats.vectors import SearchVectors


def sample(signatures: pd.DataFrame, seed: int, tuning_share: float) -> pd.DataFrame:
    """The signatures with a known person, their name blocks split into tuning and test."""
    signatures = signatures.dropna(subset=["block", "cluster_id"]).sort_values("signature_id")
    if signatures.empty:
        raise NotRunError("the corpus has no signatures of known people")
    blocks = np.random.default_rng(seed).permutation(np.unique(signatures["block"]))
    tuning = blocks[: int(len(blocks) * tuning_share)]
    if not len(tuning):
        raise NotRunError("too few name blocks to tune on some and test on others")
    return signatures.assign(test=~signatures["block"].isin(tuning)).reset_index(drop=True)


def score(units: pd.DataFrame, vectors: SearchVectors, threshold_step: float) -> pd.DataFrame:
    """Cluster the test blocks at the threshold that is best on the others; the lowest on a tie."""
    thresholds = np.arange(1, np.ceil(round(1 / threshold_step, 9))) * threshold_step
    tuning, test = units[~units["test"]], units[units["test"]]
    gold, once = pd.factorize(tuning["cluster_id"])[0], np.ones((1, len(tuning)))
    f1 = [b_cubed_f1(*b_cubed(gold, c))(once)[0] for c in cluster(tuning, vectors, thresholds)]
    best = thresholds[np.argmax(np.round(f1, 12))]
    return _scores(test, cluster(test, vectors, np.array([best]))[0]).assign(threshold=best)


def without_text(units: pd.DataFrame) -> pd.DataFrame:
    """The no-text control: each name is one person."""
    test = units[units["test"]]
    return _scores(test, test["block"].to_numpy())


def cluster(signatures: pd.DataFrame, vectors: SearchVectors, thresholds: np.ndarray) -> np.ndarray:
    """Cluster numbers [thresholds, signatures] by average linkage, with one tree per block."""
    clusters = np.empty((len(thresholds), len(signatures)), np.int64)
    papers, taken = signatures["paper_id"].to_numpy(), 0
    blocks = list(signatures.groupby("block").indices.values())
    # Most blocks are small, so they are read many at a time.
    for batch in vectors.blocks(len(blocks), max(map(len, blocks))):
        read = vectors(papers[np.concatenate(blocks[batch])])
        units = np.split(read, np.cumsum([*map(len, blocks[batch])])[:-1])
        for members, unit in zip(blocks[batch], units, strict=True):
            places, heights = _dendrogram(unit)
            # Clusters merge below a threshold, not at it, as in scikit-learn.
            cuts = (heights >= thresholds[:, None]).cumsum(axis=1)
            clusters[:, members] = taken + cuts[:, places]
            taken += len(members)
    return clusters


def _dendrogram(unit: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Each vector's place among the leaves, and the height that joins a place to the one before.

    This gives every cut at once. SciPy's `fcluster` checks the whole tree again for each.
    """
    # Slow to import, and this module is read while jobs are planned.
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    count = len(unit)
    if count == 1:
        return [0], np.full(1, np.inf)
    tree = linkage(squareform((1 - unit @ unit.T).clip(0, 2), checks=False), "average")
    sizes = [1] * count + tree[:, 3].astype(int).tolist()
    starts, heights = [0] * len(sizes), np.full(count, np.inf)
    for node, (left, right) in reversed([*enumerate(tree[:, :2].astype(int).tolist(), count)]):
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    heights[np.take(starts, tree[:, 1].astype(int))] = tree[:, 2]
    return starts[:count], heights


def _scores(test: pd.DataFrame, predicted: np.ndarray) -> pd.DataFrame:
    precision, recall = b_cubed(test["cluster_id"], predicted)
    return test[["signature_id", "block"]].assign(
        precision=precision, recall=recall, unit=np.arange(len(test))
    )


def _draw(population: Population) -> pd.DataFrame:
    signatures, own = population.corpus.read("signatures"), population.sampling
    with_vectors = signatures[signatures["paper_id"].isin(population.usable["paper_id"])]
    return sample(with_vectors, own.split_seed, own.tuning_share)


TASK = Task(
    "disambiguation",
    "Disambiguation",
    "B³ F1",
    sample=_draw,
    score=lambda units, vectors, scoring: score(units, vectors, scoring.threshold_step),
    without_text=without_text,
    statistic=lambda scores: b_cubed_f1(scores["precision"], scores["recall"]),
)
