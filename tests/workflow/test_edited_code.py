"""An edit of a model's code, from the audit that names it to the tables that follow it."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.counting_space import logged
from support.small_run import TARGETS, products, shards

from doc2lora_lab.audit import auditing, code, opening
from doc2lora_lab.resources import PACKAGE, workflow_root


def test_the_audit_sees_other_code_even_without_the_config(small, monkeypatch):
    (small.folder / "config.yaml").unlink()
    with opening.opened(small.path("")) as run:
        assert auditing.audit(run).findings == []
        monkeypatch.setattr(code, "code_digest", lambda *_: "edited")
        findings = auditing.audit(run).findings
    assert {item.detail for item in findings} == {"the code that made it has changed"}
    stored = {"embeddings", "transforms", "answers", "judging", "verdicts"}
    assert {item.path.parts[2] for item in findings} == stored


@pytest.mark.slow
def test_tables_follow_an_edit_of_the_package(small, tmp_path, monkeypatch):
    package = shutil.copytree(PACKAGE, tmp_path / "site/doc2lora_lab")
    for name in ("Snakefile", "workflow", "config"):
        (tmp_path / name).symlink_to(workflow_root() / name)
    run, file = replace(small, python=sys.executable), package / "models/custom.py"
    monkeypatch.setenv("PYTHONPATH", str(package.parent))

    def audit_passes():
        command = [sys.executable, "-m", "doc2lora_lab.cli", "audit", run.path("")]
        return "No findings." in subprocess.run(command, capture_output=True, text=True).stdout

    def after(old, new):
        """Whether the audit passes before the run, and how many texts the run embeds."""
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        passed = audit_passes()
        before = len(logged(run.folder / "calls.log", "embed"))
        run.snakemake(*TARGETS)
        return passed, len(logged(run.folder / "calls.log", "embed")) - before

    tables, vectors = products(run), (shards(run)[0] / "vectors.npy").read_bytes()
    file.write_text(f"# A comment.\n{file.read_text()}")
    assert audit_passes()
    passed, embedded = after("z.mean(dim=2)", "z.mean(2)")
    assert not passed and 0 < embedded < 100 and products(run) == tables

    passed, embedded = after("z.mean(2)", "0 * z.mean(2) + 1")
    assert not passed and embedded >= 200
    assert (shards(run)[0] / "vectors.npy").read_bytes() != vectors
    assert products(run)[Path("tables/table2.csv")] != tables[Path("tables/table2.csv")]
    assert vectors in {f.read_bytes() for f in run.folder.glob("results/set-aside/**/vectors.npy")}
    assert audit_passes()
