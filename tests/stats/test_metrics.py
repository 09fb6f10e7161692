from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from doc2lora_lab.stats.bootstrap import bootstrap, bootstrap_mean
from doc2lora_lab.stats.metrics import b_cubed, b_cubed_f1, macro_f1, roc_auc

seeds = st.integers(0, 2**32)


@given(seeds)
def test_auc_is_scikit_learns_on_the_resampled_rows(seed):
    rng = np.random.default_rng(seed)
    labels, scores, units = rng.random(60) < 0.4, rng.integers(0, 5, 60), rng.integers(0, 15, 60)
    counts = rng.integers(0, 3, (1, 15))
    rows = np.repeat(np.arange(60), counts[0, units])
    assume(len(set(labels[rows])) == 2)
    expected = roc_auc_score(labels[rows], scores[rows])
    assert roc_auc(labels, scores, units)(counts)[0] == pytest.approx(expected)


def test_a_resample_without_positives_is_left_out():
    estimate = bootstrap(roc_auc([True, False, False], [3, 1, 2], [0, 1, 2]), 3, 200)
    assert np.isnan(estimate.replicates).any()
    assert (estimate.value, estimate.sd, estimate.interval) == (1, 0, (1, 1))


@given(seeds)
def test_macro_f1_is_scikit_learns_on_the_resampled_papers(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = rng.choice(list("abcde"), 12), rng.choice(list("cdefg"), 12)
    counts = rng.multinomial(12, [1 / 12] * 12, 1)
    rows = np.repeat(np.arange(12), counts[0])
    expected = f1_score(truth[rows], predicted[rows], average="macro")
    assert macro_f1(truth, predicted)(counts)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("predicted", "precision", "recall"),
    [
        ("aaaaabbccccc", 1, 1),
        # The two responses of Bagga and Baldwin (1998), figures 2 and 3: 76% and 58%.
        ("aaaaabbbbbbb", 16 / 21, 1),
        ("aaaaabbaaaaa", 7 / 12, 1),
        ("abcdefghijkl", 1, 3 / 12),
        ("aaaaaaaaaaaa", (25 + 4 + 25) / 144, 1),
    ],
)
def test_b_cubed_on_worked_cases(predicted, precision, recall):
    p, r = b_cubed(list("xxxxxyyzzzzz"), list(predicted))
    assert (p.mean(), r.mean()) == pytest.approx((precision, recall))
    f1 = b_cubed_f1(p, r)(np.ones((1, 12)))[0]
    assert f1 == pytest.approx(2 * precision * recall / (precision + recall))


def test_the_bootstrap_draws_what_one_call_to_numpy_does():
    values = np.random.default_rng(1).random(701)
    drawn = np.random.default_rng(0).integers(0, 701, (1000, 701))
    np.testing.assert_allclose(bootstrap_mean(values).replicates, values[drawn].mean(axis=1))


def test_its_spread_is_the_standard_error():
    values = np.random.default_rng(2).normal(0, 3, 400)
    assert bootstrap_mean(values).sd == pytest.approx(values.std() / 20, rel=0.08)


def test_differences_are_paired():
    values = np.random.default_rng(3).random(50)
    difference = bootstrap_mean(values + 0.1) - bootstrap_mean(values)
    assert difference.interval == pytest.approx((0.1, 0.1))


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=20))
def test_strata_keep_their_sizes(strata):
    for name, size in Counter(strata).items():
        inside = np.array(strata) == name
        estimate = bootstrap(lambda counts, i=inside: counts @ i, len(strata), 20, strata=strata)
        assert (estimate.replicates == size).all()
