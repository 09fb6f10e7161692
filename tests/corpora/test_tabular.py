import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers import table_formats
from doc2lora_lab.corpora.readers.tabular import Table
from doc2lora_lab.errors import InputError

SPELLINGS = {"id": ["paper id", "id"], "title": ["title"]}
ROWS = [["007", "Über, alles"], ["8", 'Say "hi"']]


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    funnel = Funnel()
    records = Table(path, SPELLINGS, ["title"], **options).records(funnel, "rows")
    rows = [[record.text("id"), record.text("title")] for record in records]
    return rows, [(r["location"], r["reason"].split(" (")[0]) for r in funnel.rejected()]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        'id,title\n007,"Über, alles"\n8,"Say ""hi"""\n',
        '\ufeffsep=;\r\nPaper_ID ;TITLE;\r\n007;U\u0308ber, alles;\r\n;;\r\n8;Say "hi";',
        'My title\r\r# Exported today\rtitle\tid\rÜber, alles\t007\r  \rSay "hi"\t8\r',
        '"id", "title", "other"\n"007", "Über,\nalles" \n"8", "Say ""hi""", "x"\n'.replace(
            '" \n', '"\n'
        ),
        'id|title\n007|Über,\u00a0alles\0\n8|Say "hi"\n',
    ],
)
def test_spellings_of_one_table_read_alike(tmp_path, text):
    assert read(tmp_path / "t.CSV", text) == (ROWS, [])


def test_formats_read_alike(tmp_path):
    lines = '{"ID": "007", "Title": "Über, alles"}\n\n{"Title": "Say \\"hi\\"", "ID": 8}'
    assert read(tmp_path / "t.jsonl.gz", gzip.compress(lines.encode())) == (ROWS, [])
    assert read(tmp_path / "t.jsonl", f"{lines},".encode()) == (ROWS, [])
    columns = {"other": [1, 2], "id": ["007", "8"], "title": [row[1] for row in ROWS]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet") == (ROWS, [])
    rows = [["Report"], [], [None, "id", "title"], [None, *ROWS[0]], [], [None, 8.0, ROWS[1][1]]]
    assert read(workbook(tmp_path / "t.xlsx", notes=[["Title"]], data=rows)) == (ROWS, [])


texts = st.text("ab,;|\t\n\"' é", min_size=1).filter(str.strip)


@given(
    st.lists(st.tuples(texts, texts), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("id", "title"), *rows])
    expected = [[" ".join(cell.split()) for cell in row] for row in rows]
    assert read(tmp_path_factory.getbasetemp() / "t.csv", text.getvalue()) == (expected, [])


@given(st.binary(max_size=60), st.sampled_from(["csv", "csv.gz", "jsonl", "xlsx", "parquet"]))
def test_any_bytes_give_rows_or_one_line(tmp_path_factory, tail, suffix):
    try:
        read(tmp_path_factory.getbasetemp() / f"t.{suffix}", b"id,title\n" + tail)
    except InputError as error:
        assert "\n" not in str(error)


def test_commas_are_text_in_a_single_column(tmp_path):
    rows, _ = read(tmp_path / "t.csv", 'title\nTitle, author; date\n"Big" data\n')
    assert rows == [["", "Title, author; date"], ["", '"Big" data']]


def test_a_quoted_cell_may_hold_a_tab_and_then_a_line_break(tmp_path):
    rows, _ = read(tmp_path / "t.tsv", 'title\tid\n"One\ttwo\nthree"\t1\nNext\t2\n')
    assert rows == [["1", "One two three"], ["2", "Next"]]


def test_unquoted_tabs_keep_their_quote_marks(tmp_path):
    rows, _ = read(tmp_path / "t.txt", 'title\tid\n"Open only\t1\n"Big" data\t2\n')
    assert rows == [["1", '"Open only'], ["2", '"Big" data']]


def test_bad_rows_are_located(tmp_path):
    text = 'id,title,x\n1,"two\nlines",\n2,a,b,c\nid,title,x\nA note\n3,short\n'
    assert read(tmp_path / "t.csv", text) == (
        [["1", "two lines"], ["3", "short"]],
        [
            ("line 4", "more cells than the header"),
            ("line 5", "repeated header"),
            ("line 6", "a lone cell"),
        ],
    )
    lines = '{"title": "a"}\n{"title": \n{"title": "b", "id": 1.10}\n'
    assert read(tmp_path / "t.jsonl", lines) == (
        [["", "a"], ["1.10", "b"]],
        [("line 2", "not a JSON object")],
    )


def test_a_list_needs_no_header(tmp_path):
    assert read(tmp_path / "t.txt", "a\nb\n", headerless=True)[0] == [["", "a"], ["", "b"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "no records"),
        ("t.csv", "Report\nname,year\nx,1", r"no title column.*it has: name, year"),
        ("t.csv", "Title,title\na,b", "two columns that could be the title"),
        ("t.csv", 'id,title\n1,a\n2,"open\n3,b\n', "line 3: a quote mark"),
        ("t.csv", "title\né".encode("cp1252"), "Save it as UTF-8"),
        ("t.csv.gz", gzip.compress(b"title\na\n")[:-6], "cannot be read"),
        ("t.json", json.dumps([{"title": "a"}], indent=1)[:-2], "not valid JSON"),
        ("t.jsonl", '{"title": {"en": "a"}}', "line 1.*holds an object"),
        ("t.jsonl", '{"title": ' + "[" * 32 + "]" * 32 + "}", "nest over 32"),
        ("t.jsonl", "[" * 100_000, "nest over 32"),
        ("t.csv", "title\n" + "a" * 16_000_001, "line 2.*over 16,000,000 characters"),
    ],
    ids=range(11),
)
def test_refusals_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content)


