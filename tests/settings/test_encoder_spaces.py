import re
from pathlib import Path

import pytest
import yaml
from pydantic import TypeAdapter
from support.tiny_encoders import stand_in_models, stand_in_python

from doc2lora_lab.models import environments
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.stages.models import fetch, identity

parse = TypeAdapter(SpaceSettings).validate_python
MANUAL = (Path(__file__).parents[2] / "docs/reference/encoders.md").read_text(encoding="utf-8")


def documented_spaces():
    blocks = [yaml.safe_load(b)["spaces"] for b in re.findall(r"(?s)```yaml\n(.*?)```", MANUAL)]
    return {name: entry for block in blocks for name, entry in block.items()}


def identity_of(entry, folder):
    fetch(parse(entry), folder / "record.json")
    return identity(folder / "record.json")


def test_the_manuals_entries_are_valid():
    kinds = {parse(entry).kind for entry in documented_spaces().values()}
    assert kinds == {"sentence_transformer", "specter2", "vec2text", "tfidf", "vectors"}


def test_a_users_class_runs_and_is_keyed_on_its_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entry = {"kind": "custom", "class": "words.py:HashedWords", "options": {"width": 512}}
    (file := tmp_path / "words.py").write_text(
        "class HashedWords:\n"
        "    def __init__(self, width): self.width = width\n"
        "    def embed(self, texts): return [[len(text)] * self.width for text in texts]\n"
    )
    assert parse(entry).load("cpu").embed(["spin glass"]).shape == (1, 1, 1, 512)

    before = identity_of(entry, tmp_path)
    assert identity_of(entry | {"options": {"width": 8}}, tmp_path) != before
    file = file.rename("moved.py")
    entry["class"] = "moved.py:HashedWords"
    assert identity_of(entry, tmp_path) == before
    file.write_text(file.read_text() + "\nEDITED = True\n")
    assert identity_of(entry, tmp_path) != before


@pytest.mark.parametrize(
    ("kind", "roles"),
    [("specter2", ["adapter"]), ("vec2text", ["corrector", "embedder", "base_model"])],
)
def test_fetching_builds_the_environment_unless_a_python_is_given(
    kind, roles, tmp_path, monkeypatch
):
    built = []
    monkeypatch.setattr(environments, "build", built.append)
    models = dict.fromkeys(["model", *roles], str(stand_in_models(tmp_path / "model")))
    entry = {"kind": kind, **models}
    own = entry | {"python": stand_in_python(tmp_path)}
    assert identity_of(entry, tmp_path) == identity_of(own, tmp_path)
    assert [path.name for path in built if path.exists()] == [f"{kind}.txt"]
    assert parse(own).load("cpu").embed(["text"]).shape == (1, 1, 1, 64)
