"""The real libraries, in their real environments, on tiny random models."""

import pytest
import torch
from support import tiny_encoders
from support.tiny_encoders import TEXTS

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.environments import interpreter
from doc2lora_lab.settings.models.spaces import Specter2Space, Vec2TextSpace
from doc2lora_lab.store.files import read_json

pytestmark = pytest.mark.environments


@pytest.fixture(scope="module")
def specter2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("specter2")
    return folder, tiny_encoders.specter2(folder, interpreter("specter2"))


def load_specter2(model, adapter):
    return Specter2Space(kind="specter2", model=model, adapter=adapter).load("auto")


def assert_vectors(z, expected):
    torch.testing.assert_close(z, torch.tensor(expected)[:, None, None], atol=1e-4, rtol=0)


def test_specter2_applies_its_adapter(specter2):
    folder, models = specter2
    expected = read_json(folder / "expected.json")
    z = load_specter2(**models).embed(TEXTS, max_tokens=10_000)
    assert_vectors(z, expected["adapted"])
    assert (z.flatten(1) - torch.tensor(expected["base"])).norm(dim=1).min() > 0.1


def test_specter2_without_an_adapter_is_the_base_model(specter2):
    folder, models = specter2
    z = load_specter2(models["model"], adapter=None).embed(TEXTS)
    assert_vectors(z, read_json(folder / "expected.json")["base"])


def test_specter2_refuses_an_adapter_that_does_nothing(specter2):
    folder, models = specter2
    with pytest.raises(InputError, match="leaves the base model's vectors unchanged"):
        load_specter2(models["model"], adapter=str(folder / "idle_adapter"))


def test_vec2text_in_batches_matches_the_library_one_at_a_time(tmp_path):
    models = tiny_encoders.vec2text(tmp_path, interpreter("vec2text"))
    space = Vec2TextSpace(kind="vec2text", **models).load("auto")
    expected = read_json(tmp_path / "expected.json")
    z = space.embed(TEXTS)
    assert_vectors(z, expected["vectors"])
    assert len(set(expected["texts"])) > 1
    assert space.decode(z, "Name the topic.") == expected["texts"]
    assert space.decode(z[:0], "") == []
