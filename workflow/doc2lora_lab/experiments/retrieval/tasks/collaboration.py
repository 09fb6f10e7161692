"""Collaboration: of two authors who share a coauthor, will they write together?"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from doc2lora_lab.experiments.retrieval.tasks.history import History, paper_counts
from doc2lora_lab.experiments.retrieval.tasks.ranked_pairs import auc, by_cosine, by_counts
from doc2lora_lab.experiments.retrieval.tasks.task import NotRunError, Population, Task

_WALKS_AT_ONCE = 4_000_000


def sample(
    history: History,
    anchors: Sequence[int],
    seed: int,
    max_pairs: int,
    sampling: Literal["uniform", "neighbourhoods"],
    exclude_coauthors: Literal["ever", "window"],
    max_team: int,
    min_positives: int,
    min_authorships: tuple[int, int] = (0, 0),
) -> pd.DataFrame:
    """One row, which is a unit, per candidate pair. `attrs["skipped"]` explains absent anchors."""
    if not anchors:
        raise NotRunError("no anchor years are set")
    # A paper with thousands of authors would make candidates of all their coauthors.
    small_team = history.wrote.sum(axis=0) <= max_team
    windows, skipped = [], []
    for anchor in anchors:
        rng = np.random.default_rng([seed, anchor])
        past = history.past(anchor)
        counts = [history.authorships(own).nnz for own in (past, history.future(anchor))]
        if np.less(counts, min_authorships).any():
            skipped.append(
                f"in {anchor}, the past has {counts[0]:,} authorships and the future "
                f"{counts[1]:,}, and a window needs {min_authorships[0]:,} and "
                f"{min_authorships[1]:,}"
            )
            continue
        profiles = history.authorships(past & history.usable)
        candidates = _two_steps_apart(
            rng.permutation(np.flatnonzero(paper_counts(profiles))),
            links=history.authorships(past & small_team),
            known=history.authorships(
                history.years <= anchor if exclude_coauthors == "ever" else past
            ),
        )
        a, b = (
            _uniform(candidates, max_pairs, rng)
            if sampling == "uniform"
            else _first(candidates, max_pairs)
        ).T
        future = history.authorships(history.future(anchor))
        label = (future[a] * future[b]).sum(axis=1) > 0
        if label.sum() < min_positives or label.all():
            skipped.append(
                f"in {anchor}, {label.sum():,} of {len(label):,} pairs are positive, "
                f"and a window needs {min_positives:,} and a negative"
            )
            continue
        window = {
            "anchor": anchor,
            "author": history.author_ids[a],
            "other_author": history.author_ids[b],
            "left": history.papers_by(a, profiles),
            "right": history.papers_by(b, profiles),
            "label": label,
            "counts": paper_counts(profiles)[a].astype(float) * paper_counts(profiles)[b],
        }
        windows.append(pd.DataFrame(window))
    if not windows:
        raise NotRunError("; ".join(skipped))
    pairs = pd.concat(windows, ignore_index=True).reset_index(names="unit")
    pairs.attrs["skipped"] = skipped
    return pairs


def _two_steps_apart(
    authors: np.ndarray, links: sparse.csr_array, known: sparse.csr_array
) -> Iterator[np.ndarray]:
    """Blocks [pairs, 2] of `authors` who share a coauthor in `links` but no paper in `known`.

    Each pair comes once, under whichever of the two is earlier in `authors`.
    """
    place = np.full(links.shape[0], -1)
    place[authors] = np.arange(len(authors))
    # Going through papers never lists the pairs within a team, whose number is quadratic.
    teams, known_teams = links.T.tocsr(), known.T.tocsr()
    # Each product also costs as much as the corpus is wide, so blocks are as large as fits.
    everyone = np.ones(len(place))
    walks = links @ (teams @ (links @ (teams @ everyone))) + known @ (known_teams @ everyone)
    filled = walks[authors].clip(max=max(links.shape)).cumsum() // _WALKS_AT_ONCE
    for block in np.split(authors, np.flatnonzero(np.diff(filled)) + 1):
        reached = (links[block] @ teams @ links @ teams) > 0
        strangers = sparse.csr_array(reached > ((known[block] @ known_teams) > 0))
        strangers.sort_indices()
        rows, others = strangers.nonzero()
        later = place[others] > place[block[rows]]
        yield np.column_stack([block[rows[later]], others[later]])


def _first(blocks: Iterator[np.ndarray], limit: int) -> np.ndarray:
    pairs = np.empty((0, 2), np.int64)
    for block in blocks:
        pairs = np.concatenate([pairs, block[: limit - len(pairs)]])
        if len(pairs) == limit:
            break
    return pairs


def _uniform(blocks: Iterator[np.ndarray], limit: int, rng: np.random.Generator) -> np.ndarray:
    """A uniform sample in bounded memory: each pair draws a number, and the lowest are kept."""
    pairs, lots = np.empty((0, 2), np.int64), np.empty(0)
    for block in blocks:
        pairs, lots = np.concatenate([pairs, block]), np.append(lots, rng.random(len(block)))
        if len(lots) > limit:
            lowest = np.sort(np.argpartition(lots, limit)[:limit])
            pairs, lots = pairs[lowest], lots[lowest]
    return pairs


def _draw(population: Population) -> pd.DataFrame:
    history = History.of(population.papers, population.corpus.read("authorships"))
    own = population.sampling
    return sample(history, sorted(set(own.anchors)), own.seed, **dict(own.collaboration))


_PAIR = ("author", "other_author")
TASK = Task("collaboration", "Collaboration", "ROC AUC", _draw, by_cosine, by_counts, auc, _PAIR)
