"""A store meets edited code on a machine where `dtype: auto` means another precision."""

import weakref
from pathlib import Path

import pandas as pd
import pytest
import torch
from support import tiny_models

from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Group, Planned, Request
from doc2lora_lab.models import devices, language_model, pretrained
from doc2lora_lab.settings.models.judges import ChatJudgeSettings, JudgingSettings
from doc2lora_lab.settings.models.methods import InContextMethod
from doc2lora_lab.settings.models.spaces import ActPatchSpace
from doc2lora_lab.stages import generate, judge, models

MODEL, PLAN, RECEIPT = map(Path, ["model.json", "plan", "receipt"])
TEXTS = [f"Paper {number} on bees" for number in range(20)]
HALF, FULL = torch.bfloat16, torch.float32


def decode(source, role, groups):
    models.write_record(source, MODEL)
    groups = [Group(texts, texts, (1.0,) * len(texts)) for texts in map(tuple, groups)]
    write_plan(PLAN, [Planned("m", Request(g, "p", 4, message="{members}"), {}) for g in groups])
    generate.generate("m", 0, 1, "cpu", PLAN, MODEL, RECEIPT, **{role: source})


def patched(base, texts):
    """The last group is large enough for its point to be stored."""
    decode(ActPatchSpace(kind="actpatch", model=base, layer=1), "space", [*zip(texts), texts])


def in_context(base, texts):
    method = InContextMethod(kind="in_context", chat={"kind": "local", "model": base})
    decode(method, "standalone", zip(texts))


def judged(base, texts):
    judge.fetch(settings := ChatJudgeSettings(kind="local", model=base), MODEL)
    pd.DataFrame({"reference": texts, "first": "a", "second": "b"}).to_parquet("asked.parquet")
    files = [MODEL, RECEIPT, [Path("asked.parquet")], [Path("verdicts.parquet")]]
    judge.ask_model(settings, JudgingSettings(), "cpu", (Path("retry"), ""), *files)


@pytest.fixture(params=[patched, in_context, judged])
def is_kept(request, tmp_path, monkeypatch):
    """Runs a job whose answers name their precision, and differ in those that are `changed`."""
    monkeypatch.chdir(tmp_path)
    base, read, in_memory = tiny_models.language_model(tmp_path / "base"), pretrained.read_model, []

    def read_alone(*arguments, **options):
        assert not any(model() for model in in_memory), "two models at once"
        model, tokenizer = read(*arguments, **options)
        in_memory.append(weakref.ref(model))
        return model, tokenizer

    def run(auto, code, changed=(), texts=TEXTS):
        def answer(model, prompts, *_):
            choice = "B" if model.dtype in changed else "A"
            return [f'{{"choice": "{choice}"}} in {model.dtype}'] * len(prompts)

        in_memory.clear()
        monkeypatch.setattr(devices, "_has_bfloat16", lambda _: auto == HALF)
        monkeypatch.setattr(language_model.LanguageModel, "generate", answer)
        monkeypatch.setattr(generate, "generate_code", lambda *_: code)
        monkeypatch.setattr(judge, "judge_code", lambda _: code)
        request.param(str(base), texts)
        return not Path("results/set-aside").exists()

    monkeypatch.setattr(pretrained, "read_model", read_alone)
    return run


@pytest.mark.parametrize(("then", "now"), [(FULL, HALF), (HALF, FULL)])
def test_answers_are_checked_in_their_own_precision(is_kept, then, now):
    assert is_kept(then, "first")
    assert is_kept(now, "tidied")
    assert not is_kept(now, "edited", changed=[then])


def test_each_precision_in_a_store_is_checked(is_kept):
    assert is_kept(HALF, "first", texts=TEXTS[:1]) and is_kept(FULL, "first")
    assert not is_kept(HALF, "edited", changed=[FULL])
