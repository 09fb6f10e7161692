"""Exports of databases and reference managers, alone and together."""

import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doc2lora_lab.corpora.own.cleaning import without_markup, without_notice
from doc2lora_lab.corpora.own.columns import TableFormat
from doc2lora_lab.corpora.own.papers import read_own_papers
from doc2lora_lab.corpora.readers.exports.bibtex import plain_text
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(**files):
        paths = [tmp_path / name.replace("_", ".") for name in files]
        for path, text in zip(paths, files.values(), strict=True):
            path.write_text(text if isinstance(text, str) else json.dumps(text, indent=1), "utf-8")
        read_own_papers(paths, tmp_path / "corpus")
        return Corpus(tmp_path / "corpus/corpus.json")

    return read


def found_in(files, folder):
    counts = read_own_papers(files, folder).manifest["counts"]
    corpus = Corpus(folder / "corpus.json")
    papers = corpus.read("papers").sort_values("year")
    papers["authors"] = papers["paper_id"].map(corpus.read("authorships").value_counts("paper_id"))
    columns = ["title", "abstract", "year", "doi", "authors"]
    return papers[columns].to_dict("records"), counts["citations"]


def test_each_sample_and_all_together_give_the_right_papers(reference, tmp_path):
    expected = json.loads((reference / "cases/expected.json").read_text("utf-8"))
    files = {reference / "cases" / name: count for name, count in expected["citations"].items()}
    for file, citations in files.items():
        assert found_in(file, tmp_path) == (expected["papers"], citations), file.name
    assert found_in(list(files), tmp_path) == (expected["papers"], 3)


def test_real_pages_of_openalex(reference, tmp_path):
    pages = sorted((reference / "data/openalex/api_2026").glob("works_page_*"))
    lines = reference / "data/openalex/api_2026/works.jsonl.gz"
    counts = read_own_papers(lines, tmp_path).manifest["counts"]
    assert (counts["papers"], counts["with_abstract"]) == (206, 161)
    assert 190 < read_own_papers(pages, tmp_path).manifest["counts"]["papers"] <= 206


PAPER = {
    "title": "Über CO2 & α",
    "abstract": "It rose 5% to $3.",
    "year": 2019,
    "month": 4,
    "doi": "10.1000/a_b",
    "authors": ["Ng, Ann", "van Dijk, Bo"],
    "journal": ["Brain"],
    "keyword": ["gait", "reach"],
}
TEXT = {"title": "Über CO<sub>2</sub> &amp; α", "abstract": PAPER["abstract"]}
FORMS = {
    "a_bib": r"""% A comment
        @string{br = "Brain"}
        @comment{jabref-meta: groups}
        @Article{ng19, Title = "{\"U}ber {CO2} \& $\alpha$", Author = {Ann Ng and
          van Dijk, Bo}, journal = br, year = 2019, month = apr, doi = {10.1000/A\_B},
          abstract = {It rose 5% to $3.}, keywords = {gait, reach}}""",
    "b_txt": "Provider: X\n\nTY - JOUR\nT1 - Über CO2\n  & α\nAU - Ng, Ann\nAU - van Dijk, Bo\n"
    "AB\xa0 – It rose 5% to $3.\nPY - 2019/04/01/\nJO - Brain\nKW - gait; reach\n"
    "UR - https://doi.org/10.1000/a_b",
    "c_txt": "\nPMID- 1\nDP  - 2019 Apr 3\nTI  - Über CO2 & α\nAB  - It rose 5%\n      to $3.\n"
    "FAU - Ng, Ann\nAD  - Some\n      place\nFAU - van Dijk, Bo\nJT  - Brain\nMH  - *Gait\n"
    "MH  - Humans\nMH  - Reach/*physiology\nAID - S1 [pii]\nAID - 10.1000/a_b [doi]\n",
    "crossref_json": {
        "message": {
            "items": [
                TEXT
                | {
                    "title": [TEXT["title"]],
                    "DOI": "10.1000/a_b",
                    "issued": {"date-parts": [[2019, 4]]},
                    "published": {"date-parts": [[2019, 4]]},
                    "container-title": ["Brain"],
                    "keyword": "gait, reach",
                    "author": [
                        {"literal": "Ng, Ann"},
                        {"family": "Dijk", "given": "Bo", "non-dropping-particle": "van"},
                    ],
                }
            ]
        }
    },
    "s2_json": {
        "total": 1,
        "data": [
            TEXT
            | {
                "paperId": "abc",
                "externalIds": {"DOI": "10.1000/A_B", "CorpusId": 7},
                "publicationDate": "2019-04-02",
                "venue": "Brain",
                "journal": {"pages": "1-2"},
                "keywords": ["gait", "reach"],
                "authors": [{"authorId": None, "name": name} for name in PAPER["authors"]],
                "references": [{"paperId": None, "title": "Another"}],
            }
        ],
    },
}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_paper(read, name):
    paper = read(**{name: FORMS[name]}).first_paper()
    assert {field: paper.get(field) for field in PAPER} == PAPER


