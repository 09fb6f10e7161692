"""A store meets edited code on a machine where `dtype: auto` means another precision."""

from pathlib import Path

import pandas as pd
import pytest
from support import tiny_models

from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Group, Planned, Request
from doc2lora_lab.models import devices, language_model
from doc2lora_lab.models.baselines import actpatch
from doc2lora_lab.settings.models.judges import ChatJudgeSettings, JudgingSettings
from doc2lora_lab.settings.models.methods import InContextMethod
from doc2lora_lab.settings.models.spaces import ActPatchSpace
from doc2lora_lab.stages import generate, judge, models

MODEL, PLAN, RECEIPT = map(Path, ["model.json", "plan", "receipt"])
TEXTS = [f"Paper {number} on bees" for number in range(12)]


def decode(source, role):
    models.write_record(source, MODEL)
    groups = [Group((text,), (text,), (1.0,)) for text in TEXTS]
    write_plan(PLAN, [Planned("m", Request(g, "p", 4, message="{members}"), {}) for g in groups])
    generate.generate("m", 0, 1, "cpu", PLAN, MODEL, RECEIPT, **{role: source})


def patched(base):
    decode(ActPatchSpace(kind="actpatch", model=base, layer=1), "space")


def in_context(base):
    decode(InContextMethod(kind="in_context", chat={"kind": "local", "model": base}), "standalone")


def judged(base):
    judge.fetch(settings := ChatJudgeSettings(kind="local", model=base), MODEL)
    pd.DataFrame({"reference": TEXTS, "first": "a", "second": "b"}).to_parquet("asked.parquet")
    files = [MODEL, RECEIPT, [Path("asked.parquet")], [Path("verdicts.parquet")]]
    judge.ask_model(settings, JudgingSettings(), "cpu", (Path("retry"), ""), *files)


@pytest.mark.parametrize("first_has_bfloat16", [False, True])
@pytest.mark.parametrize("job", [patched, in_context, judged])
def test_answers_are_checked_in_their_own_precision(job, first_has_bfloat16, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base = str(tiny_models.language_model(tmp_path / "base"))

    def is_kept(has_bfloat16, code, choice):
        def generate_text(model, prompts, *_):
            return [f'{{"choice": "{choice}"}} in {model.dtype}'] * len(prompts)

        actpatch._load_model.cache_clear()
        monkeypatch.setattr(devices, "_has_bfloat16", lambda _: has_bfloat16)
        monkeypatch.setattr(language_model.LanguageModel, "generate", generate_text)
        monkeypatch.setattr(generate, "generate_code", lambda *_: code)
        monkeypatch.setattr(judge, "judge_code", lambda _: code)
        job(base)
        return not Path("results/set-aside").exists()

    assert is_kept(first_has_bfloat16, "first", "A")
    assert is_kept(not first_has_bfloat16, "tidied", "A")
    assert not is_kept(not first_has_bfloat16, "changed", "B")
