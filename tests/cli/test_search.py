"""Search and vectors, and the store that they share with `label` and the workflow."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize
from support import planted, tiny_encoders, tiny_models
from support.counting_space import logged
from support.runs import Run, write_config

from doc2lora_lab import Papers, SearchEncoder
from doc2lora_lab.errors import InputError
from doc2lora_lab.explore import papers as reading
from doc2lora_lab.explore.choices import choose
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.stages.fit import read_transform
from doc2lora_lab.stages.jobs import EmbeddingJobs


def pooled(texts):
    return np.array([[t.count("a") + t.count("c"), t.count("b") + t.count("d")] for t in texts]) / 2


def embedded():
    # "text" is how a user's class is asked for the shape of its points.
    texts = [text for text in logged("calls", "embed") if text != "text"]
    Path("calls").unlink(missing_ok=True)
    return texts


def test_the_best_match_comes_first_with_its_cosine(letters):
    top = ["--top", 3, "--words", 0, "--json"]
    found = pd.DataFrame(letters("search", "papers.parquet", "abb", *top).json())
    assert found["paper_id"].tolist() == ["008", "011", "009"]
    expected = cosine_similarity(pooled(["abb"]), pooled(found["title"]))[0]
    assert found["score"].tolist() == pytest.approx(expected, abs=1e-5)
    lines = letters("search", "papers.parquet", "abb", "--words", 0).out.splitlines()
    assert lines[1].split() == ["1", "0.707", "008", "2001", "aaab"]
    assert lines[3].split() == ["3", "0.614", "009", "aaaaab"]


def test_a_rare_word_lifts_its_paper_and_nothing_in_a_query_is_syntax(letters):
    Path("a.csv").write_text("id,title\nnear,aaa\nfar,bbb\nthird,abbb\n")
    Path("b.ris").write_text("TY  - JOUR\nTI  - aab zèolites\nDO  - 10.1000/z\nER  - \n")
    asked = ["search", "a.csv", "b.ris", 'zeolite" NOT (aaaa*', "--json"]
    assert letters(*asked, "--words", 0).json()[0]["paper_id"] == "near"
    assert letters(*asked).json()[0]["paper_id"] == "10.1000/z"


def test_many_queries_give_what_each_gives_alone(letters):
    Path("queries.txt").write_text("abb\n\ncccc\n")
    common = ["search", "papers.parquet", "--top", 2, "--json"]
    alone = [{"query": q} | row for q in ["?", "abb", "cccc"] for row in letters(*common, q).json()]
    assert letters(*common, "--query", "?", "--queries", "queries.txt").json() == alone
    assert letters(*common[:-1], "--queries", "queries.txt").out.splitlines()[5] == "cccc"


def test_vectors_are_read_back_by_a_vectors_space(lab, letters):
    assert letters("embed", "papers.parquet", "--out", "first.parquet").out == ""
    first, titles = pd.read_parquet("first.parquet"), pd.read_parquet("papers.parquet")["title"]
    assert first["paper_id"].tolist() == ["007", "008", "009", "010", "011"]
    np.testing.assert_allclose(np.stack(first["vector"]), normalize(pooled(titles)), atol=1e-6)
    spaces = {"mine": {"kind": "vectors", "files": {"papers": "first.parquet"}}}
    config = write_config(Path("mine.yaml"), {"spaces": spaces})
    assert lab("embed", "papers.parquet", "--config", config, "--out", "again.parquet").status == 0
    again = pd.read_parquet("again.parquet")
    np.testing.assert_allclose(np.stack(again["vector"]), np.stack(first["vector"]), atol=1e-3)


@pytest.mark.parametrize("order", [1, -1])
def test_the_commands_make_each_vector_once_in_any_order(letters, order):
    commands = [
        ["label", "papers.parquet", "--clusters", 2],
        ["label", "papers.parquet", "--by", "themes"],
        ["embed", "papers.parquet", "--out", "vectors.parquet"],
        ["search", "papers.parquet", "query"],
    ]
    assert [letters(*command).status for command in commands[::order]] == [0] * 4
    titles = [*pd.read_parquet("papers.parquet")["title"], "query"]
    read = embedded()
    assert set(read) == {f"Title: {title}" for title in titles}
    # A stored vector cannot be decoded, so each `label` reads its 5 or 4 members again.
    assert len(read) == len(titles) + 5 + 4


def test_a_table_is_read_again_only_when_it_has_changed(letters, monkeypatch):
    letters("search", "papers.parquet", "d")
    with monkeypatch.context() as patch:
        patch.setattr(reading, "read_own_papers", None)
        assert letters("search", "papers.parquet", "d").status == 0
    embedded()
    pd.read_parquet("papers.parquet").replace({"title": {"cccc": "dddd"}}).to_parquet(
        "papers.parquet"
    )
    assert letters("search", "papers.parquet", "d", "--json").json()[0]["title"] == "dddd"
    assert "Title: aaaa" not in embedded()


def test_a_damaged_reading_is_made_again_and_a_running_command_keeps_its_own(
    letters, monkeypatch, tmp_path
):
    monkeypatch.setattr(reading, "READINGS", tmp_path / "readings")
    asked = ["search", "papers.parquet", "abb", "--json"]
    sound = letters(*asked).json()
    (kept,) = reading.READINGS.glob("*.zip")
    kept.write_bytes(kept.read_bytes().replace(b"PAR1", b"PAR2"))
    Path("results").rename("earlier")
    monkeypatch.setattr(reading.Papers, "announce", lambda _: kept.unlink())
    assert letters(*asked).json() == sound


def test_a_result_is_replaced_when_its_command_runs_again(letters):
    for query, best in [("a", "007"), ("abb", "008")]:
        assert letters("search", "papers.parquet", query, "--out", "hits.parquet").status == 0
        assert pd.read_parquet("hits.parquet")["paper_id"][0] == best


def test_a_sentence_encoder_needs_no_config(lab, letters):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(str(tiny_encoders.sentence_encoder(Path.cwd() / "mine")))
    asked = ["papers.parquet", "abb", "--space", "./mine", "--workdir", "elsewhere", "--json"]
    found = pd.DataFrame(lab("search", *asked, "--words", 0).json())
    query, *titles = encoder.encode([f"Title: {text}" for text in ["abb", *found["title"]]])
    assert found["score"].tolist() == pytest.approx(cosine_similarity([query], titles)[0], abs=5e-3)


def test_without_a_config_the_keys_are_those_of_the_config_that_init_writes(lab, letters):
    written = load_settings(yaml.safe_load(lab("init", "papers.parquet").out))
    for space in written.spaces:
        ours = choose({}, "vectors", [Path("papers.parquet")], space)
        theirs = EmbeddingJobs(written).embedding(space, "papers")
        assert (ours.space, ours.template) == (theirs.space, theirs.template)
        assert ours.max_tokens == theirs.max_tokens
        assert ours.corpus.shards == written.corpora["papers"].shards


def test_the_workflow_shares_its_store_and_its_transform(lab, letters, tmp_path, python):
    made = pd.DataFrame(planted.papers(60, 0.5, 0))
    made[["id", "title", "abstract"]].assign(
        journal=made["topic"], references=made["references"].map(str)
    ).to_csv("papers.csv", index=False)
    base = tiny_models.language_model(tmp_path / "base", "mistral")
    slots = tiny_models.icae_checkpoint(tmp_path / "icae", base, slots=2)
    space = {"kind": "custom", "class": "letters.py:Letters", "options": {"log": "calls"}}
    corpus = {"source": {"kind": "table", "papers": "papers.csv"}, "tasks": ["topic"], "shards": 2}
    config = {
        "corpora": {"papers": corpus},
        "spaces": {
            "texts": space,
            "titles": space | {"template": "{title}"},
            "icae": {"kind": "icae", "checkpoint": str(slots), "base_model": str(base)},
        },
        "max_tokens": 20,
        "transform": {"steps": 3, "batch_size": 8, "learning_rate": 0.3},
    }
    given = ["--config", write_config(Path("run.yaml"), config)]
    assert lab("label", "papers.csv", "--by", "journal", *given).status == 0
    assert len(embedded()) == 2 * 60  # For the vectors, and for the means.
    run = Run(Path.cwd(), [Path("run.yaml")], "run", python)
    embeddings = [f"results/run/embeddings/{name}/papers/all-0.json" for name in ("texts", "icae")]
    run.snakemake(*embeddings, "results/run/transforms/titles/adapted.json")
    assert sorted(embedded()) == sorted(made["title"])
    stored, query = run.stored("embeddings"), made["title"][0]

    def search(space, *more):
        asked = ["papers.csv", query, "--space", space, "--top", 60, "--json", *given, *more]
        return pd.DataFrame(lab("search", *asked, "--words", 0).json())

    found = search("titles", "--adapted")
    assert embedded() == [query]
    g = read_transform(run.path("transforms/titles/adapted.json"))
    adapted = g(torch.tensor(pooled([query, *found["title"]]))[:, None])[:, 0]
    assert found["score"].tolist() == pytest.approx(
        cosine_similarity(adapted[:1], adapted[1:])[0], abs=1e-5
    )
    with contextlib.chdir(".."):
        given_too = {"space": "titles", "config": run.folder / "run.yaml", "workdir": run.folder}
        again = Papers(run.folder / "papers.csv", adapted=True, **given_too).search(query, 60, 0)
        assert again["score"].tolist() == pytest.approx(found["score"].tolist(), abs=1e-5)
        with pytest.raises(InputError, match=r"^No g_θ has been trained for texts"):
            SearchEncoder(adapted=True, **given_too | {"space": "texts"}).encode("a")
    assert (found["score"] - search("titles")["score"]).abs().max() > 0.01
    # Cut after 20 tokens, a paper is the start of its title, and so the same as the query.
    for more in ([], ["--adapted"]):
        best = search("icae", *more).iloc[0]
        assert (best["title"], best["score"]) == (query, pytest.approx(1, abs=1e-4))
    assert run.stored("embeddings") == stored
    assert lab("audit").status == 0

    def refusal(**changes):
        changed = ["--config", write_config(Path("changed.yaml"), changes)]
        return lab("search", "papers.csv", "a", "--space=titles", "--adapted", *given, *changed).err

    assert "steps was 3 and is now 4" in refusal(transform={"steps": 4})
    assert "seed was 0 and is now 1" in refusal(transform={"tuples": {"seed": 1}})
    assert "max_tokens was 20 and is now 30" in refusal(max_tokens=30)
    assert "No g_θ has been trained" in refusal(skip=["titles"])
    Path("letters.py").write_text(Path("letters.py").read_text() + "# changed")
    assert "another model" in refusal()
    Path("papers.csv").write_text(Path("papers.csv").read_text() + "new,A new paper,,,\n")
    assert "papers.csv has changed" in refusal()


@pytest.mark.parametrize("file", ["embeddings/*/vectors.npy", "points/*/point.npy"])
def test_damage_is_named_and_deleting_it_is_the_cure(letters, file):
    pd.DataFrame({"title": ["a" * n for n in range(1, 17)]}).to_csv("many.csv")
    asked = ["label", "many.csv", "--clusters", 1, "--json"]
    sound = letters(*asked).json()
    damaged = next(Path("results/store").glob(file))
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"\x01")
    assert f"{damaged.parent} is damaged. Delete it" in letters(*asked).err
    shutil.rmtree(damaged.parent)
    assert letters(*asked).json() == sound
