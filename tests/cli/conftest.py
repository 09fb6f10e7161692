import json
import shutil
import sys
from typing import NamedTuple

import pandas as pd
import pytest
from support import counting_space
from support.runs import write_config

from doc2lora_lab import cli
from doc2lora_lab.explore import papers

PAPERS = [
    ("007", "aaaa", 2001, "North", "Ann Lee; Bo Wu", ["x", "y"]),
    ("008", "aaab", 2001, "north", "Ann Lee", ["x"]),
    ("009", "aaaaab", None, "North", "", []),
    ("010", "cccc", 2002, "South", "Bo Wu", ["y"]),
    ("011", "cccd", 2001, "", "Ann Lee", ["x"]),
]


class Done(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def lab(tmp_path, tmp_path_factory, monkeypatch, capsys):
    """Runs a command as its entry point does, in an empty folder."""
    (tmp_path / "my papers").mkdir()
    monkeypatch.chdir(tmp_path / "my papers")
    monkeypatch.setattr(cli.gc, "freeze", lambda: None)
    # Most tests have the same table, which is then read once.
    monkeypatch.setattr(papers, "READINGS", tmp_path_factory.getbasetemp() / "readings")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["doc2lora-lab", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.main()
        (out, err), status = capsys.readouterr(), stop.value.code
        return (
            Done(1, out, f"{err}{status}\n") if isinstance(status, str) else Done(status, out, err)
        )

    return run


@pytest.fixture
def letters(lab, tmp_path):
    """The same with five papers at hand, and a space whose decodes print their points."""
    folder = tmp_path / "my papers"
    columns = ["id", "title", "year", "Region", "authors", "themes"]
    pd.DataFrame(PAPERS, columns=columns).to_parquet(folder / "papers.parquet")
    shutil.copy(counting_space.__file__, folder / "letters.py")
    (folder / "mute.py").write_text("class Mute:\n  def embed(self, texts): raise SystemError")
    spaces = {
        "letters": {"kind": "custom", "class": "letters.py:Letters", "options": {"log": "calls"}},
        "mute": {"kind": "custom", "class": "mute.py:Mute"},
        "encoder": {"kind": "sentence_transformer", "model": "./absent"},
        "file": {"kind": "vectors", "files": {"papers": "papers.parquet"}},
    }
    write_config(folder / "letters.yaml", {"spaces": spaces})
    return lambda *arguments: lab(*arguments, "--config", "letters.yaml")
