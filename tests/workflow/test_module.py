"""The workflow as a `module` of another Snakefile, and what else Snakemake's users ask of it."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support.small_run import command

from doc2lora_lab import SNAKEFILE

pytestmark = pytest.mark.slow

MODULE = """
import doc2lora_lab

configfile: "mine.yaml"

rule all:
    input: "copy.csv"

module lab:
    snakefile: doc2lora_lab.SNAKEFILE
    config: config["lab"]
    {directive}

use rule * from lab {names}
{more}

rule copy:
    input: {table}
    output: "copy.csv"
    shell: "cp {{input:q}} {{output}}"

onsuccess:
    Path("succeeded").touch()
"""
TABLE = "results/run/tables/table2.csv"
LATE = """
checkpoint choose:
    output: touch("chosen")

use rule render_table from lab as lab_render_table with:
    localrule: True
"""


def snakemake(run, folder, *arguments, check=True):
    start = run.command()[:4]
    done = subprocess.run(
        [*start, *arguments, "--cores", "2", "--scheduler", "greedy"],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == check, done.stdout[-6000:]
    return done.stdout


def import_into(folder, run, table, directive="", names="as lab_*", more=""):
    config = (run.folder / run.configs[0]).read_text()
    (folder / "mine.yaml").write_text(f"own: 1\nlab:\n  {config.replace(chr(10), chr(10) + '  ')}")
    text = MODULE.format(directive=directive, names=names, table=table, more=more)
    (folder / "Snakefile").write_text(text)


def drop_papers(papers):
    """And keep the file's date, which is all that Snakemake would look at."""
    before = shutil.copy2(papers, papers.with_suffix(".old"))
    papers.write_text("".join(papers.read_text().splitlines(keepends=True)[:-20]))
    shutil.copystat(before, papers)


def test_without_prefixes_it_takes_up_a_run_and_keeps_the_users_files_current(small):
    folder = small.folder
    import_into(folder, small, repr(TABLE), names="exclude all")
    assert "rule embed" not in snakemake(small, folder)
    first = (folder / "copy.csv").read_text()
    assert first == (folder / TABLE).read_text() and (folder / "succeeded").exists()

    drop_papers(folder / "papers.csv")
    snakemake(small, folder)
    assert first != (folder / "copy.csv").read_text() == (folder / TABLE).read_text()
    assert "Nothing to be done" in small.snakemake(TABLE)


def test_a_prefix_is_its_working_directory(small, tmp_path):
    expected, home = (small.folder / TABLE).read_text(), tmp_path / "my lab"
    home.mkdir()
    shutil.copy(small.folder / "weights.bin", home)
    config = small.folder / small.configs[0]
    for name in ("letters.py", "papers.csv"):
        shutil.copy(small.folder / name, tmp_path)
        config.write_text(config.read_text().replace(name, f"../{name}"))
    # The table is asked for only after a checkpoint, and one rule is imported a second time.
    late = f"lambda wildcards: checkpoints.choose.get() and 'my lab/{TABLE}'"
    import_into(tmp_path, small, late, "prefix: 'my lab'", more=LATE)

    snakemake(small, tmp_path)
    assert (tmp_path / "copy.csv").read_text() == expected
    assert not (tmp_path / "results").exists()
    assert "Nothing to be done" in snakemake(small, tmp_path)
    audited = command("audit", home / "results/run")
    assert audited.exit_code == 0, audited.output
    assert "finished" in command("status", "--workdir", home).output

    drop_papers(tmp_path / "papers.csv")
    (tmp_path / "chosen").unlink()
    snakemake(small, tmp_path, "--forcerun", "choose")
    assert expected != (tmp_path / "copy.csv").read_text() == (home / TABLE).read_text()
    snakemake(small, tmp_path, "lab_audit")


def test_replace_prefix_is_refused(small):
    import_into(small.folder, small, repr(TABLE), "replace_prefix: {'results/': 'out/'}")
    assert "Use `prefix:`" in snakemake(small, small.folder, check=False)


@pytest.mark.parametrize("base", ["step", "model_step"])
def test_a_new_step_gets_a_gpu_from_its_rule_and_is_refused_without(small, base):
    own = f"""
include: {SNAKEFILE!r}

use rule {base} as new with:
    input: stamp=stamps.once("stages.render.table", device="auto")
    output: "new.txt"
"""
    (small.folder / "Snakefile").write_text(own)
    (sbatch := small.folder / "sbatch").touch(0o755)
    command = [sys.executable, "-m", "snakemake", "new", "-n", "--executor", "slurm", "--jobs", "1"]
    done = subprocess.run(
        [*command, "--configfile", *small.configs],
        cwd=small.folder,
        env=os.environ | {"PATH": f"{sbatch.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    expected = "make its rule from `model_step`" if base == "step" else " gpu=1"
    assert expected in done.stdout + done.stderr


def test_the_linter_misses_only_an_environment_for_each_rule(tmp_path):
    lint = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, "--lint"]
    found = subprocess.run(lint, cwd=tmp_path, capture_output=True, text=True).stderr
    titles = set(re.findall(r"(?m)^    \* (.*):", found))
    assert titles == {"Specify a conda environment or container for each rule."}
