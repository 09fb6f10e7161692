import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from doc2lora_lab.explore import papers


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("label absent.csv --clusters 2", "There is no file absent.csv"),
        ("search . word", "is not a file"),
        ("search letters.py word", "no title column"),
        ("label papers.parquet", "either --by"),
        ("label papers.parquet --by year --clusters 2", "either --by"),
        ("label papers.parquet --by regoin", "no column 'regoin'. It has: id, title, year, Region"),
        ("label blank.csv --by area", "is empty"),
        ("label papers.parquet --clusters 6", "which is 5"),
        ("label papers.parquet --clusters 0", "must be from 1"),
        ("label papers.parquet --clusters 2 --scale nan", "above 0"),
        ("label papers.parquet --clusters 2 --scale 0.5 --scale 2", "Give --scale once"),
        ("label papers.parquet --clusters 2 --prompt ''", "--prompt is empty"),
        ("label papers.parquet --clusters 2 --map map.bmp", "must end in .png"),
        ("label papers.parquet --clusters 2 --out a.csv --members ./a.csv", "would be overwritten"),
        ("label papers.parquet --clusters 2 --space encoder --scale 2", "cannot be decoded"),
        ("label papers.parquet --clusters 2 --space mute --method decode", "cannot be decoded"),
        ("label papers.parquet --clusters 2 --method phrases --scale 2", "steer a decode"),
        ("search papers.parquet a --words 2", "from 0 to 1"),
        ("search papers.parquet ' '", "The query is empty"),
        ("search papers.parquet caf\udce9", "not UTF-8"),
        ("search papers.parquet a --top 0", "at least 1"),
        ("search papers.parquet a --adapted", "No g_θ has been trained"),
        ("search papers.parquet a --space file", "cannot embed a query"),
        ("search papers.parquet a --space other", "Choose one of: letters, mute"),
        ("search papers.parquet a --space mute --checkpoint qwen3", "not both"),
        ("search papers.parquet a --checkpoint qwen", "There is no checkpoint 'qwen'"),
        ("search blank.csv a --out papers.parquet", "would be overwritten"),  # The config reads it.
        ("mix blank.csv two --out ./blank.csv", "would be overwritten"),
        ("label papers.parquet --clusters 2 --space some/encoder --prompt x", "cannot be decoded"),
        ("search papers.parquet a --out blank.csv/hits.csv", "cannot be written"),
        ("embed papers.parquet --out papers.parquet", "would be overwritten"),
        ("mix one 'my paper.txt'", "There is no file my paper.txt"),
        ("mix '' two", "A is empty"),
        ("mix papers.parquet two", "not UTF-8 text"),
        ("mix one two --weight 50", "from 0 to 1"),
        ("export-adapter text .", "not an exported adapter"),
        ("export-adapter text adapter", "not of the kind d2l"),
    ],
)
def test_a_mistake_gets_one_line_before_anything_is_embedded(letters, command, message):
    Path("blank.csv").write_text("title,area\nFirst,\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = letters(*shlex.split(command))
    assert (done.status, done.out) == (1, "")
    (line,) = done.err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in Path().glob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("lable", 2, "No such command 'lable'"),
        ("embed blank.csv", 2, "Missing option '--out'. (see `doc2lora-lab embed --help`)"),
        ("label blank.csv --clusters many", 2, "Invalid value for '--clusters'"),
        ("search blank.csv blank.csv", 1, "and then a query"),
        ("search blank.csv two words", 1, "no file two. Put a query's words in quotes"),
        ("search blank.csv a --config typo.yaml", 1, "not valid: unknown key 'spacs'"),
        ("init typo.yaml", 1, "give --column FIELD=NAME"),
        ("inspect blank.csv --encoding utf-16", 1, "give its --encoding"),
        ("inspect blank.csv", 1, "Give --day-first or --month-first"),
    ],
)
def test_a_mistyped_command_or_setting_gets_one_line(lab, command, status, message):
    Path("blank.csv").write_text("title,date\nFirst,01/02/2024\n")
    Path("typo.yaml").write_text("spacs: {}")
    done = lab(*command.split())
    (line,) = done.err.splitlines()
    assert (done.status, done.out) == (status, "")
    assert message in line


def test_more_clusters_than_distinct_vectors(letters):
    assert "form only 3 of the 5" in letters("label", "papers.parquet", "--clusters", 5).err


def test_ctrl_c_is_one_line_even_when_a_library_wraps_it(letters, monkeypatch):
    def interrupted(*_, **__):
        raise RuntimeError("Query interrupted") from KeyboardInterrupt()

    monkeypatch.setattr(papers, "Corpus", interrupted)
    done = letters("search", "papers.parquet", "a")
    assert (done.status, done.err) == (130, "Interrupted. What has been embedded is kept.\n")


def test_a_closed_pipe_is_one_line():
    code = "from doc2lora_lab import cli; cli.app = lambda **_: cli.results.show('x'); cli.main()"
    closed, pipe = os.pipe()
    os.close(closed)
    done = subprocess.run([sys.executable, "-c", code], stdout=pipe, stderr=subprocess.PIPE)
    os.close(pipe)
    assert done.returncode == 1
    assert done.stderr == b"Error: The output was closed before all results were written.\n"


def test_help_imports_nothing_slow():
    code = """
import sys
from doc2lora_lab.cli import app
for command in [], ["label"], ["search"], ["embed"], ["mix"], ["export-adapter"]:
    assert app([*command, "--help"], standalone_mode=False) == 0
slow = {"torch", "pandas", "pyarrow", "duckdb", "snakemake", "sklearn", "matplotlib"}
assert not slow & sys.modules.keys(), slow & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
