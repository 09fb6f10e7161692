"""`gc` frees what no run uses, and nothing that one would have to make or pay for again."""

import shutil

import pytest
import yaml
from support.runs import write_config
from support.small_run import audit_files, command, shards

from doc2lora_lab.audit import garbage
from doc2lora_lab.runner import run_lock
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.scheduling.activity import Recorder
from doc2lora_lab.store.files import read_json
from doc2lora_lab.store.journals import Journal


@pytest.fixture
def run(small, monkeypatch):
    monkeypatch.chdir(small.folder)
    return small


def stored():
    return {path for path in STORE.root.glob("*/*") if path.parent != STORE.locks}


def orphan(kind, **parts):
    artefact = STORE.artefact(kind, parts)
    with artefact.create(rows=1) as folder:
        (folder / "vectors").write_bytes(bytes(1000))
    return artefact.folder


def earlier_shard(run):
    """Of the run's own model, and of texts that have since changed."""
    return orphan("embeddings", model=read_json(run.path("models/letters.json"))["identity"])


def test_it_shows_first_and_keeps_what_was_paid_for_unless_that_is_named(run):
    used = stored()
    assert command("gc").stdout == "There is nothing to delete.\n"
    earlier_shard(run)
    (STORE.root / "embeddings/.partial-0000-key").mkdir()
    journal = Journal(STORE, "verdicts", {"judge": {"kind": "endpoint", "model": "retired"}})
    journal.append("question", {"verdict": "A"})
    reply = orphan("generations", model={"options": {}, "revisions": []}, request={})
    (aside := run.folder / "results/set-aside/day").mkdir(parents=True)
    everything = stored()

    shown = command("gc").stdout
    assert "embeddings of letters" in shown and "Nothing was deleted" in shown
    assert stored() == everything
    assert "Kept, unless you add `--also paid`" in command("gc", "--delete").stdout
    assert stored() == used | {journal.folder, reply} and aside.exists()
    command("gc", "--delete", "--also", "paid", "--also", "set-aside")
    assert stored() == used and not aside.exists() and not audit_files(run).findings


def test_nothing_leaves_the_store_beside_a_live_run(run):
    shard = earlier_shard(run)
    with run_lock.at_rest("other"):
        assert "because the run 'other' is at work" in command("gc", "--delete").stdout
    assert shard.exists()


def test_the_sound_shards_of_a_job_that_must_run_again_are_kept(run):
    other = orphan("embeddings", model={"revisions": ["earlier"]})
    damaged, sound = shards(run)
    (damaged / "vectors.npy").write_bytes(b"")
    audit_files(run, repairing=True)
    assert "results/run is unfinished" in command("gc", "--delete").stdout
    assert sound.exists() and not other.exists()


@pytest.mark.parametrize("happening", ["receipt deleted", "renamed", "no longer known"])
def test_what_is_in_doubt_is_kept(run, happening):
    used = stored()
    if happening == "renamed":
        run.path("").rename(run.folder / "results/old")
    else:
        run.path("embeddings/letters/papers/all-0.json").unlink()
    if happening == "no longer known":
        shutil.rmtree(run.folder / ".snakemake")
        for record in run.path("provenance").iterdir():
            if read_json(record)["step"] == "stages.embed.embed":
                record.unlink()
    command("gc", "--delete")
    assert stored() == used


def test_a_stopped_run_keeps_what_the_jobs_that_never_began_will_need(run):
    shard, recorder = earlier_shard(run), Recorder("run")
    recorder.begin({"embed": 4})
    recorder.end("failed")
    assert "results/run is unfinished" in command("gc", "--delete").stdout
    assert shard.exists()


def test_a_run_that_ends_during_the_search_loses_nothing(run, monkeypatch):
    shard, answers = earlier_shard(run), iter(["the run 'other' is at work"])
    reading = garbage._records

    def ending():
        next(answers, None)
        return reading()

    monkeypatch.setattr(garbage, "_at_work", lambda: next(answers, ""))
    monkeypatch.setattr(garbage, "_records", ending)
    assert [(item.path, bool(item.kept_for)) for item in garbage.find_unused()] == [(shard, True)]


def test_a_space_is_kept_while_it_is_skipped_and_freed_once_it_has_left_the_config(run):
    titles, kept = shards(run, "titles"), shards(run)
    run.snakemake("table2", overrides={"skip": ["titles"]})
    command("gc", "--delete")
    assert all(shard.exists() for shard in titles)

    config = yaml.safe_load((file := run.folder / "config.yaml").read_text())
    del config["spaces"]["titles"]
    write_config(file, config)
    run.snakemake("table2")
    command("gc", "--delete")
    assert not any(shard.exists() for shard in titles) and all(shard.exists() for shard in kept)
    assert not audit_files(run).findings