def test_a_broken_entry_is_located_and_the_others_kept(read):
    corpus = read(a_bib="@article{a, title={A}}\n\n@article{b, title={B\n@article{c, title={C}}")
    assert corpus.read("papers")["paper_id"].tolist() == ["a", "c"]
    assert corpus.read("rejected")["location"].tolist() == ["line 3"]


def test_a_record_without_its_closing_tag_is_not_lost(read):
    corpus = read(a_ris="TY  - JOUR\nTI  - A\nTY  - JOUR\nTI  - B\nER  - \nTY  - JOUR\nTI  - C")
    assert sorted(corpus.read("papers")["title"]) == ["A", "B", "C"]


@pytest.mark.parametrize("order", [1, -1])
def test_files_are_merged_by_doi_or_title_and_never_by_a_row_number(read, order):
    long = "A title that is long enough to tell"
    files = {
        "a_csv": f"id,title,year,doi,references\n1,{long},2001,10.1000/a,2\n2,Editorial,2001,,\n",
        "b_csv": f"id,title,year,abstract,references\n1,Editorial,2001,,\n2,{long.upper()}.,2001,"
        f"Text,\n3,{long},2005,,2\n",
    }
    corpus = read(**dict(list(files.items())[::order]))
    papers = corpus.read("papers").set_index("paper_id")
    assert len(papers) == 4
    (both,) = papers[papers["doi"] == "10.1000/a"].itertuples()
    assert both.abstract == "Text"
    links = corpus.read("citations").map(lambda paper: papers.at[paper, "title"][:3].lower())
    assert sorted(map(tuple, links.to_numpy())) == [("a t", "a t"), ("a t", "edi")]


def ris(*records):
    lines = (f"{tag}  - {value}" for r in records for tag, value in [("TY", "JOUR"), *r.items()])
    return "\n".join(lines).replace("\nTY", "\nER  - \nTY") + "\nER  - \n"


SPECIAL = "Introduction to the Special Issue"


@pytest.mark.parametrize(
    "records",
    [
        [{"TI": "Sleep in mice", "DO": "10.1000/a"}, {"TI": "Gait of cats", "DO": "10.1000/a"}],
        [{"TI": "Sleep", "DO": "not available"}, {"TI": "Sleep in mice", "DO": "not available"}],
        [{"TI": SPECIAL, "AU": "Ng, Ann"}, {"TI": SPECIAL, "AU": "Smith, Bo"}],
        [{"TI": SPECIAL, "AB": "Five papers on sleep."}, {"TI": SPECIAL, "AB": "Quarks are next."}],
    ],
)
def test_different_papers_of_one_doi_or_title_stay_apart(read, records):
    papers = read(a_ris=ris(*records)).read("papers")
    assert sorted(papers["title"]) == sorted(record["TI"] for record in records)


def test_a_shared_id_merges_only_what_is_one_paper(read):
    corpus = read(
        a_csv="id,title,year\n1,Editorial,2001\n31000111,[Sleep in old mice],2019\n",
        b_csv="id,title,year\n1,Editorial,2019\n31000111,Sleep in old mice (French),2019\n",
    )
    assert sorted(corpus.read("papers")["year"]) == [2001, 2019, 2019]
    assert "31000111" in set(corpus.read("papers")["paper_id"])


def test_a_table_in_json_is_a_table(read):
    rows = [{"id": number, "title": SPECIAL} for number in range(3)]
    assert len(read(a_json=rows).read("papers")) == 3