def test_another_encoding_can_be_named(tmp_path):
    assert read(tmp_path / "t.txt", "title\né".encode("utf-16"), encoding="utf-16")[0] == [
        ["", "é"]
    ]


def test_two_sheets_of_papers_need_a_choice(tmp_path):
    path = workbook(tmp_path / "t.xlsx", old=[["title"], ["a"]], new=[["title"], ["b"]])
    with pytest.raises(InputError, match="each of the sheets"):
        read(path)
    assert read(path, sheet="new")[0] == [["", "b"]]


def test_a_workbook_past_the_limit_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(table_formats, "MAX_WORKBOOK_BYTES", 100)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("sheet.xml", " " * 101)
    with pytest.raises(InputError, match="unpacks to over 100 bytes"):
        read(tmp_path / "t.xlsx")


def test_a_stray_cell_is_located_or_named(tmp_path):
    def with_stray(cell):
        book = openpyxl.Workbook()
        book.active["B3"], book.active["B4"], book.active[cell] = "title", "a", "stray"
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    assert read(with_stray("B50000"))[0] == [["", "a"], ["", "stray"]]
    with pytest.raises(InputError, match=r"spans too many cells.*Delete stray cells"):
        read(with_stray("XFD1048576"))


def test_records_sorted_above_the_header_are_located(tmp_path):
    rows = [["Report"], ["1", "a"], ["id", "title"], ["x", "b"]]
    text = "\n".join(map(",".join, rows))
    assert read(tmp_path / "t.csv", text) == ([["x", "b"]], [("line 2", "above the header")])
    assert read(workbook(tmp_path / "t.xlsx", data=rows))[1] == [("row 2", "above the header")]


def test_a_row_without_the_required_field_is_no_header(tmp_path):
    assert read(tmp_path / "t.csv", "ID,export 7,x\ntitle\na\n") == ([["", "a"]], [])


def test_an_object_without_a_name_is_blank(tmp_path):
    lines = '{"title": "a", "id": {"id": null, "kind": "x"}}\n{"title": "b", "id": {}}'
    assert read(tmp_path / "t.jsonl", lines) == ([["", "a"], ["", "b"]], [])
