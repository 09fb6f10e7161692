"""Keys leave out what is at its default, so a changed default would reuse what the old one made.

If one of these must change, raise the version in the keys that it affects.
"""

from dataclasses import MISSING, fields
from pathlib import Path
from typing import get_args

import pytest
from pydantic import TypeAdapter
from support.mock_hub import OLD, mock_hub

from doc2lora_lab.methods.plans import Entry
from doc2lora_lab.methods.requests import Group, Request
from doc2lora_lab.models.baselines import actpatch, t2l
from doc2lora_lab.models.d2l import encoder
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.chat import ChatSettings
from doc2lora_lab.settings.models.judges import JudgeSettings
from doc2lora_lab.settings.models.methods import MethodSettings
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.stages.keys.generations import generation, made_by
from doc2lora_lab.stages.models import write_record
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.files import digest_of

AUTO = {"dtype": "auto"}
ENDPOINT = AUTO | {"revision": None, "body": {}}
DEFAULTS = {
    "space d2l": AUTO | {"quantize": None, "wrapping": "paper"},
    "space icae": AUTO,
    "space t2l": AUTO | {"stage": "task", "target_order": None},
    "space actpatch": AUTO | {"slots": 8, "pooling": "mean", "style": "continuation"},
    "space sentence_transformer": AUTO
    | {"prompt": None, "prompt_name": None, "pool_prompt": True, "pooling": None},
    "space specter2": {},
    "space vec2text": {"steps": 20},
    "space custom": AUTO | {"options": {}},
    "method custom": AUTO | {"options": {}},
    "space tfidf": AUTO | {"dimensions": 300},
    "space vectors": AUTO,
    "chat local": AUTO,
    "chat endpoint": ENDPOINT,
    "judge endpoint": ENDPOINT | {"max_new_tokens": 4000},
    "judge local": AUTO | {"max_new_tokens": 128},
    "judge logits": AUTO,
    "judge similarity": AUTO | {"margin": 0.02, "thresholds": None},
    "method in_context": AUTO,
    "method keyllm": AUTO | {"max_new_tokens": 512, "prompt": None},
    "method bertopic": AUTO | {"words": 10},
    "method authors": AUTO,
    "method file": AUTO | {"node_column": "node", "label_column": "label", "where": {}},
}
UNIONS = {
    "space": SpaceSettings,
    "chat": ChatSettings,
    "judge": JudgeSettings,
    "method": MethodSettings,
}
BASE = {"base_model": "lab/model"}
HOSTED = {"kind": "endpoint", "url": "https://host.invalid/v1", "model": "m"}


def left_out(settings):
    """Names of models are in no key: what they stand for is."""
    return {
        field.alias or name: field.get_default(call_default_factory=True)
        for name, field in settings.model_fields.items()
        if not (field.is_required() or name in settings._not_in_key)
        and "ModelName" not in str(field.annotation)
    }


def test_the_defaults_of_every_model():
    found = {
        f"{role} {get_args(settings.model_fields['kind'].annotation)[0]}": left_out(settings)
        for role, union in UNIONS.items()
        for settings in get_args(get_args(union)[0])
        if issubclass(settings, Model)
    }
    assert found == DEFAULTS


def test_the_token_limits_that_keys_hold_as_none():
    limits = encoder._PAPER_MAX_TOKENS, actpatch._PAPER_MAX_TOKENS, t2l._MAX_TOKENS
    assert limits == (2048, 1024, 8192)


def test_the_defaults_of_a_request():
    defaults = {f.name: f.default for f in fields(Request) if f.default is not MISSING}
    assert defaults == {
        "max_tokens": None,
        "norm": "none",
        "match": None,
        "scale": 1.0,
        "message": "",
        "among": (),
        "subject": "",
        "cleanup": "none",
        "max_chars": None,
    }


@pytest.mark.parametrize(
    ("role", "entry", "key"),
    [
        (
            "space",
            {"kind": "sentence_transformer", "model": "lab/model", "prompt": "q: "},
            "f6b40785fa593b31",
        ),
        (
            "space",
            {"kind": "actpatch", "model": f"lab/model@{OLD}", "layer": 3},
            "e1f35fce05da0862",
        ),
        (
            "space",
            {"kind": "icae", "checkpoint": "lab/model/model.safetensors", **BASE},
            "accc4b6300a8bd4e",
        ),
        (
            "method",
            {"kind": "in_context", "chat": {"kind": "local", "model": "lab/model"}},
            "37c28b2a88044166",
        ),
        ("method", {"kind": "keyllm", "chat": HOSTED | {"body": {"seed": 1}}}, "59b84a2ee2844497"),
        ("method", {"kind": "bertopic", "words": 5}, "066f8f0663890ba8"),
    ],
)
def test_the_key_of_a_generation(tmp_path, monkeypatch, role, entry, key):
    """The archive beside this file holds keys of every kind, but of no model from the hub."""
    with mock_hub(tmp_path, monkeypatch):
        write_record(TypeAdapter(UNIONS[role]).validate_python(entry), record := Path("m.json"))
    parts = Request(Group(("id",), ("A text.",), (1.0,)), "Name it.", 16).key_parts()
    planned = Entry("method", parts, {}, [], "none", None, "family")
    # The first two releases left `dtype: auto` out, and their results are found under this key.
    earlier, dtype = without_precision(generation(made_by(record), planned).parts)
    assert digest_of(earlier)[:16] == key
    assert dtype == (None if entry["kind"] in ("keyllm", "bertopic") else "float32")
