"""Every setting departs from the paper's setup, unless it cannot move a number."""

import shutil
from pathlib import Path

import pytest
import yaml
from support.paper_setup import CONFIG, faithful, setup_of
from support.runs import PAPER

from doc2lora_lab import resources
from doc2lora_lab.judging.cached_judge import GONE
from doc2lora_lab.paper import departures, recognition, setup, summaries
from doc2lora_lab.paper.recognition import roles_of
from doc2lora_lab.settings.base import Section
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.stats.summary import Summary

ENTRIES = ("corpora", "spaces", "methods", "judges")
TRANSPORT = ["label", "url", "key_variable", "concurrency", "attempts", "backoff", "timeout"]
INERT = {
    *("extends", "name", "device", "cluster", "from_bundle", "fail_on_drift", "from_archive"),
    *(f"archive.{key}" for key in ("scores", "url", "local_copy", "vectors", "compare")),
    *("openalex.snapshot", "openalex.jobs", "transform.checkpoint_every", "judging.max_calls"),
    *("openalex.endpoint", "openalex.partition", "openalex.on_submit_host"),
    *("labeling.hierarchy.note", "labeling.pacs_round_robin", "mixing.jobs", "prompts.jobs"),
    *(f"corpora.{key}" for key in ("label", "embed", "shards", "jobs", "published_counts")),
    *(f"corpora.source.{key}" for key in ("scimago.files", "metadata", "citations", "pacs")),
    *(f"corpora.source.{key}" for key in ("folder", "url", "attribution")),
    *("spaces.label", "spaces.colour", "spaces.python", "methods.label", "methods.colour"),
    *(f"{section}.{key}" for section in ("judges", "methods.chat") for key in TRANSPORT),
}


def another(value):
    match value:
        case bool():
            return not value
        case int() | float():
            return value + 1
        case list() | tuple():
            return value[1:] if value else ["other"]
        case dict():
            return value | {"other": 1}
        case Path():
            return value / "other"
    return "other"


def each_change(value, path=()):
    """Copies that differ in one field each, with the path to that field."""
    if isinstance(value, Section) and path != ("cluster",):
        for name, item in value:
            for where, changed in each_change(item, (*path, name)):
                yield where, value.model_copy(update={name: changed})
    elif isinstance(value, dict) and any(isinstance(item, Section) for item in value.values()):
        for name, item in value.items():
            for where, changed in each_change(item, (*path, name)):
                yield where, value | {name: changed}
    else:
        yield path, another(value)


def test_every_field_counts_but_those_that_cannot_move_a_number(monkeypatch):
    paper, unnoticed, walked = load_settings(CONFIG), set(), 0
    monkeypatch.setattr(departures, "paper_settings", lambda protocol: paper)
    monkeypatch.setattr(departures, "digest", lambda: departures.SHIPPED)
    recognised = roles_of(paper)
    for path, changed in each_change(paper):
        walked += 1
        # An entry that is no longer recognised is foreign as a whole.
        if not departures.departures(changed, recognised) and roles_of(changed) == recognised:
            unnoticed.add(".".join([path[0], *path[2:]] if path[0] in ENTRIES else path))
    assert walked > 700
    assert unnoticed == INERT | {"protocol", "skip"}
    assert not setup_of(protocol="appendix").is_the_papers and not setup_of(skip=["gte"]).whole


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("transform.batch_size_by_space", {"icae": 8}),
        ("transform.tuples.file", "tuples.parquet"),
        ("mixing.pairs.far_prefix", 2),
        ("judging.discipline", "biology"),
        ("judges.gpt.body", {"temperature": 2}),
        ("methods.keyllm.chat.body", {"temperature": 2}),
        ("methods.icae.experiments.labeling.members", 9),
        ("benchmarks.seed", 1),
        ("benchmarks.controls.retrain_before", 2000),
        ("spaces.d2l.checkpoint", "qwen3@v2"),
        ("recipes.method", "d2l"),
    ],
)
def test_a_departure_is_named(key, value):
    for part in reversed(key.split(".")):
        value = {part: value}
    own = setup_of(**value)
    assert own.departures == (key,) and not own.is_the_papers


@pytest.mark.parametrize(
    "changes",
    [
        {"skip": ["physics", "icae", "d2l_gemma"]},
        {"spaces": {"gte": {"dtype": "float32"}}, "corpora": {"physics": {"embed": "all"}}},
        {"spaces": {"d2l": {"checkpoint": "SakanaAI/doc-to-lora/qwen_4b_d2l/checkpoint-20000"}}},
        {"spaces": {"sbert": {"model": "sentence-transformers/all-mpnet-base-v2"}}},
        {"judges": {"gpt": {"model": "gpt-5.6-luna", "url": "https://host.invalid/v1"}}},
    ],
)
def test_leaving_out_or_spelling_otherwise_is_none(changes):
    assert not setup_of(**changes).departures


def test_the_default_runs_note_names_its_sizes():
    demo = setup_of(yaml.safe_load(PAPER.with_name("demo.yaml").read_text()))
    assert {"transform.steps", "mixing.weights", "max_tokens", "judges"} < set(demo.departures)
    fitted_to_its_papers = {"judging.discipline", "mixing.pairs.scheme", "benchmarks.main"}
    assert fitted_to_its_papers.isdisjoint(demo.departures)


def test_a_judge_that_is_gone_departs_as_one_that_is_skipped(tmp_path):
    def comparison(own, not_run):
        tables = faithful(setup_of())
        tables["table4"].not_run += not_run
        files = [tmp_path / f"{name}.json" for name in tables]
        for table, file in zip(tables.values(), files, strict=True):
            table.write(file)
        summaries.compare(own, "", tmp_path / "corpora.json", files, tmp_path / "out.json")
        return Summary.read(tmp_path / "out.json").cells

    gone = comparison(setup_of(), [f"the judge Muse: {GONE}"])
    assert gone == comparison(setup_of(skip=["muse"]), []) != comparison(setup_of(), [])


def test_an_edit_of_the_papers_own_config_departs(tmp_path, monkeypatch):
    def edited(old, new):
        (tmp_path / "config").mkdir(exist_ok=True)
        shutil.copy(PAPER.with_name("open.yaml"), tmp_path / "config")
        (tmp_path / "config/paper.yaml").write_text(text := PAPER.read_text().replace(old, new))
        return setup_of(yaml.safe_load(text)).departures

    assert departures.digest() == departures.SHIPPED, "Update SHIPPED if the change is meant."
    monkeypatch.setattr(resources, "workflow_root", lambda: tmp_path)
    read = setup.paper_settings.__wrapped__
    for module in (departures, recognition):
        monkeypatch.setattr(module, "paper_settings", read)
    assert edited("data/aps/", "/scratch/aps/") == ()
    assert edited("[2008, 2012, 2016]", "[2008]") == ("those edited in config/paper.yaml",)
