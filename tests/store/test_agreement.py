"""What passes for rounding, and what for other results."""

import numpy as np
import pytest

from doc2lora_lab.store.agreement import (
    FULL_PRECISION,
    HALF_PRECISION,
    TEXTS,
    distance,
    same_texts,
    spread,
)


def decoder(rng, flips, words):
    """Texts that go their own way from a flipped word on."""

    def write(positions):
        kept = rng.geometric(flips, len(positions)) - 1 if flips else [words] * len(positions)
        return [
            " ".join(["same"] * words if n >= words else ["same"] * n + [f"x{rng.random()}"])
            for n in kept
        ]

    return write


def test_a_sample_reaches_both_ends():
    assert spread([5, 1, 9, 3, 7], 3) == [0, 1, 2]
    assert spread([4, 2], 8) == [0, 1]


def test_storing_in_float16_is_rounding_and_one_per_cent_is_not():
    vectors = np.random.default_rng(0).normal(size=(50, 3, 8))
    assert distance(vectors.astype(np.float16), vectors) < FULL_PRECISION / 2
    assert distance(vectors, 1.01 * vectors) == pytest.approx(0.01)
    assert distance(vectors, vectors[:, :2]) == distance(vectors, vectors * np.nan) == np.inf


def test_in_full_precision_one_other_text_is_too_many():
    stored = ["a b"] * TEXTS
    assert same_texts(stored, lambda _: stored, FULL_PRECISION)
    assert not same_texts(stored, lambda _: [*stored[1:], "a c"], FULL_PRECISION)


@pytest.mark.parametrize("words", [4, 200])
def test_in_half_precision_near_ties_pass_and_another_model_does_not(words):
    write = decoder(np.random.default_rng(0), 0.01, words)
    passed = [same_texts(write(range(TEXTS)), write, HALF_PRECISION) for _ in range(200)]
    assert np.mean(passed) > 0.9
    other = ["same other words"] * TEXTS
    assert np.mean([same_texts(other, write, HALF_PRECISION) for _ in range(200)]) < 0.05


def test_only_one_text_is_forgiven_however_many_are_sampled():
    again = ["a b"] * 3 * TEXTS
    for wrong in (1, 2):
        stored = ["c"] * wrong + again[wrong:]
        assert same_texts(stored, lambda at: again[: len(at)], HALF_PRECISION) == (wrong == 1)


def test_where_rounding_flips_nothing_a_late_difference_counts():
    write = decoder(None, 0, 200)
    assert not same_texts([f"{text}." for text in write(range(TEXTS))], write, HALF_PRECISION)
