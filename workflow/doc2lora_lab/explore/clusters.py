"""Groups and a map, found on the papers' leading principal components."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.explore.search import COPIES
from doc2lora_lab.stats.vectors import SearchVectors

_SEED = 0
_COMPONENTS = 64
_FITTED_ON = 2000
_MAPPED = 2000
_MAPPED_OF_A_GROUP = 10
_PERPLEXITY = 30


def components(ids: np.ndarray, vectors: SearchVectors) -> np.ndarray:
    """[papers, 64 at most]. Only a sample of the vectors is ever in memory at once."""
    sample = vectors(draw(ids, _FITTED_ON, _SEED))
    pca = PCA(min(_COMPONENTS, *sample.shape), svd_solver="randomized", random_state=_SEED)
    with np.errstate(invalid="ignore", divide="ignore"):  # Equal papers have no variance.
        pca.fit(sample)
    blocks = vectors.blocks(len(ids), COPIES)
    return np.concatenate([pca.transform(vectors(ids[block])) for block in blocks])


def find_clusters(ids: np.ndarray, points: np.ndarray, count: int) -> dict[str, np.ndarray]:
    """k-means. The clusters are numbered from 1, the largest first."""
    assigned = KMeans(count, n_init=10, random_state=_SEED).fit_predict(points)
    clusters = sorted((ids[assigned == c] for c in set(assigned)), key=lambda c: (-len(c), c[0]))
    if len(clusters) < count:
        raise InputError(
            f"So many papers have equal vectors that they form only {len(clusters):,} of the "
            f"{count:,} clusters. Ask for fewer."
        )
    return {str(number): members for number, members in enumerate(clusters, 1)}


def to_map(ids: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """A mask of the papers to draw: a random sample, and a few of each group."""
    drawn = [draw(ids, _MAPPED, _SEED), *(draw(g, _MAPPED_OF_A_GROUP, _SEED) for g in groups)]
    wanted = set(np.concatenate(drawn))
    return np.array([paper in wanted for paper in ids])


def lay_out_beside(points: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Places for all. t-SNE is slow, so those outside `mask` go beside their nearest in it."""
    places = np.empty((len(points), 2))
    places[mask] = laid = lay_out(points[mask])
    if not mask.all():
        near = NearestNeighbors(n_neighbors=3).fit(points[mask])
        distances, rows = near.kneighbors(points[~mask])
        weights = 1 / (distances[..., None] + 1e-6)
        pull = (weights * laid[rows]).sum(1) / weights.sum(1) - laid[rows[:, 0]]
        # Between neighbours on two islands, a paper would lie in the sea.
        reach = np.ptp(laid, axis=0).max() / 60 + 1e-9
        places[~mask] = laid[rows[:, 0]] + reach * np.tanh(pull / reach)
    return places


def lay_out(points: np.ndarray) -> np.ndarray:
    """Places [n, 2] by t-SNE. Where it has too little to work on, the first two components."""
    plane = np.pad(points[:, :2], [(0, 0), (0, max(0, 2 - points.shape[1]))])
    if len(points) < 8 or points.shape[1] < 2 or len(np.unique(plane.round(5), axis=0)) < 2:
        return plane
    perplexity = min(_PERPLEXITY, (len(points) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=_SEED).fit_transform(points)
