import sys

import numpy as np
import pytest
import torch

from doc2lora_lab.errors import InputError
from doc2lora_lab.models import custom, hub, own_class
from doc2lora_lab.models.protocols import DecodableSpace

LENGTHS = """
class Lengths:
    def __init__(self, scale=1):
        self.scale = scale

    def embed(self, texts):
        return [[len(text) * self.scale, 1] for text in texts]
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_lengths.py").write_text(LENGTHS)
    yield
    sys.modules.pop("my_lengths", None)


def space_of(**methods):
    model = type("Mine", (), {name: staticmethod(method) for name, method in methods.items()})
    return custom.DecodableCustomSpace(model(), "mine:Mine")


@pytest.mark.parametrize("reference", ["my_lengths:Lengths", "my_lengths.py:Lengths"])
def test_embed_is_all_a_class_needs(reference):
    space = custom.load(reference, {"scale": 2})
    z = space.embed(["a", "abc"], max_tokens=512)
    assert z.dtype == torch.float32 and z.tolist() == [[[[2, 1]]], [[[6, 1]]]]
    assert space.pool(z).tolist() == [[[2, 1]], [[6, 1]]]
    assert space.embed([]).shape == (0, 1, 1, 2)
    assert not isinstance(space, DecodableSpace)


@pytest.mark.parametrize("reference", ["my_lengths:Lengths", "my_lengths.py:Lengths"])
def test_an_edit_changes_the_fingerprint(reference, tmp_path):
    source = hub.Source(str(own_class.source_file(reference)))
    before = hub.fingerprint(source)
    (tmp_path / "my_lengths.py").write_text(LENGTHS.replace(", 1]", ", 2]"))
    assert hub.fingerprint(source) != before
    assert "my_lengths" not in sys.modules


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        ("my_lengths.Lengths", {}, "as module:Class"),
        ("absent.inner:Lengths", {}, "no module absent.inner"),
        ("absent.py:Lengths", {}, "no file"),
        ("my_lengths:Length", {}, "no class named Length"),
        ("my_lengths:Lengths", {"size": 1}, "unexpected keyword argument 'size'"),
        ("fractions:Fraction", {}, "needs a method embed"),
    ],
)
def test_a_wrong_reference_is_explained(reference, options, message):
    with pytest.raises(InputError, match=message):
        custom.load(reference, options)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (np.ones(2), r"\[2, d\] or \[2, layers, rank, channels\], one row per text, not \[2\]"),
        (np.ones((3, 2)), r"not \[3, 2\]"),
        (np.ones((2, 5, 2)), r"not \[2, 5, 2\]"),
        (np.ones((2, 0)), r"not \[2, 0\]"),
        ([[1], [1, 2]], "not this list"),
        (None, "not this NoneType"),
        (np.full((2, 2), np.nan), "NaN"),
    ],
)
def test_a_wrong_result_is_explained(returned, message):
    with pytest.raises(InputError, match=message):
        space_of(embed=lambda texts: returned).embed(["a", "b"])


def test_a_width_that_depends_on_the_batch_is_refused():
    space = space_of(embed=lambda texts: np.eye(len(texts)))
    space.embed(["a", "b"])
    with pytest.raises(InputError, match=r"\[2\] and then \[3\]"):
        space.embed(["a", "b", "c"])


def test_four_axes_pool_over_rank_rows_and_get_the_token_limit():
    space = space_of(embed=lambda texts, max_tokens: torch.arange(max_tokens).view(1, 1, 2, 2))
    assert space.pool(space.embed(["a"], max_tokens=4)).tolist() == [[[1, 2]]]


def test_pool_and_decode_get_points_in_the_shape_of_the_class():
    space = space_of(
        embed=lambda texts: np.ones((len(texts), 3)),
        pool=lambda z: z[:, :2],
        decode=lambda points, prompts: [f"{prompt}{list(points.shape)}" for prompt in prompts],
    )
    points = torch.ones(2, 1, 1, 3)
    assert space.decode(points, "?") == ["?[2, 3]"] * 2
    assert space.pool(points).shape == (2, 1, 2)
    with pytest.raises(InputError, match="list of 2 strings"):
        space.decode(points, ["only one"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class L", "import absent\nclass L", "Importing my_lengths.py raised ModuleNotFoundError"),
        ("class L", "clas L", r"raised SyntaxError: .*my_lengths.py, line 2"),
        ("= scale", "= 1 / 0", "Lengths raised ZeroDivisionError at line 4 of my_lengths.py: div"),
        ("self.scale, 1", "self.size, 1", "Lengths.embed raised AttributeError at line 7 of my_"),
        ("def __init__", "def fit", "Its `fit` was not called, since the space has no `fit_on"),
    ],
)
def test_a_class_that_raises_is_named_with_its_line(old, new, message, tmp_path):
    (tmp_path / "my_lengths.py").write_text(LENGTHS.replace(old, new))
    with pytest.raises(InputError, match=message):
        custom.load("my_lengths.py:Lengths").embed(["a"])
