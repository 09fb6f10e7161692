"""`gc` frees what no run uses, and nothing that one would have to make or pay for again."""

import shutil

import pytest
from support.small_run import audit_files, command, shards

from doc2lora_lab.runner import run_lock
from doc2lora_lab.runner.layout import STORE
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


def test_a_space_that_has_left_the_config_is_freed_once_no_table_shows_it(run):
    titles, kept = shards(run, "titles"), shards(run)
    run.snakemake("table2", overrides={"skip": ["titles"]})
    command("gc", "--delete")
    assert not any(shard.exists() for shard in titles) and all(shard.exists() for shard in kept)
    assert not audit_files(run).findings
