"""The wheel holds all that a run reads."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def files_under(*names):
    found = [path for name in names for path in [ROOT / name, *(ROOT / name).rglob("*")]]
    return [p.relative_to(ROOT) for p in found if p.is_file() and "__pycache__" not in p.parts]


def test_the_wheel_carries_the_workflow_and_plans_a_run_outside_the_checkout(tmp_path):
    builder = WheelBuilder(str(ROOT))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    site, folder = tmp_path / "site packages", tmp_path / "my run"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)

    package = [path.relative_to("workflow") for path in files_under("workflow/doc2lora_lab")]
    workflow = files_under("Snakefile", "workflow/rules", "workflow/profiles", "config", "envs")
    expected = [*package, *("doc2lora_lab/_workflow" / path for path in workflow)]
    assert [path for path in expected if not (site / path).is_file()] == []
    (citation,) = site.glob("*.dist-info/licenses/CITATION.cff")
    assert yaml.safe_load(citation.read_bytes())["version"] == builder.metadata.version

    folder.mkdir()
    planned = subprocess.run(
        [sys.executable, "-m", "doc2lora_lab.cli", "run", "--", "--dry-run", "--printshellcmds"],
        cwd=folder,
        env={"PYTHONPATH": str(site), "HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert planned.returncode == 0, planned.stderr
    assert str(site / "doc2lora_lab/models/d2l/weights") in planned.stdout
    assert "results/demo/tables/table2.csv" in planned.stdout


@pytest.mark.parametrize("system", ["win_amd64", "macosx_14_0_x86_64", "manylinux_2_17_x86_64"])
def test_a_system_that_cannot_work_is_refused(system, tmp_path, monkeypatch):
    monkeypatch.setattr("packaging.tags.platform_tags", lambda: iter([system]))
    with pytest.raises(SystemExit, match="needs Linux with glibc"):
        list(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
