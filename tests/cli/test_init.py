"""`init` fits its config to the papers."""

import pandas as pd
import pytest
import yaml

from doc2lora_lab.explore.starter_config import training_steps
from doc2lora_lab.settings.loading import load_settings, require_inputs


def settings_from(done):
    assert done.status == 0, done.err
    settings = load_settings(yaml.safe_load(done.out))
    require_inputs(settings)
    return settings


def introductions(years):
    """In each year a hub writes with 50 people, of whom 25 pairs write together a year later."""
    for year in years:
        for number in range(25):
            a, b = f"A{year} N{number}", f"B{year} N{number}"
            for team, when in [
                (f"Hub H{year}; {a}", 0),
                (f"Hub H{year}; {b}", 0),
                (f"{a}; {b}", 1),
            ]:
                yield {"title": team, "authors": team, "year": year + when}


@pytest.mark.parametrize(
    ("years", "others", "anchors"),
    [
        # 2003 is the first with four years behind it, and 2013 has no three ahead.
        ([2001, 2003, 2007, 2008, 2013], [2000, 2014], [2003, 2008]),
        ([2003, 2006, 2009, 2012], [2000, 2020], [2006, 2009, 2012]),
        ([2020], [], [2020]),
        ([], [2000, 2005, 2010], []),
    ],
)
def test_anchors_are_the_latest_years_that_precede_new_collaborations(lab, years, others, anchors):
    alone = [{"title": f"In {year}", "authors": "Ann Lee", "year": year} for year in others]
    pd.DataFrame([*introductions(years), *alone]).to_csv("papers.csv", index=False)
    assert settings_from(lab("init", "papers.csv")).corpora["papers"].anchors == anchors


def test_classes_and_groups_keep_names_that_yaml_would_misread(lab):
    sizes = {"05.40": 40, "no": 30, 'a: "b" # {c} 𝛼': 25, "rare": 19}
    areas = [area for area, size in sizes.items() for _ in range(size)]
    papers = pd.DataFrame({"Titel": [f"Paper {n}" for n in range(len(areas))], "Area": areas})
    papers.assign(journal="One").to_csv("2024: mine.csv", index=False, encoding="utf-16")
    options = ["--column", "title=Titel", "--topic-column", "Area", "--encoding", "utf-16"]
    settings = settings_from(lab("init", "2024: mine.csv", *options))
    corpus = settings.corpora["papers"]
    assert (settings.name, corpus.topics, corpus.min_topic_size) == ("2024_mine", "Area", 25)
    assert (corpus.source.columns.title, corpus.source.encoding) == ("Titel", "utf-16")
    assert [node.name for node in settings.labeling.hierarchy.nodes] == list(sizes)[:3]
    assert settings.labeling.members.min_characters == 0
    assert not settings.mixing.methods
    models = [*settings.spaces.values(), *settings.judges.values()]
    names = [n for m in [*models, settings.methods["in_context"].chat] for n in m.names().values()]
    assert len(names) == 5 and all(len(name.partition("@")[2]) == 40 for name in names)


def test_the_first_topic_column_decides_and_no_group_takes_the_roots_name(lab):
    zones = ["All papers", "root", "North", "NORTH.", "South"] * 20
    papers = pd.DataFrame({"title": range(100), "zone": zones, "area": ["x", "y"] * 50})
    papers.to_csv("papers.csv", index=False)
    columns = ["--topic-column", "zone", "--topic-column", "area"]
    settings = settings_from(lab("init", "papers.csv", *columns))
    assert settings.corpora["papers"].topics == "zone"
    assert [node.name for node in settings.labeling.hierarchy.nodes] == ["NORTH.", "South"]


def test_titles_alone_give_a_config_and_an_edited_one_is_kept(lab):
    pd.DataFrame({"title": ["First", "Second"]}).to_csv("papers.csv", index=False)
    assert lab("init", "papers.csv", "--out", "store.yaml").status == 0
    with open("store.yaml") as file:  # noqa: PTH123
        assert load_settings(yaml.safe_load(file)).name == "my_store"
    again = lab("init", "papers.csv", "--out", "store.yaml")
    assert again.status == 1
    assert "exists" in again.err


def test_training_takes_the_papers_steps_at_its_number_of_tuples():
    assert [training_steps(tuples) for tuples in (10, 50_000, 100_000)] == [100, 4000, 8000]
