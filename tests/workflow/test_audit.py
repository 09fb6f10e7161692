"""Faults planted in a finished run: the audit names each and nothing else, and repair mends it."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from support.counting_space import logged
from support.small_run import TARGETS, audit_files, command, findings, products, shards

from doc2lora_lab.audit import files, opening
from doc2lora_lab.audit.settings import read_kept
from doc2lora_lab.audit.tracing import trace as tracing
from doc2lora_lab.errors import InputError
from doc2lora_lab.runner import run_lock
from doc2lora_lab.runner.kept_config import leaves
from doc2lora_lab.runner.runs import Job
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.models.spaces import CustomSpace
from doc2lora_lab.store import leases
from doc2lora_lab.store.files import digest_of, read_json, sha256_of, write_json


def flip(path, position=-2):
    """One bit, with the size and the times kept."""
    before, data = path.stat(), bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return path


def swap(first, second):
    aside = first.rename(first.with_name("aside"))
    second.rename(first)
    aside.rename(second)


def flipped_byte(run):
    return {flip(shards(run)[0] / "vectors.npy").parent: "corrupt"}


def truncated_shard(run):
    os.truncate(shards(run)[1] / "vectors.npy", 200)
    return {shards(run)[1]: "corrupt"}


def deleted_shard(run):
    shutil.rmtree(shards(run)[0])
    return {shards(run)[0]: "missing"}


def swapped_shards(run):
    swap(*(pair := [shards(run)[0], shards(run, "titles")[0]]))
    return dict.fromkeys(pair, "corrupt")


def swapped_vectors(run):
    swap(*(shard / "vectors.npy" for shard in shards(run)))
    return dict.fromkeys(shards(run), "corrupt")


def missing_manifest(run):
    (shards(run)[0] / "manifest.json").unlink()
    return {shards(run)[0]: "corrupt"}


def edited_raw_file(run):
    return {flip(run.folder / "papers.csv", 60): "stale"}


def changed_model(run):
    return {flip(run.folder / "weights.bin"): "stale"}


def edited_table(run):
    return {flip(run.path("tables/table2.md")): "corrupt"}


def edited_corpus(run):
    return {flip(run.path("corpora/papers/topics.parquet")): "corrupt"}


def deleted_scores(run):
    (path := run.path("scores/papers/letters/raw/estimates.json")).unlink()
    return {path: "missing"}


def stray_files(run):
    places = [run.path("tables"), run.folder / "results/store/embeddings", shards(run)[0]]
    for folder in places:
        (folder / "notes.txt").write_text("mine")
    return {folder / "notes.txt": "orphaned" for folder in places}


def damaged_verdict(run):
    (journal,) = run.folder.glob("results/store/verdicts/*/*.jsonl")
    return {flip(journal, 20).parent: "corrupt"}


def lost_journal_header(run):
    (header := next(run.folder.glob("results/store/verdicts/*/journal.json"))).unlink()
    return {header.parent: "corrupt"}


def damaged_record(run):
    (record,) = (p for p in run.path("provenance").iterdir() if "stages.fit.fit" in p.read_text())
    record.write_text(record.read_text().replace('"seed": 7', '"seed": 8'))
    return {record: "corrupt", run.path("transforms/letters/adapted.json"): "corrupt"}


@pytest.mark.parametrize(
    "plant",
    [
        *(flipped_byte, truncated_shard, deleted_shard, swapped_shards, swapped_vectors),
        *(missing_manifest, edited_raw_file, changed_model, edited_table, edited_corpus),
        *(deleted_scores, stray_files, damaged_verdict, lost_journal_header, damaged_record),
    ],
)
def test_each_fault_is_named_alone_and_repair_loses_nothing(small, plant):
    def held():
        paths = [p for p in small.folder.rglob("*") if p.is_file()]
        return {path.read_bytes() for path in paths}

    planted = {path.relative_to(small.folder).as_posix(): s for path, s in plant(small).items()}
    before = held()
    assert findings(audit_files(small, repairing=True)) == planted
    assert findings(audit_files(small)) == {}
    assert before <= held()


def test_a_clean_run_has_no_finding_and_no_orphan(small):
    result = command("audit", small.folder, "--json", "--recompute", 3)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["findings"], report["unused"]) == (0, [], [])
    for kind in ("embeddings", "transforms", "points", "generations", "verdicts"):
        stored = list((small.folder / "results/store" / kind).iterdir())
        total = report["totals"][f"store/{kind}"]
        assert total["ok"] == len(stored) > 0
        assert total["bytes"] == sum(f.stat().st_size for a in stored for f in a.iterdir())
    assert [note.split(" differ")[1][:15] for note in report["notes"]] == [" by up to 0.00%"] * 2


def test_a_changed_setting_is_named_and_what_it_leaves_behind_is_no_fault(small):
    config = small.folder / "config.yaml"
    config.write_text(config.read_text().replace("'{title}'", "'{abstract}'"))
    result = command("audit", small.path(""))
    assert result.exit_code == 1
    assert 'embedding.template was "{title}" and is now "{abstract}"' in result.stdout
    assert "results/run/embeddings/titles/papers/all-0.json" in result.stdout
    assert "embeddings/letters" not in result.stdout and "table5" not in result.stdout

    old, kept, calls = shards(small, "titles"), small.stored("embeddings"), embedded(small)
    assert "No findings." in small.snakemake("table2", "audit")
    assert len(embedded(small)) - len(calls) == 100
    assert kept.items() < small.stored("embeddings").items()
    assert len(small.stored("embeddings")) == len(kept) + 2
    assert {small.folder / item.path for item in audit_files(small).unused} == set(old)


def test_questions_that_a_judge_left_open_are_asked_again_and_are_no_finding(small):
    small.path("judging/endpoints.retry").write_text("again")
    assert "reason: it left questions open" in small.snakemake("-n", "table5")
    assert command("audit", small.path("")).exit_code == 0


def embedded(run):
    return logged(run.folder / "calls.log", "embed")


def test_no_table_builds_from_a_damaged_shard_and_repair_rebuilds_only_it(small, endpoint):
    tables, calls, asked = products(small), embedded(small), len(endpoint.requests)
    rows = read_json(shards(small)[0] / "manifest.json")["rows"]
    flipped_byte(small)
    damaged_verdict(small)
    for name in ("scores/papers/letters/raw", "summaries", "tables"):
        shutil.rmtree(small.path(name))
    assert "audit --repair" in small.snakemake("table2", check=False)
    assert not small.path("tables/table2.csv").exists()

    untouched = small.path("scores/papers/titles/raw/estimates.json").stat().st_mtime_ns
    audit_files(small, repairing=True)
    small.snakemake(*TARGETS)
    assert products(small) == tables
    assert (len(embedded(small)) - len(calls), len(endpoint.requests) - asked) == (rows, 1)
    assert small.path("scores/papers/titles/raw/estimates.json").stat().st_mtime_ns == untouched
    assert findings(audit_files(small)) == {}


def test_a_finding_names_the_tables_that_rest_on_it(small):
    flipped_byte(small)
    damaged_verdict(small)
    assert [item.affects for item in audit_files(small).findings] == [["table2"], ["table5"]]


def test_results_stay_when_their_raw_file_is_gone(small):
    (small.folder / "papers.csv").unlink()
    report = audit_files(small, repairing=True)
    assert (findings(report), report.set_aside) == ({"papers.csv": "missing"}, [])


def forge(run, change, **notes):
    """Alter a shard as a faulty job would have: with every checksum above it in agreement."""
    shard, receipt = shards(run)[0], run.path("embeddings/letters/papers/all-0.json")
    vectors, ids = change(np.load(shard / "vectors.npy"), read_json(shard / "ids.json"))
    np.save(shard / "vectors.npy", vectors)
    write_json(shard / "ids.json", ids)
    manifest, old_receipt = read_json(shard / "manifest.json"), sha256_of(receipt)
    old, sums = digest_of(manifest["files"]), {n: sha256_of(shard / n) for n in manifest["files"]}
    write_json(shard / "manifest.json", manifest | notes | {"files": sums})
    receipt.write_text(receipt.read_text().replace(old, digest_of(sums)))
    for path in run.path("provenance").iterdir():
        record = json.loads(path.read_text().replace(old_receipt, sha256_of(receipt)))
        del record["sha256"]
        write_json(path, record | {"sha256": digest_of(record)})
    return shard.relative_to(run.folder)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda v, ids: (np.concatenate([v[:-1], v[-1:] - np.inf]), ids), "not finite"),
        (lambda v, ids: (v[1:], ids), "vectors and"),
        (lambda v, ids: (v, [ids[1], *ids[1:]]), "repeated id"),
        (lambda v, ids: (v, ["other", *ids[1:]]), "not those of its papers"),
        (lambda v, ids: (v[::-1], ids), "recomputed vectors"),
    ],
)
def test_a_shard_that_was_written_wrongly_is_found(small, change, words):
    shard = forge(small, change)
    (finding,) = audit_files(small, recompute=20).findings
    assert finding.path == shard and words in finding.detail


def test_shards_of_one_cache_must_share_their_precision(small):
    forge(small, lambda *same: same, dtype="float16")
    (finding,) = audit_files(small).findings
    assert finding.state == "stale" and "float16" in finding.detail


def test_counts_of_letters_do_not_pass_for_means_of_unit_rows(small, monkeypatch):
    monkeypatch.setattr(CustomSpace, "has_unit_rows", True)
    assert {item.detail for item in audit_files(small).findings} == {
        "its vectors are no means of unit rows"
    }


def test_what_another_run_uses_is_no_orphan(small):
    shutil.copytree(small.path("provenance"), small.folder / "results/other/provenance")
    for record in small.path("provenance").iterdir():
        if read_json(record)["step"] == "stages.fit.fit":
            record.unlink()
    assert audit_files(small).unused == []
    shutil.rmtree(small.folder / "results/other")
    assert [item.group for item in audit_files(small).unused] == ["store/transforms"]


def test_a_hub_model_at_another_revision_is_stale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / "models--lab--moved"
    (repository / "snapshots" / ("b" * 40)).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("b" * 40)
    write_json(record := tmp_path / "m.json", {"hub": {"lab/moved": "a" * 40, "lab/gone": "c"}})
    job = Job(record, {"files": {"record": ["m.json"]}}, {"m.json": sha256_of(record)})
    assert [item.state for item in files.check_hub_models([job])] == ["stale", "ok"]


@pytest.mark.parametrize("holder", ["controller", "jobs"])
def test_a_repair_moves_nothing_while_the_run_is_at_work(tmp_path, monkeypatch, holder):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results/run/provenance").mkdir(parents=True)
    write_json(unrecorded := tmp_path / "results/run/scores/new.json", {})
    with run_lock.at_rest("run"):
        pass
    with leases.shared(run_lock.state_folder("run"), holder):
        with pytest.raises(InputError, match="is at work"):
            command("audit", "--repair")
        assert unrecorded.exists()
    assert "Set aside 1 paths" in command("audit", "--repair").stdout


def test_a_table_traces_back_to_all_that_it_rests_on(small):
    trace = json.loads(command("audit", small.path(""), "--trace", "table2", "--json").stdout)
    raw = ["letters.py", "papers.csv", "weights.bin"]
    assert trace["raw_files"] == {name: sha256_of(small.folder / name) for name in raw}
    assert ["stages.fit.fit", "transform.seed", 7] in trace["seeds"]
    assert "letters: weights.bin" in trace["models"]
    assert trace["jobs"][0]["step"] == "stages.render.table"
    stored = {small.folder / path for job in trace["jobs"] for path in job["stored"]}
    store = small.folder / "results/store"
    assert stored == {*store.glob("embeddings/*"), *store.glob("transforms/*")}
    assert "mock: mock" in command("audit", small.path(""), "--trace", "table5.csv").stdout
    with pytest.raises(InputError, match="Did you mean table2"):
        command("audit", small.path(""), "--trace", "tabel2")


def test_a_cell_can_be_computed_again_from_the_file_that_its_trace_names(small):
    asked = ["audit", small.path(""), "--trace", "table2", "--row", "topic", "--column"]
    trace = json.loads(command(*asked, "Titles", "--json").stdout)
    (scores,) = trace["scores"]
    topic, predicted = pd.read_parquet(small.folder / scores["file"])[
        ["topic", "predicted"]
    ].T.values
    assert {"topic", "predicted"} <= set(scores["columns"])
    assert f1_score(topic, predicted, average="macro") == pytest.approx(trace["cell"]["value"])
    assert trace["cell"]["value"] == pytest.approx(
        small.values("table2").at["Topic: papers", "titles"]
    )
    assert trace["entries"] == ["corpora.papers", "spaces.titles"]
    assert trace["releases"][0].split()[:2] == command("--version").stdout.split()[:2]
    assert "  transform.seed: 7" in command(*asked, "letters + g").stdout
    with pytest.raises(InputError, match=r"No column matches 'word'\. Choose from: 'letters', "):
        command(*asked, "word")
    with pytest.raises(InputError, match="all of --trace TABLE, --row and --column"):
        command(*asked[:-1])


def test_a_cell_of_table_4_is_traced_to_its_own_rows(small):
    small.snakemake("table4")
    asked = ["audit", small.path(""), "--json", "--trace", "table4", "--row", "letters", "--column"]
    trace = json.loads(command(*asked, "overlap").stdout)
    (scores,) = trace["scores"]
    table = pd.read_parquet(small.folder / scores["file"])
    own = table[(table[list(scores["rows"])] == pd.Series(scores["rows"])).all(axis=1)]
    assert own["node"].is_unique and own["overlap"].mean() == pytest.approx(trace["cell"]["value"])
    (scores,) = json.loads(command(*asked, "win").stdout)["scores"]
    assert scores["file"].endswith("round_robin.parquet") and not trace["of_whole_table"]


def test_every_seed_is_traced_by_its_key_in_the_config(tiny):
    with opening.opened(tiny.path("")) as run:
        seeds, config = tracing.trace(run, "report")["seeds"], read_kept(run)["config"]
    settings = dict(leaves(load_settings(config).model_dump()))
    assert len({key for _, key, _ in seeds}) >= 7
    assert all(settings[key] in (value, None) for _, key, value in seeds), seeds


def test_a_folder_without_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="no run"):
        command("audit", tmp_path)


def test_the_papers_graph_audits_clean(tiny):
    report = audit_files(tiny)
    assert (report.findings, report.unused) == ([], [])


def listing(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "names", [("backup 2026", "run"), ("results", "theirs"), ("results", "run")]
)
def test_a_copy_is_audited_under_any_name_and_nothing_is_written(small, monkeypatch, names):
    shutil.rmtree(small.folder / ".snakemake")
    damaged = flip(shards(small)[0] / "vectors.npy").parent.relative_to(small.folder)
    results = (small.folder / "results").rename(small.folder / names[0])
    copy = (results / "run").rename(results / names[1])
    monkeypatch.chdir(small.folder.parent)
    before = listing(small.folder)
    report = json.loads(command("audit", copy, "--json").stdout)
    assert [(item["path"], item["state"]) for item in report["findings"]] == [
        (damaged.as_posix(), "corrupt")
    ]
    assert report["notes"] == [f"Paths are those of its records: results/run is {copy}."]
    with pytest.raises(InputError, match="is a copy"):
        command("audit", copy, "--repair")
    assert listing(small.folder) == before