def test_the_column_to_group_by_changes_no_id(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for file in files:
        file.write_text(f"id,title,area\n1,Sleep {file.stem},x\n")
    ids = []
    for form in (TableFormat(), TableFormat(topic_columns=["area"])):
        read_own_papers(files, tmp_path / "corpus", form=form)
        ids.append(set(Corpus(tmp_path / "corpus/corpus.json").read("papers")["paper_id"]))
    assert ids[0] == ids[1] and len(ids[0]) == 2


@pytest.mark.parametrize(
    ("tex", "meant"),
    [
        (r"\texttt{emcee}: a \textsf{tool} for \mbox{COVID-19}", "emcee: a tool for COVID-19"),
        (r"\textup{A} \textnormal{b} \mymacro{c} in \LaTeX{}", "A b c in LaTeX"),
        (r"See \href{https://example.org/a_b}{here}. \"Uber 5\%", "See here. Über 5%"),
    ],
)
def test_a_macro_takes_no_word_with_it(tex, meant):
    assert plain_text(tex) == meant


def test_references_may_use_any_column_of_ids_and_a_doi_any_name(read):
    text = "Publication ID,PMID,Title,DOI of article,References\npub.100,,A,10.1000/a,\n"
    corpus = read(a_csv=text + "pub.200,77,B,,pub.100\n")
    assert corpus.read("citations").to_numpy().tolist() == [["77", "10.1000/a"]]


def test_a_table_that_quotes_a_reference_is_still_a_table(read):
    corpus = read(a_csv='title,cite\nA,"see\n@article{b, title={B}}"\n')
    assert corpus.read("papers")["title"].tolist() == ["A"]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ({"a_xml": '<?xml version="1.0"?>\n<records/>'}, "is XML. Export the papers as RIS"),
        ({"a_enw": "%0 Journal Article\n%T A"}, "EndNote's tagged format"),
        ({"a_json": '[\n{"title": "A"},\n{"title": '}, "line 3: this is not valid JSON"),
        ({"a_json": '// Mine\n[\n{"title":\n"A"}]'}, "line 1: this is not valid JSON"),
        ({"a_json": "[" * 5000}, "nest over 32 deep"),
        ({"a_bib": "% nothing yet"}, "has no records"),
    ],
)
def test_a_refusal_names_its_cause(read, file, message):
    with pytest.raises(InputError, match=message):
        read(**file)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("<jats:title>Abstract</jats:title><jats:p>One.</jats:p><jats:p>Two.", "One. Two."),
        ("&lt;i&gt;E. coli&lt;/i&gt; &amp;amp; H<inf>2</inf>O<br/>too", "E. coli & H2O too"),
        ("It works. (C) 2004 Elsevier B.V. All rights reserved.", "It works."),
        ("It works.Copyright © 2021 The Authors. Published by X.", "It works."),
        ("It works. (PsycInfo Database Record (c) 2020 APA, all rights reserved)", "It works."),
        ("It works. This article is protected by copyright. All rights reserved.", "It works."),
        ("© 2018 Elsevier B.V.It works.", "It works."),
        ("© 2018, The Author(s). It works. It does.", "It works. It does."),
        ("© 2020 The AuthorsSleep helps adults. We test it.", "Sleep helps adults. We test it."),
        ("© 2020 The Author(s)Sleep helps. We test it.", "Sleep helps. We test it."),
        ("© 2020 Elsevier Masson SASSleep helps. We test it.", "Sleep helps. We test it."),
        ("© 2020 IEEE Deep nets learn. We test it.", "Deep nets learn. We test it."),
        ("© 2020Deep nets learn. We test it.", "Deep nets learn. We test it."),
        ("© 2020 Ng and Li. Nets learn. We test it.", "Nets learn. We test it."),
    ],
)
def test_markup_and_notices_go(written, meant):
    assert without_notice(without_markup(written)) == meant


@pytest.mark.parametrize(
    "text",
    [
        "Gains were small (p <0.05 and n> 9), and a<b, c>d.",
        "The values <T>, <p> and <a|b> vanish for $x<y$.",
        "R&D &notes; AT&T.",
        "We ask why. Copyright law of 1976 is the cause.",
        "We saw (a) few, (b) more. (c) 2000 patients left.",
        "We did (a) x, (b) y. (c) 2010 Census data were used. We find a lot.",
        "We used Matlab© to fit it. It works.",
    ],
)
def test_what_only_looks_like_them_stays(text):
    assert without_notice(without_markup(text)) == text


@given(st.lists(st.text("ab<>&=1.", min_size=1), min_size=1).map(" ".join))
def test_text_comes_back_from_html(text):
    assert without_markup(f"<p><i>{html.escape(text)}</i></p>") == text


@given(st.lists(st.sampled_from([*"{}$%&~_^ a1", r"\frac", r"\'", r"\href", r"\begin{x}"])))
def test_no_tex_stops_the_reading_or_swallows_the_words_before_it(pieces):
    assert plain_text("word " + "".join(pieces)).startswith("word")
