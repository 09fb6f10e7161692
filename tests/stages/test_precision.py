"""`dtype: auto` on machines where it would mean different precisions."""

import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import torch
from support import tiny_encoders, tiny_models

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Group, Planned, Request
from doc2lora_lab.models import devices, language_model, pretrained
from doc2lora_lab.runner import precisions
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.session import Session
from doc2lora_lab.settings.models.judges import ChatJudgeSettings, JudgingSettings
from doc2lora_lab.settings.models.methods import InContextMethod
from doc2lora_lab.settings.models.spaces import ActPatchSpace, CustomSpace, TextEncoderSpace
from doc2lora_lab.stages import embed, generate, judge, models, texts
from doc2lora_lab.stages.keys.embeddings import Embedding
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.files import read_json, write_json
from doc2lora_lab.store.receipts import verified_artefacts

RUN, PLAN, RECEIPT = map(Path, ["results/run", "plan", "receipt"])
TEXTS = [f"Paper {number} on bees" for number in range(20)]
HALF, FULL = "bfloat16", "float32"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fetched(model, auto, run=RUN):
    """A run starts: for bfloat16, from a host without a GPU, on a cluster that has some."""
    precisions.keep_precisions(run, "auto" if auto == HALF else "cpu", auto == HALF, True)
    (record := run / "models/model.json").unlink(missing_ok=True)
    models.fetch(model, record, run)
    return record


@pytest.fixture
def embedded():
    """Embeds a corpus in four shards, or some of them. Gives the shards."""
    folder = tiny_encoders.sentence_encoder(Path("encoder"))
    papers = {"paper_id": TEXTS, "title": TEXTS, "eligible": [True] * len(TEXTS)}
    write_corpus(Path("papers"), {"papers": pa.table(papers)}, Funnel(), sources=[])
    texts.split(corpus := Path("papers/corpus.json"), 4, buckets := Path("buckets"))

    def run(auto, run=RUN, parts=1, dtype="auto", released=False):
        space = TextEncoderSpace(kind="sentence_transformer", model=str(folder), dtype=dtype)
        record = fetched(space, auto, run)
        embedding = Embedding(space=space, template="{title}", max_tokens=None)
        with pytest.MonkeyPatch.context() as patch:
            if released:
                identity = without_precision(models.identity(record))[0]
                write_json(record, {"format": 1, "identity": identity})
                (run / "precisions.json").unlink()
                patch.setattr(embed, "as_recorded", lambda space, _: space.in_precision(auto))
            embed.embed(embedding, 0, parts, "cpu", corpus, record, buckets, RECEIPT)
        return verified_artefacts(STORE, [RECEIPT])

    return run


def made_in(artefacts):
    return {artefact.manifest()["dtype"] for artefact in artefacts}


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(("then", "now"), [(FULL, HALF), (HALF, FULL)])
def test_a_run_that_is_resumed_elsewhere_keeps_its_precision(embedded, then, now, released):
    half = embedded(then, parts=2, released=released)
    whole = embedded(now)
    assert made_in(whole) == {then} and len(whole) == 2 * len(half)
    assert all(shard in whole for shard in half)
    other = Path("results/other")
    assert made_in(embedded(now, other)) == {now}
    assert embedded(now, other, dtype=then) == whole
    (RUN / "precisions.json").write_text("{")
    assert embedded(now) == whole


def test_a_corpus_that_a_release_left_in_two_precisions_ends_in_one(embedded):
    first = embedded(HALF, parts=4, released=True)
    assert made_in(embedded(FULL, released=True)) == {HALF, FULL}
    whole = embedded(HALF)
    assert made_in(whole) == {FULL} and first[0] not in whole
    assert len(list(STORE.root.glob("embeddings/*"))) == 5


def decode(source, role, auto, run):
    record, groups = fetched(source, auto, run), [*zip(TEXTS), tuple(TEXTS)]
    requests = [Request(Group(g, g, (1.0,) * len(g)), "p", 4, message="{members}") for g in groups]
    write_plan(PLAN, [Planned("m", request, {}) for request in requests])
    generate.generate("m", 0, 1, "cpu", PLAN, record, RECEIPT, **{role: source})
    return [read_json(a.folder / "text.json") for a in verified_artefacts(STORE, [RECEIPT])]


def patched(base, *where):
    return decode(ActPatchSpace(kind="actpatch", model=base, layer=1), "space", *where)


def in_context(base, *where):
    method = InContextMethod(kind="in_context", chat={"kind": "local", "model": base})
    return decode(method, "standalone", *where)


def judged(base, *where):
    record = fetched(settings := ChatJudgeSettings(kind="local", model=base), *where)
    pd.DataFrame({"reference": TEXTS, "first": "a", "second": "b"}).to_parquet("asked.parquet")
    files = [record, RECEIPT, [Path("asked.parquet")], [Path("verdicts.parquet")]]
    judge.ask_model(settings, JudgingSettings(), "cpu", (Path("retry"), ""), *files)
    lines = STORE.root.glob(f"verdicts/{read_json(RECEIPT)['journals'][0]['key']}/*.jsonl")
    return [line for file in lines for line in file.read_text().splitlines()]


@pytest.mark.parametrize("job", [patched, in_context, judged])
def test_answers_are_made_and_checked_in_their_run_s_precision(job, monkeypatch):
    def answer(model, prompts, *_):
        return [f'{{"choice": "A"}} in {model.dtype}'] * len(prompts)

    monkeypatch.setattr(language_model.LanguageModel, "generate", answer)
    base = str(tiny_models.language_model(Path("base")))
    half, full = job(base, HALF, RUN), job(base, FULL, Path("results/other"))
    assert {"torch.bfloat16" in text for text in half} == {True}
    assert {"torch.float32" in text for text in full} == {True}
    for stage in (generate, judge):
        monkeypatch.setattr(stage, "code_digest", lambda *_: "tidied")
    assert job(base, FULL, RUN) == half and not Path("results/set-aside").exists()


def test_an_option_named_dtype_of_an_own_class_is_no_precision():
    own = {"kind": "custom", "class": "a.py:A", "options": {"dtype": HALF}}
    parts = {"model": {"options": CustomSpace.model_validate(own).options()}}
    assert without_precision(parts) == (parts, None)


@pytest.mark.parametrize("has_run", [True, False])
def test_own_papers_that_a_release_embedded_in_bfloat16_are_not_embedded_again(has_run):
    with tarfile.open(Path(__file__).parents[1] / "released/adc619e.tar.xz") as archive:
        archive.extractall(filter="data")
    if not has_run:
        shutil.rmtree(RUN)
    before = set(STORE.root.glob("embeddings/*"))
    session = Session("vectors", [Path("own.csv")], None, [Path("config.yaml")], "encoder", Path())
    with session.working() as encoder:
        encoder.vectors(encoder.papers())
        assert encoder.space._encoder.dtype == torch.bfloat16
    assert set(STORE.root.glob("embeddings/*")) == before


def test_auto_is_float32_on_a_cpu_that_has_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    assert devices.choose_dtype("auto", torch.device("cpu")) == torch.float32


def test_a_model_too_large_for_float32_is_refused_with_the_precision_to_name(monkeypatch):
    base = tiny_models.language_model(Path("base"))
    monkeypatch.setattr(pretrained, "_SMALL_MODEL", 0)
    monkeypatch.setenv("DOC2LORA_LAB_ALLOTTED_MB", "1")
    with pytest.raises(InputError, match="Set `dtype: bfloat16`"):
        language_model.LanguageModel.load(base, "cpu")
    assert language_model.LanguageModel.load(base, "cpu", HALF).dtype == torch.bfloat16
