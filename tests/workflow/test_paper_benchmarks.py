"""config/paper.yaml's graph, from raw files through tiny models to the benchmark tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support.runs import PAPER, Run

RANKED = ["D2L", "D2L + g_θ", "SBERT", "GTE", "EmbeddingGemma", "Instructor", "SPECTER2"]


def test_table2_has_the_papers_rows_and_columns(tiny):
    cells = tiny.cells("table2")
    assert list(cells["column"].unique()) == [*RANKED, "Chance", "No text"]
    assert cells["row"].nunique() == 14 + 1
    assert cells["value"].notna().all()
    assert tiny.values("table2").loc["Mean rank"].sum() == pytest.approx(sum(range(1, 8)))


def test_the_planted_order_of_the_corpora_is_recovered(tiny):
    scores = tiny.values("table2")
    for task in ("Next paper", "Topic"):
        strong, weak, none = (
            scores.loc[f"{task}: {corpus}", RANKED].astype(float)
            for corpus in ("Economics", "Psychology", "Physics")
        )
        assert strong.mean() > weak.mean() > none.mean()
        assert strong["SBERT"] > weak["SBERT"] > none["SBERT"]
    assert scores.loc["Next paper: Physics", RANKED].mean() == pytest.approx(0.5, abs=0.06)
    assert scores.loc["Collaboration: Economics", "SBERT"] > 0.6


def test_disambiguation_reads_specters_distributed_vectors(tiny):
    row = tiny.values("table2").loc["Disambiguation: QIAN"]
    assert row["SPECTER2"] == pytest.approx(1)
    # Two people of equal output taken for one: precision 1/2, recall 1.
    assert row["No text"] == pytest.approx(2 / 3)


def test_a_cell_follows_from_its_per_unit_scores(tiny):
    scores = pd.read_parquet(tiny.path("scores/economics/d2l/adapted/next_paper.all.parquet"))
    cell = tiny.cells("table2").set_index(["row", "column"]).loc["Next paper: Economics", RANKED[1]]
    assert cell["value"] == pytest.approx(
        roc_auc_score(scores["label"], scores["score"]), abs=cell["sd"]
    )
    assert cell["n"] == scores["unit"].nunique()


def test_the_appendix_tables_cover_their_spaces(tiny):
    assert len(tiny.values("table7")) == 7
    assert (tiny.values("table7")["Benchmarks"] == 14).all()
    assert tiny.values("table8").shape == (7, 4)
    assert tiny.values("table9").shape == (9, 6)
    assert {"Economics, 2012", "Physics, pooled"} <= set(tiny.values("table10").index)
    for table in ("table8", "table9", "adapted_rivals", "retrained", "topic_by_year", "pooling"):
        assert len(tiny.values(table)) and "Not run" not in tiny.markdown(table), table
    assert tiny.path("figures/figure3.pdf").stat().st_size


def test_every_training_paper_is_found_in_one_field_corpus(tiny):
    overlap = tiny.values("overlap")
    assert overlap["Of the training papers"].sum() == pytest.approx(1)
    assert overlap["Citations with both ends inside"].sum() == pytest.approx(1)
    np.testing.assert_allclose(overlap["Of the corpus"] * 400, overlap["Shared papers"])


def test_a_second_run_does_nothing(tiny):
    assert "Nothing to be done" in tiny.snakemake()


def test_aps_can_be_left_out_and_added_later(tiny, copy):
    for folder in (f"results/{copy.name}", "results/store/embeddings", ".snakemake"):
        shutil.rmtree(copy.folder / folder)
    aps = (copy.folder / "data/aps").rename(copy.folder / "elsewhere")
    few = ["gte", "embeddinggemma", "instructor"]
    copy.snakemake("table2", overrides={"skip": ["physics", *few]})
    assert "Mean rank (11 of 14 benchmarks)" in copy.values("table2").index
    assert "Topic: Physics (skipped in the config)" in copy.markdown("table2")
    before = copy.stored("embeddings")

    aps.rename(copy.folder / "data/aps")
    copy.snakemake("table2", overrides={"skip": few})
    after = copy.stored("embeddings")
    assert before.items() < after.items()
    assert len(after) - len(before) == 3 * 2  # D2L, SBERT and SPECTER2, two shards each.
    # The full run has three more encoders, which move no other method's score.
    kept = copy.values("table2").drop(index="Mean rank").dropna(axis=1)
    pd.testing.assert_frame_equal(kept, tiny.values("table2").loc[kept.index, kept.columns])


def test_all_missing_inputs_are_named_at_once(tmp_path):
    output = Run(tmp_path, [PAPER], "paper").snakemake("-n", check=False)
    for path in ("data/openalex", "data/scimago.csv", "data/aps/metadata.zip", "data/aps/pacs.csv"):
        assert path in output
    assert "Traceback" not in output
