"""What each release stored still serves: `make.py` made the archives with those releases."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.mock_endpoint import mock_endpoint
from support.runs import Run, write_config
from typer.testing import CliRunner

from doc2lora_lab.audit.garbage import delete, find_unused
from doc2lora_lab.cli import app
from doc2lora_lab.errors import InputError
from doc2lora_lab.models.d2l.model import Doc2Lora
from doc2lora_lab.settings.config_files import read_configs
from doc2lora_lab.settings.protocols import merge

TABLES = ["table2", "table4", "table5", "pooling", "mixing_slopes", "actpatch_sweep", "table11"]
AS_THEN = {
    "transform": {"held_out": 0},
    "bootstrap": {"errors": "published"},
    "labeling": {"control": {"test_judges": False}},
}
"""The changelog's settings for the numbers of those releases."""
KEYS = {
    "embeddings": 20,
    "transforms": 2,
    "points": 3,
    "generations": 80,
    "assessments": 5,
    "pooling": 1,
    "latents": 6,
    "verdicts": 3,
}


@pytest.fixture(params=["ccec865", "adc619e"])
def released(request, tmp_path, monkeypatch, python):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(folder := tmp_path / "another place", filter="data")
    monkeypatch.chdir(folder)
    write_config(Path("config.yaml"), merge(read_configs([Path("config.yaml")]), AS_THEN))
    return Run(folder, [Path("config.yaml")], "run", python)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def stored():
    """Every file of every artefact and journal, with its bytes."""
    folders = [folder for kind in KEYS for folder in Path("results/store", kind).iterdir()]
    assert len(folders) == sum(KEYS.values())
    return {file: file.read_bytes() for folder in folders for file in folder.glob("[!.]*")}


def assert_same_tables(run, expected):
    for name in TABLES:
        # Tables have gained columns and errors since, and another processor may round otherwise.
        now, then = run.cells(name), expected[name].drop(columns="note", errors="ignore")
        kept = now.loc[now["column"].isin(then["column"]), then.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(
            kept.where(then.notna()), then, atol=1e-5, obj=name, check_dtype=False
        )


@pytest.mark.slow
def test_its_run_is_rebuilt_from_its_store(released):
    before, tables = stored(), {name: released.cells(name) for name in TABLES}
    for name in TABLES:
        released.path(f"tables/{name}.csv").unlink()
    with mock_endpoint() as endpoint:
        there = {"url": endpoint.url}
        moved = {"judges": {"hosted": there}, "methods": {"keyllm": {"chat": there}}}
        released.snakemake(*TABLES, overrides=moved)
    assert not endpoint.requests
    assert stored() == before
    assert_same_tables(released, tables)
    # Its random models never end a decode, which the store did not note.
    assert released.cells("table11")["note"].str.endswith("Cut at the token limit.").all()
    lengths = [np.linalg.norm(np.load(file)) for file in before if file.name == "point.npy"]
    norms = released.values("table5")["Mean norm"]
    assert min(lengths) - 1e-5 < norms.min() and norms.max() < max(lengths) + 1e-5
    assert norms["Incoherent control, norm-matched"] == pytest.approx(norms["Real node"])
    audit = command("audit")
    assert audit.exit_code == 0, audit.stdout


def test_its_records_are_read_and_only_newer_code_is_held_against_them(released):
    report = json.loads(command("audit", "--json").stdout)
    assert {finding["state"] for finding in report["findings"]} <= {"stale"}
    trace = json.loads(command("audit", "--trace", "table2", "--json").stdout)
    assert {"papers.csv", "models/d2l/pytorch_model.bin"} <= trace["raw_files"].keys()


def test_its_bundle_gives_its_tables(released, tmp_path):
    assert command("bundle", "unpack", "run.bundle.zip", "--workdir", tmp_path).exit_code == 0
    laptop = Run(tmp_path, [Path("results/run/bundle.yaml")], "run", released.python)
    laptop.snakemake(*TABLES)
    assert_same_tables(laptop, {name: released.cells(name) for name in TABLES})
    assert not (tmp_path / "results/store").exists()


def test_the_commands_on_own_papers_find_their_vectors_and_points(released):
    before, given = stored(), ["own.csv", "--config", "config.yaml"]
    assert command("label", *given, "--by", "journal", "--out", "again.csv").exit_code == 0
    assert command("embed", *given, "--space", "encoder", "--out", "again.parquet").exit_code == 0
    assert stored() == before
    assert Path("again.csv").read_text() == Path("labels.csv").read_text()
    now, then = (np.stack(pd.read_parquet(f"{name}.parquet").vector) for name in ("again", "own"))
    np.testing.assert_allclose(now, then, atol=1e-6)


def test_the_whole_points_that_label_used_to_keep_can_be_freed(released):
    found = [item for item in find_unused() if item.path.parent.name == "latents"]
    assert len(found) == KEYS["latents"]
    for item in found:
        delete(item)
    assert not released.stored("latents")


def test_its_transform_serves_without_another_run(released):
    given = ["papers.csv", "--config", "config.yaml", "--adapted", "--out", "adapted.parquet"]
    assert command("embed", *given).exit_code == 0
    assert len(pd.read_parquet("adapted.parquet")) == 64
    assert len(released.stored("transforms")) == KEYS["transforms"]


def test_its_transform_is_refused_once_the_model_gives_other_vectors(released, monkeypatch):
    monkeypatch.setattr(Doc2Lora, "pool", lambda self, z: z[:, :, 0])
    given = ["papers.csv", "--config", "config.yaml", "--adapted", "--out", "adapted.parquet"]
    for _ in range(2):
        with pytest.raises(InputError, match="the code that made it has changed"):
            command("embed", *given)
