import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doc2lora_lab.errors import InputError
from doc2lora_lab.store.artefacts import Store
from doc2lora_lab.store.files import write_json
from doc2lora_lab.store.journals import HEADER, Journal

VALUES = {"a": {"verdict": "A"}, "b": {"reply": "é\n\u2028"}, "c": [1.5]}


def journal(root, judge="one"):
    return Journal(Store(Path(root)), "verdicts", {"judge": judge})


def filled(root):
    writer = journal(root)
    for key, value in VALUES.items():
        writer.append(key, value)
    return next(writer.folder.glob("*.jsonl"))


@given(st.integers(0, 400))
def test_a_write_cut_anywhere_loses_only_its_own_line(cut):
    with tempfile.TemporaryDirectory() as root:
        file = filled(root)
        file.write_bytes(kept := file.read_bytes()[:cut])
        journal(root).append("d", 4)
        whole = dict(list(VALUES.items())[: kept.count(b"\n")])
        assert journal(root).read() == (whole | {"d": 4}, [])


@given(st.integers(0, 400), st.integers(0, 7))
def test_a_flipped_bit_never_changes_a_value(position, bit):
    with tempfile.TemporaryDirectory() as root:
        file, before = filled(root), journal(root).receipt_entry(VALUES)
        data = bytearray(file.read_bytes())
        data[position % len(data)] ^= 1 << bit
        file.write_bytes(data)
        values = journal(root).read().values
        assert all(VALUES[key] == value for key, value in values.items())
        assert (journal(root).receipt_entry(VALUES) == before) == (values == VALUES)


def test_of_two_writers_the_older_holds(tmp_path):
    first, second = journal(tmp_path), journal(tmp_path)
    first.append("a", 1)
    second.append("a", 2)
    second.append("b", 3)
    assert Journal.at(Store(tmp_path), "verdicts", first.key).read().values == {"a": 1, "b": 3}


def test_another_journals_lines_count_as_damaged(tmp_path):
    other = journal(tmp_path, "two")
    shutil.copytree(filled(tmp_path).parent, other.folder)
    assert other.read().values == {}
    assert len(other.read().damaged) == 3


def test_a_newer_format_is_refused(tmp_path):
    write_json(filled(tmp_path).parent / HEADER, {"format": 2})
    with pytest.raises(InputError, match="newer"):
        journal(tmp_path).read()
