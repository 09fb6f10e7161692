"""From a config to the benchmark summaries on small and odd corpora, without Snakemake."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import validate_call
from support import planted
from support.raw_s2and import write_s2and

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.sources.s2and import read_s2and
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.retrieval import pooling, units
from doc2lora_lab.experiments.retrieval import scores as score
from doc2lora_lab.experiments.retrieval import tables as benchmark_summaries
from doc2lora_lab.experiments.retrieval.jobs import RetrievalJobs
from doc2lora_lab.experiments.retrieval.overlap import overlap
from doc2lora_lab.experiments.retrieval.suite import CONTROLS
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.stages import embed, fit, models, texts, tuples
from doc2lora_lab.stages.jobs import EmbeddingJobs
from doc2lora_lab.stats.summary import Summary

TABLE = {"source": {"kind": "table", "papers": "unread.csv"}, "shards": 2}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def corpus(name, count, cites=True, eligible=True, width=4):
    """Writes a corpus, and `name.parquet` with vectors that tell its journals apart."""
    made = pd.DataFrame(planted.papers(count, 0, 0))
    made = made.assign(paper_id=made["id"].astype(str), eligible=eligible)
    links = made.explode("references").dropna().iloc[: None if cites else 0]
    tables = {
        "papers": made[["paper_id", "title", "abstract", "year", "eligible"]],
        "authorships": made.explode("authors").assign(author_id=lambda t: t["authors"].map(str))[
            ["paper_id", "author_id"]
        ],
        "topics": made[["paper_id"]].assign(scheme="journal", topic=made["topic"].map(str)),
        "citations": pd.DataFrame(
            {"citing": links["paper_id"], "cited": links["references"].map(str)}
        ),
    }
    tables = {name: pa.Table.from_pandas(rows) for name, rows in tables.items()}
    write_corpus(Path(name), tables, Funnel(), sources=[])
    vectors = np.eye(width)[made["topic"]].tolist()
    made[["paper_id"]].assign(vector=vectors).to_parquet(f"{name}.parquet")


def supplied(*corpora, **more):
    return {"kind": "vectors", "files": {name: f"{name}.parquet" for name in corpora}, **more}


def run(**config):
    """The steps in the order of their rules. Returns every summary by name."""
    quick = {"transform": {"steps": 1, "batch_size": 4}, "bootstrap": {"resamples": 5}}
    settings = load_settings(quick | config)
    jobs, corpora = RetrievalJobs(settings), settings.active_corpora()
    embedding = EmbeddingJobs(settings)
    manifest = {name: Path(name, "corpus.json") for name in corpora}
    training, drawn = embedding.training_corpus, [Path("tuples.parquet")]
    if training in corpora:
        files = {"corpus": manifest[training], "tuples": drawn, "early": [Path("early")]}
        tuples.sample(**embedding.tuples(), **files)
    for name, job in jobs.samples().items():
        texts.split(manifest[name], corpora[name].shards, Path(name, "buckets"), [])
        seen = drawn * (name == training)
        units.sample(**job, corpus=manifest[name], units=Path(name, "units"), tuples=seen)

    def receipts(space, name):
        return [Path(name, space, f"{part}.json") for part in range(corpora[name].jobs)]

    for (space, name, _), job in embedding.embeddings().items():
        if settings.has_vectors(space, name):
            own, files = settings.spaces[space], {"corpus": manifest[name], "model": Path(space)}
            models.fetch(own, Path(space))
            files |= {"buckets": Path(name, "buckets"), "vectors": [own.files[name]]}
            for part, receipt in enumerate(receipts(space, name)):
                embed.embed(**job, **files, part=part, receipt=receipt)
    for (space, _), job in embedding.fits().items():
        files = {"embeddings": receipts(space, training), "receipt": f"{space}.fit"}
        validate_call(fit.fit)(**job, **files, tuples=drawn[0])

    def scored(name, method):
        folder = Path(name, "-".join(method))
        shared = {"scoring": jobs.scoring(), "units": Path(name, "units"), "scores": folder}
        if folder.exists():
            return folder
        if method in CONTROLS:
            validate_call(score.score_control)(method.space, corpus=manifest[name], **shared)
        else:
            validate_call(score.score)(
                *method,
                averages_layers=False,
                model=method.space,
                embeddings=receipts(method.space, name),
                transform=[f"{method.space}.fit"] * (method.variant != "raw"),
                **shared,
            )
        return folder

    summaries = {}
    for name in jobs.suite.grids():
        scores = [scored(*pair) for pair in jobs.scores_for(name)]
        benchmark_summaries.summarise(name, jobs.suite, scores, Path("summary"))
        summaries[name] = Summary.read(Path("summary"))
    return summaries


def shown(summary):
    return {(c.row, c.column): c.text if c.value is None else c.value for c in summary.cells}


@pytest.mark.parametrize(
    ("odd", "reason"),
    [({"count": 1}, "fewer than two topics"), ({"count": 5, "eligible": False}, "no paper is")],
)
def test_a_corpus_that_supports_nothing_is_not_run(odd, reason):
    corpus("a", **odd)
    table = run(corpora={"a": TABLE}, spaces={"v": supplied("a")})["table2"]
    assert set(shown(table).values()) == {"not run"}
    assert any(reason in line for line in table.not_run)

    embedding = EmbeddingJobs(
        load_settings({"corpora": {"a": TABLE}, "spaces": {"v": supplied("a")}})
    ).embedding("v", "a")
    pooling.compare(embedding, 500, 0, "cpu", Path("a/corpus.json"), Path("v"), Path("receipt"))
    pooling.summarise([("v", "a")], [Path("receipt")], Path("summary"))
    assert Summary.read(Path("summary")).not_run == ["a (it has fewer than 3 papers)"]


def test_without_citations_no_table_claims_a_transform():
    corpus("a", 100, cites=False)
    table = run(corpora={"a": TABLE | {"jobs": 3}}, spaces={"v": supplied("a")})["table2"]
    assert shown(table)["Topic: a", "v"] == 1
    assert shown(table)["Topic: a", "v + g_θ"] == "not run"
    assert "was trained" not in " ".join(table.notes)


@pytest.mark.parametrize("skip", ["main", "a"])
def test_the_main_space_or_the_training_corpus_can_be_skipped(skip):
    corpus("a", 100), corpus("b", 100)
    spaces = dict.fromkeys(["main", "other"], supplied("a", "b"))
    cells = shown(run(corpora={"a": TABLE, "b": TABLE}, spaces=spaces, skip=skip)["table2"])
    assert (cells["Topic: b", "other"], cells["Topic: b", "main + g_θ"]) == (1, "not run")


def test_each_space_appears_once_in_every_role_that_it_is_given():
    corpus("a", 100), corpus("b", 100)
    made = run(
        corpora={"a": TABLE, "b": TABLE},
        spaces={"main": supplied("a", "b"), "half": supplied("a")},
        benchmarks={"baselines": "main,half,half", "rivals": "main,half", "base_models": "main"},
    )
    assert made["table2"].columns == ["main", "main + g_θ", "half", "Chance", "No text"]
    assert "was trained" in " ".join(made["table2"].notes)
    for summary in made.values():
        assert len(shown(summary)) == len(summary.cells), summary.title
    assert shown(made["table8"])["half", "Topic"] == "1 of 2 run"
    assert shown(made["table8"])["main", "Topic"] == 1


def test_a_mistyped_topic_scheme_is_named_beside_the_right_one():
    corpus("a", 20, cites=False)
    config = {"corpora": {"a": TABLE | {"topics": "jornal"}}, "spaces": {"v": supplied("a")}}
    assert "no jornal; set `topics` to one of journal" in " ".join(run(**config)["table2"].not_run)


def test_vectors_of_another_width_than_the_transforms_are_refused():
    corpus("a", 50), corpus("b", 50, width=5)
    with pytest.raises(InputError, match=r"have 5 channels.*have 4"):
        run(corpora={"a": TABLE, "b": TABLE}, spaces={"v": supplied("a", "b")})


def test_papers_without_a_distributed_vector_are_left_out():
    papers = {number: (f"Paper {number}", None) for number in range(12)}
    signatures = [(number, f"name {number % 2}", f"person {number % 4}") for number in papers]
    vectors = {number: np.eye(4)[number % 4] for number in range(10)} | {10: np.full(4, np.nan)}
    read_s2and(
        write_s2and(Path("raw"), "qian", papers, signatures, vectors), Path("a"), subset="qian"
    )
    made = run(
        corpora={"a": {"source": {"kind": "s2and", "subset": "qian"}, "shards": 2}},
        spaces={"v": supplied("a", prefer_corpus_vectors=True)},
    )
    assert (made["table2"].cells[0].value, made["table2"].cells[0].n) == (1, 1)
    assert made["table2"].cells[0].sd is None
    assert len(pd.read_parquet("a/v-raw/disambiguation.all.parquet")) == 5


def test_tables_that_only_number_their_rows_alike_do_not_overlap():
    def papers(subject):
        titles = [f"A long title on {subject}, part {number}" for number in range(4)]
        return pd.DataFrame({"paper_id": list("0123"), "doi": None, "title": titles})

    drawn = pd.DataFrame({"anchor": ["0"], "positive": ["1"]})
    for subject, shared in [("rivers", 0), ("stars", 4)]:
        cells = {c.column: c.value for c in overlap("", papers(subject), papers("stars"), drawn)}
        assert cells["Shared papers"] == shared


def test_the_held_out_half_is_blamed_only_if_all_papers_would_do():
    corpus("all", 200)
    config = {"corpora": {"all": TABLE}, "spaces": {"s": supplied("all")}}
    job = RetrievalJobs(load_settings(config)).samples()["all"]
    pd.read_parquet("all.parquet")[["paper_id"]].iloc[1:].to_parquet("seen")
    units.sample(**job, corpus=Path("all/corpus.json"), units=Path("u"), tuples=[Path("seen")])
    reasons = {benchmark.task: why for benchmark, why in units.read_units(Path("u")).items()}
    assert "held_out" in reasons["topic"]
    assert reasons["collaboration"] == "no anchor years are set"
