"""config/paper.yaml's labeling experiments, with all seven methods in miniature."""

import numpy as np
import pandas as pd
import pytest
from rapidfuzz import fuzz
from support.labeling import PACS

from doc2lora_lab.experiments.labeling.jobs import SCORES_BY_TABLE
from doc2lora_lab.models.d2l.prompts import LABEL_PROMPT

SEVEN = ["D2L", "ICAE", "In-context", "KeyLLM", "BERTopic", "vec2text", "T2L"]
STAGES = ["T2L (GTE vectors)", "T2L (LoRA factors)"]
SKIPPED_JUDGES = (
    "judging by GPT-5.6 Luna, Muse Spark 1.3, Mistral Medium 3.1 (skipped in the config)."
)


@pytest.fixture(scope="module")
def labels(tiny):
    return pd.read_parquet(tiny.path("generations/labeling.parquet"))


def test_only_the_skipped_judges_are_left_out(tiny):
    for table in [*SCORES_BY_TABLE, "table11", "magnitude_walk"]:
        judged = {"round_robin", "incoherent"}.intersection(SCORES_BY_TABLE.get(table, []))
        gaps = tiny.markdown(table).partition("Not run: ")[2].strip()
        assert len(tiny.cells(table)) and gaps == (SKIPPED_JUDGES if judged else ""), table
    assert list(tiny.cells("table3")["row"].unique()) == SEVEN
    assert list(tiny.cells("table12")["column"].unique()) == SEVEN
    assert len(tiny.cells("table12")) == 28 * 7
    assert set(STAGES) < set(tiny.values("overlap_variants"))


def test_each_method_is_given_what_the_authors_gave_it(tiny, labels):
    field = labels[labels["node"] == "3"].set_index("method_label")
    counts = field["members"].map(len)[SEVEN].tolist()
    assert counts == [16, 8, 3, 1, 16, 16, 16]
    assert set(field.at["D2L", "members"]) == set(field.at["T2L", "members"])
    assert list(field.at["ICAE", "members"][:3]) == list(field.at["In-context", "members"])
    assert field["max_new_tokens"][["D2L", "ICAE", "T2L"]].tolist() == [16, 28, 24]
    assert field.at["D2L", "prompt"] == LABEL_PROMPT != field.at["T2L", "prompt"]
    assert (field.at["D2L", "norm"], field.at["vec2text", "norm"]) == ("none", "unit")

    topics = pd.read_parquet(tiny.path("corpora/physics/topics.parquet"))
    code = topics[topics["scheme"] == "pacs"].set_index("paper_id")["topic"]
    for row in labels[labels["node"].str.len().isin([2, 5])].itertuples():
        assert code[row.members].str.startswith(row.node).all()


def test_table4_follows_from_the_labels_and_the_verdicts(tiny, labels):
    table = tiny.values("table4").loc[SEVEN]
    own = labels[labels["method"] == "bertopic"].set_index("node")["text"]
    ratios = [fuzz.token_set_ratio(own[n.code], n.published_name) for n in PACS.scored()]
    assert table.at["BERTopic", "Fuzzy overlap"] == pytest.approx(np.mean(ratios) / 100)
    assert table.at["BERTopic", "Words"] == 10
    pairs = tiny.values("head_to_head").loc[SEVEN, SEVEN]
    np.testing.assert_allclose(table["Win rate"], pairs.mean(axis=1))
    checks = tiny.values("judge_checks")
    assert (checks["Decisions"] == 28 * (21 + 7 + 2)).all()
    assert (checks[["Orders agree", "Reference beats off-topic"]] == 1).all(axis=None)


def test_the_controls_have_the_papers_shape(tiny):
    assert tiny.values("table5")["Clusters"].sort_values().tolist() == [30, 60, 60]
    lengths = tiny.values("centroid_length")
    assert len(lengths) == 34 and lengths.at["Physics", "Papers"] == 400
    assert lengths["Length"].corr(lengths["Scatter"]) < -0.5
    assert tiny.cells("table11").groupby("column").size().tolist() == [9] * 5
    assert "vec2text" in tiny.markdown("table11") and "D2L" not in tiny.markdown("table11")
    assert len(tiny.cells("magnitude_walk")) == 3 * 9 * 5


def test_scores_hold_no_source_text(tiny):
    titles = set(pd.read_parquet(tiny.path("corpora/physics/papers.parquet"))["title"])
    files = list(tiny.path("scores/labeling").glob("*.parquet"))
    assert len(files) == 5
    for path in files:
        text = pd.read_parquet(path).to_json()
        assert not any(title in text for title in titles)
