"""Made-up papers with a known amount of signal.

Each topic writes with its own few letters, so that even a random model tells topics apart. A
corpus's `signal` is the share of words written so. Authors, citations and journals follow topics.
"""

import string

import numpy as np

TOPICS = 4
YEARS = range(1997, 2020)
_AUTHORS_PER_TOPIC = 15
_LETTERS = np.array(list(string.ascii_lowercase[:24]))


def words(rng, topic, signal, count):
    own = rng.random((count, 1)) < signal
    drawn = np.where(
        own, 6 * topic + rng.integers(0, 6, (count, 5)), rng.integers(0, 24, (count, 5))
    )
    return " ".join(map("".join, _LETTERS[drawn]))


def papers(count, signal, seed):
    """Dicts as `raw_corpora` takes them, with the planted `topic`. Ids differ between seeds."""
    rng, first = np.random.default_rng(seed), (seed + 1) * 100_000
    made = []
    for number in range(count):
        topic = int(rng.integers(TOPICS))
        team = topic * _AUTHORS_PER_TOPIC + rng.choice(_AUTHORS_PER_TOPIC, 2, replace=False)
        guests = rng.integers(0, TOPICS * _AUTHORS_PER_TOPIC, int(rng.random() < 0.3))
        earlier = [paper["id"] for paper in made if paper["topic"] == topic]
        made.append(
            {
                "id": first + number,
                "topic": topic,
                "title": words(rng, topic, signal, 4),
                "abstract": words(rng, topic, signal, 110),
                "year": YEARS[number * len(YEARS) // count],
                "month": int(rng.integers(1, 13)),
                "doi": f"10.1000/Paper.{first + number}",
                "authors": sorted({first + int(author) for author in [*team, *guests]}),
                "references": rng.permutation(earlier)[:3].tolist(),
            }
        )
    return made
