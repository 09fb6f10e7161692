"""Every kind of stored result after an edit of the code that made it."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import edited_space
from support.counting_space import logged
from support.edited_space import edit
from support.mock_endpoint import mock_endpoint
from support.tiny_encoders import sentence_encoder

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.experiments.retrieval import pooling
from doc2lora_lab.judging.judges import SimilarityJudge
from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Group, Planned, Request
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.scheduling import workloads
from doc2lora_lab.settings.models.judges import JudgingSettings, SimilarityJudgeSettings
from doc2lora_lab.settings.models.methods import InContextMethod
from doc2lora_lab.settings.models.spaces import CustomSpace
from doc2lora_lab.stages import assess, embed, fit, generate, judge, models, texts
from doc2lora_lab.stages.keys.embeddings import Embedding
from doc2lora_lab.store.artefacts import DamageError
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import read_json, write_json
from doc2lora_lab.transform import training
from doc2lora_lab.transform.recipe import Recipe

SPACE = CustomSpace.model_validate({"label": "Letters", **edited_space.SETTINGS})
EMBEDDING = Embedding(space=SPACE, template="{title}", max_tokens=None)
TITLES = [f"{'a' * (n % 7)}{'b' * (n % 5)}{'c' * n}d" for n in range(40)]
MODEL, CORPUS, PLAN, RECEIPT = map(Path, ["model.json", "papers/corpus.json", "plan", "receipt"])


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edited_space.write(tmp_path)
    models.write_record(SPACE, MODEL)
    papers = {"paper_id": TITLES, "title": TITLES, "eligible": [True] * len(TITLES)}
    write_corpus(CORPUS.parent, {"papers": pa.table(papers)}, Funnel(), sources=[])
    texts.split(CORPUS, 2, Path("buckets"))


def embedded():
    job = {"embedding": EMBEDDING, "part": 0, "parts": 1, "corpus": CORPUS, "model": MODEL}
    return embed.embed, workloads._embed, job | {"buckets": Path("buckets")}


def pooled():
    job = {"embedding": EMBEDDING, "papers": 40, "seed": 0, "corpus": CORPUS, "model": MODEL}
    return pooling.compare, workloads._compare_pooling, job


def generated(size=1, prompt="p"):
    groups = [Group(t, t, (1.0,) * size) for n in range(24) for t in [tuple(TITLES[n : n + size])]]
    write_plan(PLAN, [Planned("m", Request(group, prompt, 4), {}) for group in groups])
    job = {"method": "m", "part": 0, "parts": 1, "plan": PLAN, "model": MODEL, "space": SPACE}
    return generate.generate, workloads._generate, job


def averaged(prompt="p"):
    return generated(16, prompt)


def assessed():
    write_plan(PLAN, [])
    pd.DataFrame({"method": "m", "text": TITLES}).to_parquet(table := Path("generations.parquet"))
    job = {"scorer": SPACE, "max_tokens": None, "plan": PLAN, "generations": table, "model": MODEL}
    return assess.assess, workloads._assess, job


def run(step, estimate, job):
    """The receipt, and how many texts the model read or wrote. A GPU was asked for if any."""
    Path("calls.log").unlink(missing_ok=True)
    load = estimate(**job, code=code_digest(step.__module__, job))
    step(**job, device="cpu", receipt=RECEIPT)
    calls = len(logged("calls.log", "embed") + logged("calls.log", "decode"))
    assert load.gpu == bool(calls)
    return read_json(RECEIPT)["artefacts"], calls


def stored(root="results/store"):
    files = (path for path in Path(root).glob("*/*/[!.]*") if path.name != "manifest.json")
    return {path.relative_to(root): path.read_bytes() for path in files}


def set_aside():
    return {
        k: v for root in Path().glob("results/set-aside/*/store") for k, v in stored(root).items()
    }


KINDS = pytest.mark.parametrize("kind", [embedded, pooled, generated, averaged, assessed])


@KINDS
def test_a_comment_costs_nothing_and_a_harmless_edit_a_few_rows_once(kind):
    job = kind()
    receipt, whole = run(*job)
    edit("return counts", "return counts  # As they are.")
    assert run(*job) == (receipt, 0)
    edit("return counts", "return 1 * counts")
    load = job[1](**job[2], code=code_digest(job[0].__module__, job[2]))
    assert load.items == 0 < load.unchecked
    again, few = run(*job)
    assert again == receipt and 0 < few < whole / 2
    assert run(*job) == (receipt, 0)
    assert not set_aside()


@KINDS
def test_other_arithmetic_gives_what_an_empty_store_would_and_loses_nothing(kind, capsys):
    job = kind()
    first, before = run(*job)[0], stored()
    edit("return counts", "return counts + 1")
    second = run(*job)[0]
    assert second != first and set_aside() == before
    assert "set aside in results/set-aside/" in capsys.readouterr().err
    assert run(*job) == (second, 0)
    shutil.rmtree("results")
    assert run(*job)[0] == second


@KINDS
def test_results_without_a_digest_are_checked_once(kind):
    receipt, _ = run(*(job := kind()))
    for path in STORE.root.glob("*/*/manifest.json"):
        write_json(path, {key: value for key, value in read_json(path).items() if key != "code"})
    again, few = run(*job)
    assert again == receipt and few
    assert run(*job) == (receipt, 0)


def test_an_edit_that_touches_only_long_texts_is_found():
    first, _ = run(*embedded())
    edit("return counts", "return counts.clip(0, 38)")
    assert run(*embedded())[0] != first


def test_answers_fall_with_their_points_though_another_job_found_those_stale():
    """The prompt `constant` has one answer at every point."""
    run(*averaged("constant"))
    edit("return counts", "return counts + 1")
    run(*averaged("other"))
    assert {path.parts[0] for path in set_aside()} == {"points"}
    run(*averaged("constant"))
    assert Counter(path.parts[0] for path in set_aside()) == {"points": 24, "generations": 24}


def test_damage_is_not_taken_for_other_code():
    run(*embedded())
    next(STORE.root.rglob("vectors.npy")).write_bytes(b"")
    edit("return counts", "return 1 * counts")
    with pytest.raises(DamageError):
        run(*embedded())
    assert not set_aside()


def test_g_theta_is_checked_by_its_first_losses(monkeypatch):
    run(*embedded())
    drawn = np.random.default_rng(0).choice(TITLES, (30, 4))
    pd.DataFrame(drawn, columns=list("apne")).to_parquet(tuples := Path("tuples.parquet"))
    recipe, original = Recipe(steps=25, batch_size=8), training.info_nce

    def fitted(code, sharper=1):
        steps = []

        def loss(parts, temperature):
            steps.append(1)
            return original(parts, temperature / sharper)

        monkeypatch.setattr(training, "info_nce", loss)
        monkeypatch.setattr(fit, "code_digest", lambda *_: code)
        load = workloads._fit(recipe, 1, tuples, [RECEIPT], code)
        fit.fit("Letters", recipe, 1, 5, "cpu", tuples, [RECEIPT], Path("fitted"))
        assert load.gpu == bool(steps)
        return Path("fitted").read_text(), len(steps)

    first, _ = fitted("first")
    assert [fitted(code) for code in ("first", "tidied", "tidied")] == [
        (first, steps) for steps in (0, 10, 0)
    ]
    second, steps = fitted("sharper", 1.01)
    assert second != first and steps == 10 + 25
    assert {path.parts[0] for path in set_aside()} == {"transforms"}


def test_a_local_judge_is_asked_a_few_questions_again(monkeypatch):
    encoder = str(sentence_encoder(Path("encoder").absolute()))
    settings = SimilarityJudgeSettings(kind="similarity", model=encoder, margin=0, dtype="float32")
    judge.fetch(settings, MODEL)
    questions, original = [Path("questions.parquet")], SimilarityJudge.answer
    pd.DataFrame({"reference": TITLES, "first": TITLES, "second": "no"}).to_parquet(questions[0])

    def judged(code, changed=None):
        asked = []

        def answer(self, some, receive):
            asked.extend(some)
            original(self, some, lambda question, given: receive(question, given | (changed or {})))

        monkeypatch.setattr(SimilarityJudge, "answer", answer)
        monkeypatch.setattr(judge, "code_digest", lambda *_: code)
        load = workloads._ask_model(settings, JudgingSettings(), MODEL, code, questions)
        files = [MODEL, RECEIPT, questions, [Path("verdicts.parquet")]]
        judge.ask_model(settings, JudgingSettings(), "cpu", (Path("retry"), ""), *files)
        assert load.gpu == bool(asked)
        return set(pd.read_parquet("verdicts.parquet")["verdict"]), len(asked)

    assert [judged(code) for code in ("first", "first", "tidied", "tidied")] == [
        ({"A"}, asked) for asked in (40, 0, 8, 0)
    ]
    assert not set_aside()
    assert judged("flipped", {"verdict": "B"}) == ({"B"}, 8 + 40)
    assert judged("moved", {"verdict": "B", "cosines": [0, 1]}) == ({"B"}, 8 + 40)
    assert len(list(Path("results/set-aside").rglob("journal.json"))) == 2


def test_an_endpoint_is_never_asked_again():
    with mock_endpoint() as endpoint:
        endpoint.answer = lambda request: "A label"
        method = InContextMethod(kind="in_context", label="Paid", chat=endpoint.settings())
        generate.fetch(method, MODEL)
        request = Request(Group(("1",), ("a",), (1.0,)), "p", 4, message="{members}{prompt}")
        write_plan(PLAN, [Planned("m", request, {})])
        generate.generate("m", 0, 1, "cpu", PLAN, MODEL, RECEIPT, standalone=method)
        (manifest,) = STORE.root.glob("*/*/manifest.json")
        write_json(manifest, read_json(manifest) | {"code": "other"})
        generate.generate("m", 0, 1, "cpu", PLAN, MODEL, RECEIPT, standalone=method)
        assert len(endpoint.requests) == 1
