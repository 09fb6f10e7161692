import json
import os
from pathlib import Path

import pytest

from doc2lora_lab.errors import InputError
from doc2lora_lab.runner import checksums
from doc2lora_lab.runner.provenance import Recorder, read_record, record_path
from doc2lora_lab.store.files import sha256_of, write_json


@pytest.fixture
def reads(tmp_path, monkeypatch):
    """The files that have been hashed. No file counts as too young to be cached."""
    monkeypatch.chdir(tmp_path)
    Path("results").mkdir()
    Path("raw").mkdir()
    Path("raw/large").write_bytes(bytes(2**21))
    os.utime("raw/large", (0, 0))
    read = []
    monkeypatch.setattr(checksums, "sha256_of", lambda path: read.append(path) or sha256_of(path))
    monkeypatch.setattr(checksums, "_TICK_NS", 0)
    return read


@pytest.mark.parametrize("path", [Path("raw"), Path("raw/large")])
def test_a_large_input_is_read_once_until_it_changes_under_its_old_size_and_date(reads, path):
    first = checksums.cached_checksum(path)
    assert checksums.cached_checksum(path) == first and len(reads) == 1
    changed = Path("raw/large").stat().st_ctime_ns
    while Path("raw/large").stat().st_ctime_ns == changed:
        Path("raw/large").write_bytes(b"1" * 2**21)
        os.utime("raw/large", (0, 0))
    assert first != checksums.cached_checksum(path) == checksums.checksum(path)


def test_a_file_that_could_change_within_the_clocks_tick_is_not_cached(reads, monkeypatch):
    monkeypatch.setattr(checksums, "_TICK_NS", 10**12)
    for _ in range(2):
        checksums.cached_checksum(Path("raw"))
    assert len(reads) == 2


def test_a_damaged_entry_is_a_miss(reads):
    right = checksums.cached_checksum(Path("raw"))
    (entry,) = checksums.CACHE.iterdir()
    entry.write_text(json.dumps(json.loads(entry.read_text()) | {"checksum": "0" * 64}))
    assert checksums.cached_checksum(Path("raw")) == right


def test_a_job_whose_input_was_saved_meanwhile_fails_and_leaves_no_record(reads):
    write_json(stamp := Path("results/run/stamps/a.json"), {"step": "a"})
    files = {"papers": "raw/large", "table": "results/run/table.csv"}
    recorder = Recorder(
        stamp, {"files": files, "outputs": ["table"], "unnamed": [], "wildcards": {}}
    )
    Path(files["table"]).touch()
    Path(files["papers"]).write_text("saved")
    with pytest.raises(InputError, match="raw/large changed while it was read"):
        recorder.finish()
    assert read_record(record_path(Path("results/run"), [Path(files["table"])])) is None


def test_a_file_beside_the_working_directory_has_one_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    beside = Path("../model.py")
    assert checksums.portable(beside) == checksums.portable(beside.absolute()) == "../model.py"
