import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from doc2lora_lab.explore.naming import Namer
from doc2lora_lab.explore.phrases import Text
from doc2lora_lab.stats.vectors import SearchVectors

TOPICS = ["black holes", "gene flow", "tax evasion", "river deltas", "bird song", "p-adic strings"]


def embed(texts):
    return HashingVectorizer(n_features=512).transform(texts).toarray().astype(np.float32)


def namer(abstracts):
    ids = pd.Index([f"{number:03}" for number in range(len(abstracts))], dtype=object)
    vectors = SearchVectors(lambda wanted: embed(abstracts)[ids.get_indexer(wanted)], 512)
    texts = pd.DataFrame({"title": "A Study", "abstract": abstracts}, ids)
    return Namer(texts, vectors, embed), ids.to_numpy()


@pytest.fixture(scope="module")
def planted():
    topics = np.repeat(TOPICS, 12)
    return namer([f"We use a novel method on {t} in case x{n}." for n, t in enumerate(topics)])


def test_planted_topics_are_named_and_not_what_all_papers_say(planted):
    names, ids = planted
    found = names.names(np.split(ids, len(TOPICS)))
    assert [name.label for name in found] == [*map(str.capitalize, TOPICS[:-1]), TOPICS[-1]]
    assert [(len(name.supporters), name.is_mixed) for name in found] == [(12, False)] * 6


def test_a_group_of_every_topic_is_called_mixed(planted):
    names, ids = planted
    (name,) = names.names([ids[::3]])
    assert name.is_mixed and name.label.startswith("Mixed: ")


def test_groups_on_one_topic_are_told_apart():
    kinds = np.repeat(["entropy", "mergers", "entropy"], 5)
    abstracts = [f"On black holes, and their {kind}." for kind in kinds] + ["On cats."] * 30
    names, ids = namer(abstracts)
    labels = [name.label.lower() for name in names.names(np.split(ids[:15], 3))]
    assert len(set(labels)) == 3
    assert "entropy" in labels[0] and "mergers" in labels[1]


def test_a_group_without_a_phrase_has_no_name():
    names, ids = namer(["1", "2"])
    assert names.names([ids])[0].label == "Mixed"


def test_phrases_cross_neither_punctuation_nor_formulas_and_fold_their_spellings():
    text = Text("Black-Hole Theories", r"Loss of mass. Stars $x^2$ burn \it fast")
    assert {"black hole theory", "loss of mass", "star"} <= text.keys()
    assert not {"mass star", "star burn", "loss of", "burn it"} & text.keys()
    assert text.uses("black hole") and not text.uses("theory loss")
