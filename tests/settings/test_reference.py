import json

import jsonschema
import pytest
import yaml

from doc2lora_lab.resources import workflow_root
from doc2lora_lab.settings import reference

CONFIG = workflow_root() / "config"


def test_the_generated_files_are_current():
    stale = [n for n, text in reference.files().items() if (CONFIG / n).read_text("utf-8") != text]
    assert not stale, "run `make format`"


def test_every_key_says_what_it_means():
    rows = (CONFIG / "README.md").read_text("utf-8").splitlines()
    assert [row for row in rows if row.startswith("| `") and row.endswith("|  |")] == []


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(json.loads((CONFIG / "config.schema.json").read_bytes()))


@pytest.mark.parametrize("path", sorted(CONFIG.glob("*.yaml")), ids=lambda path: path.name)
def test_the_schema_admits_the_shipped_configs(validator, path):
    validator.validate(yaml.safe_load(path.read_bytes()))


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("{skip: physics, corpora: {mine: {anchors: 2020}}}", True),
        ("mixing: {wieghts: 5}", False),
        ("mixing: {weights: 1}", False),
        ("spaces: {mine: {kind: d2l, layer: 3}}", False),
    ],
)
def test_the_schema_takes_parts_of_configs_and_refuses_mistakes(validator, text, is_valid):
    assert validator.is_valid(yaml.safe_load(text)) == is_valid
