import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.raw_corpora import write_scimago

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.id_lists import issns_in, read_dois, read_issns
from doc2lora_lab.corpora.sources.scimago import read_scimago
from doc2lora_lab.errors import InputError

ECONOMICS = "Economics, Econometrics and Finance"
TOP = ["Q1", "Q2"]


def test_journals_are_chosen_by_area_and_quartile(tmp_path):
    journals = [
        {"issn": "0012-345X, 00000019", "area": f"Arts; {ECONOMICS}"},
        {"issn": "1111-1111", "area": ECONOMICS, "publisher": 'Wei sheng" bian ji bu'},
        {"issn": "2222-2222", "area": ECONOMICS, "quartile": "Q3"},
        {"issn": "3333-3333", "area": ECONOMICS, "quartile": "-"},
        {"issn": "4444-4444", "area": "Economics"},
        {"issn": "-", "area": ECONOMICS},
    ]
    path, funnel = write_scimago(tmp_path / "scimagojr 2024.csv", journals), Funnel()
    found = read_scimago([path], ECONOMICS, TOP, funnel)
    assert list(found.values()) == [["0000-0019", "0012-345X"], ["1111-1111"]]
    dropped = {"in another area": 1, "no ISSN": 1, "not in Q1 or Q2": 2}
    assert funnel.stages() == [{"stage": "Scimago rows", "read": 6, "dropped": dropped, "kept": 2}]
    with pytest.raises(InputError, match=f"Did you mean the area '{ECONOMICS}'"):
        read_scimago([path], "Economics and Finance", TOP, Funnel())


def qualifying(paths, area, quartiles):
    """Rows read, and the sources that qualify, with an ISSN or without."""
    funnel = Funnel()
    journals = read_scimago(paths, area, quartiles, funnel)
    assert {row["reason"] for row in funnel.rejected()} <= {"no ISSN", "no area"}
    [stage] = funnel.stages()
    return stage["read"], len(journals) + stage["dropped"].get("no ISSN", 0)


def test_real_category_exports(reference):
    paths = sorted((reference / "data/scimago/raw").iterdir())
    assert qualifying(paths, "Psychology", TOP) == (1780, 678)
    assert qualifying(paths, None, [*TOP, "Q3", "Q4", "-"]) == (1780, 1376)


@pytest.mark.parametrize(("area", "count"), [(ECONOMICS, 791), ("Psychology", 931)])
def test_the_real_ranking_of_2024(reference, area, count):
    paths = [reference / "data/scimago/sjr_2024_all.csv.gz"]
    assert qualifying(paths, area, TOP) == (31_136, count)


@given(st.integers(1000, 9_999_999))
def test_an_issn_survives_every_spelling(number):
    digits = f"{number:07}"
    check = "0123456789X"[-sum(int(d) * (8 - at) for at, d in enumerate(digits)) % 11]
    issn = f"{digits[:4]}-{digits[4:]}{check}"
    in_a_spreadsheet = digits + "x" if check == "X" else str(int(digits + check))
    for text in (issn, f"ISSN {issn.replace('-', '–')} (print)", in_a_spreadsheet):
        assert issns_in(text) == [issn]


@pytest.mark.parametrize(
    "text",
    [
        "0031-9007\n\n2469-9950\n0031-9007\n",
        "0031-9007, 24699950\n",
        "# Physical Review\n0031-9007 Letters\n2469-9950 B\n",
        "Journal;ISSN;eISSN\nLetters;319007;\nB;;2469-9950\n",
    ],
)
def test_lists_of_issns(tmp_path, text):
    (tmp_path / "issns.txt").write_text(text)
    assert read_issns(tmp_path / "issns.txt", Funnel()) == ["0031-9007", "2469-9950"]


def test_a_list_of_dois(tmp_path):
    (tmp_path / "dois.txt").write_text("https://doi.org/10.1/A\n10.2/b;2-c\nnone\n")
    funnel = Funnel()
    assert read_dois(tmp_path / "dois.txt", funnel) == ["10.1/a", "10.2/b;2-c"]
    assert [row["location"] for row in funnel.rejected()] == ["line 3"]
