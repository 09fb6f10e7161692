import json
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.special import logsumexp

from doc2lora_lab import Doc2Lora
from doc2lora_lab.errors import InputError
from doc2lora_lab.transform.model import Transform
from doc2lora_lab.transform.rotation import skew_exp
from doc2lora_lab.transform.training import Recipe, info_nce, train, training_device

CPU = torch.device("cpu")


def moved(layers, channels, seed):
    torch.manual_seed(seed)
    transform = Transform(layers, channels).requires_grad_(False)
    for parameter in transform.parameters():
        parameter.normal_(0, 0.5)
    return transform


@pytest.mark.parametrize(
    ("layers", "channels", "published"),
    [(36, 512, 262_692), (1, 768, 590_593), (1, 1024, 1_049_601)],
)
def test_it_has_the_papers_number_of_parameters(layers, channels, published):
    assert sum(p.numel() for p in Transform(layers, channels).parameters()) == published


def test_it_starts_as_the_identity():
    v = torch.randn(2, 3, 4, 8)
    assert torch.equal(Transform(3, 8)(v), v)


@given(st.integers(1, 4), st.integers(1, 4), st.integers(2, 12), st.integers(0, 999))
def test_it_follows_the_formula_inverts_and_commutes_with_pooling(layers, rank, channels, seed):
    g = moved(layers, channels, seed)
    v = torch.randn(2, layers, rank, channels)
    p, s, u = (parameter.double().numpy() for parameter in g.parameters())
    expected = np.exp(u)[:, None, None] * v.numpy() @ expm(p - p.T) @ np.diag(np.exp(s))
    np.testing.assert_allclose(g(v), expected, atol=1e-5)
    torch.testing.assert_close(g.inverse(g(v)), v)
    torch.testing.assert_close(g(v).mean(2), g(v.mean(2)))
    # The shorter ways that training and scoring take.
    for average, pooled in [(False, g(v.mean(2))), (True, g(v.mean(2)).mean(1, keepdim=True))]:
        shorter = g.weigh_layers(v.mean(2), average) @ g.channel_map()
        torch.testing.assert_close(shorter, pooled, atol=1e-4, rtol=1e-4)


def test_the_round_trip_decodes_to_the_same_text(reference):
    folder = reference / "golden/d2l_qwen3"
    model = Doc2Lora.load(folder / "pytorch_model.bin", folder / "base", "cpu", "float32")
    documents = json.loads((folder / "cases.json").read_text())["documents"]
    v = model.embed([document["text"] for document in documents])
    g = moved(v.shape[1], v.shape[3], 0)
    texts = model.decode(v, "Topic?", 12)
    assert model.decode(g.inverse(g(v)), "Topic?", 12) == texts
    assert model.decode(g(v), "Topic?", 12) != texts


def test_info_nce_scores_all_positives_and_an_anchors_own_negatives():
    z = torch.randn(4, 5, 6)
    z[2, 0] = 0
    a, p, hard, easy = torch.nn.functional.normalize(z, dim=-1).numpy()
    losses = [
        logsumexp(np.array([*p, hard[i], easy[i]]) @ a[i] / 0.05) - a[i] @ p[i] / 0.05
        for i in range(5)
    ]
    for parts in [z], z.split(4, dim=-1):
        assert info_nce(parts, 0.05).item() == pytest.approx(np.mean(losses), rel=1e-5)


@given(st.integers(1, 40), st.sampled_from([0, 1e-3, 0.1, 0.3, 1, 5]), st.integers(0, 999))
def test_the_rotation_and_its_gradient_are_torchs_own(channels, scale, seed):
    torch.manual_seed(seed)
    p, direction = torch.randn(2, channels, channels, dtype=torch.float64)
    p = (scale * p).requires_grad_()
    ours, theirs = (exp(p - p.T) for exp in (skew_exp, torch.linalg.matrix_exp))
    torch.testing.assert_close(ours, theirs, atol=1e-7, rtol=0)
    gradients = [torch.autograd.grad(rotation, p, direction) for rotation in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=0)


@pytest.fixture
def planted():
    """Layer 0 tells who cites whom; layer 1 is louder noise."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(0, 3, (400, 2, 8)).astype(np.float16)
    vectors[:, 0] = np.repeat(rng.normal(size=(200, 8)), 2, axis=0)
    anchors = np.arange(0, 400, 2)
    return vectors, np.column_stack([anchors, anchors + 1, *rng.integers(0, 400, (2, 200))])


def test_training_finds_the_planted_layer(planted, tmp_path):
    vectors, tuples = planted
    recipe = Recipe(steps=80, batch_size=32, learning_rate=0.03)
    g, losses = train(vectors.__getitem__, tuples, recipe, CPU, tmp_path / "checkpoint")
    assert np.mean(losses[-10:]) < np.mean(losses[:5]) / 10
    assert g.log_a[0] > g.log_a[1] + 1


def test_the_default_runs_training_does_not_magnify_rounding(tmp_path):
    rng = np.random.default_rng(0)
    vectors = rng.normal(0, 1, (400, 1, 64)).astype(np.float32)
    rounded = np.nextafter(vectors, rng.normal(0, 9, vectors.shape).astype(np.float32))
    tuples = rng.integers(0, 400, (300, 4))

    def gap(epsilon):
        recipe = Recipe(steps=20, batch_size=32, epsilon=epsilon)
        one, other = (
            train(v.__getitem__, tuples, recipe, CPU, tmp_path / "checkpoint")[0].generator
            for v in (vectors, rounded)
        )
        return (one - other).norm() / one.norm()

    default_run = yaml.safe_load((Path(__file__).parents[2] / "config/demo.yaml").read_text())
    assert gap(default_run["transform"]["epsilon"]) < 1e-3 < gap(Recipe.epsilon) / 10


def test_a_diverged_training_is_refused(planted, tmp_path):
    vectors, tuples = planted
    recipe = Recipe(steps=5, batch_size=8, learning_rate=1000)
    with pytest.raises(InputError, match="diverged"):
        train(vectors.__getitem__, tuples, recipe, CPU, tmp_path / "checkpoint")


def test_a_mac_trains_on_its_cpu():
    chosen = [training_device(torch.device(name)).type for name in ("mps", "cuda:1")]
    assert chosen == ["cpu", "cuda"]


def test_an_interrupted_training_ends_as_an_undisturbed_one(planted, tmp_path):
    vectors, tuples = planted
    recipe, reads = Recipe(steps=12, batch_size=8), []

    def fails_once(positions):
        reads.append(positions)
        if len(reads) == 11:
            raise KeyboardInterrupt
        return vectors[positions]

    with pytest.raises(KeyboardInterrupt):
        train(fails_once, tuples, recipe, CPU, tmp_path / "a", 4)
    resumed, losses = train(fails_once, tuples, recipe, CPU, tmp_path / "a", 4)
    whole, expected = train(vectors.__getitem__, tuples, recipe, CPU, tmp_path / "b", 4)
    assert len(reads) == 11 + 1 + 4
    assert losses == expected
    resumed.save(tmp_path / "g")
    assert torch.equal(Transform.load(tmp_path / "g").generator, whole.generator)
