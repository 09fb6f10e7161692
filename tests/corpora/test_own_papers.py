import json

import pytest
import typer
from typer.testing import CliRunner

from doc2lora_lab.cli.inspect import inspect
from doc2lora_lab.corpora.own.columns import CITATION_COLUMNS, PAPER_COLUMNS, TableFormat
from doc2lora_lab.corpora.own.papers import read_own_papers
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.settings.corpora import ColumnSettings, TableSource
from doc2lora_lab.stages.corpus import read_table


@pytest.fixture
def read(tmp_path):
    def read(papers, citations=None, name="papers.csv", **form):
        (tmp_path / name).write_text(papers, encoding="utf-8")
        links = tmp_path / "citations.csv"
        links.write_text(citations or "")
        read_own_papers(
            tmp_path / name,
            tmp_path / "corpus",
            citations=links if citations else None,
            form=TableFormat(**form),
        )
        return Corpus(tmp_path / "corpus/corpus.json")

    return read


def rows(corpus, table):
    return corpus.read(table).to_numpy().tolist()


EXPORTS = {
    "scopus": (
        "Authors,Author full names,Title,Year,Source title,DOI,Abstract,Author Keywords,Source,"
        "EID\n"
        'Ng A.; Li B.,"Ng, Ann; Li, Bo",T,2019,Brain,10.1000/X,Text,Gait; Reach,Scopus,P1\n'
    ),
    "web of science": (
        "PT\tAU\tAF\tTI\tSO\tDE\tID\tAB\tPD\tPY\tDI\tUT\n"
        "J\tNg, A; Li, B\tNg, Ann; Li, Bo\tT\tBrain\tGait; Reach\tMOTOR"
        "\tText\tSPR\t2019\t10.1000/X\tP1\n"
    ),
    "zotero": (
        "Key,Publication Year,Author,Title,Publication Title,DOI,Abstract Note,Date,Manual Tags\n"
        'P1,2019,"Ng, Ann; Li, Bo",T,Brain,https://doi.org/10.1000/X,Text,2019,Gait; Reach\n'
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exports_give_the_same_paper(read, export):
    assert read(EXPORTS[export]).first_paper() == {
        "paper_id": "P1",
        "title": "T",
        "abstract": "Text",
        "year": 2019,
        "month": None,
        "doi": "10.1000/x",
        "authors": ["Li, Bo", "Ng, Ann"],
        "journal": ["Brain"],
        "keyword": ["gait", "reach"],
    }


def test_ids_come_from_content_not_position(read):
    first = read("title\nAlpha\nBeta\nAlpha\n").manifest
    assert first["funnel"][0]["dropped"] == {"duplicate": 1}
    assert read("title\nBeta\nAlpha\n").manifest["tables"] == first["tables"]


def test_citations_by_id_doi_or_full_reference(read):
    papers = (
        "id,title,doi,references\n"
        "001,A,10.1000/A,\n"
        '2.0,B,10.1002/(SICI)1:2<3::AID>3.0.CO;2-X,"Ng A, 2001, BRAIN, DOI 10.1000/a; Li B, 1999"\n'
        '003,C,,"001, 2"\n'
        "004,D,,10.1002/(sici)1:2<3::aid>3.0.co;2-x\n"
        "005,E,10.1890/1(2)[3:AB]2.0.CO;2,10.1000/a 003\n"
        '006,F,,"Wu C, 2002, DOI [10.1890/1(2)[3:AB]2.0.CO;2]"\n'
    )
    corpus = read(papers, "Citing;Cited\n004;https://doi.org/10.1000/a\n004;003\n004;9\n")
    expected = ["003 001", "003 2", "004 001", "004 003", "004 2"]
    expected += ["005 001", "005 003", "006 005", "2 001"]
    assert rows(corpus, "citations") == [pair.split() for pair in expected]


def test_a_reused_id_does_not_merge_two_papers(read):
    others = "".join(f"{n},T{n},,\n" for n in range(2, 12))
    corpus = read(f"id,title,abstract,authors\n1,A,,Ann Ng\n1,B,Text,Bo Li\n{others}")
    assert rows(corpus, "authorships") == [["1", "Bo Li"]]
    assert rows(corpus, "rejected") == [
        ["rows", "id of a paper with another title", "papers.csv", "line 2"]
    ]


def test_unreadable_values_are_located_and_their_papers_kept(read):
    text = "title,year,month\nA,2001,May\nB,in press,\nC,2002,Spring\n,2003,\nTotal,6006,\n"
    corpus = read(text)
    assert corpus.manifest["counts"]["papers"] == 3
    assert [(stage, location) for stage, _, _, location in rows(corpus, "rejected")] == [
        *[("years", "line 3"), ("months", "line 4"), ("rows", "line 5"), ("rows", "line 6")]
    ]


def test_a_paper_with_thousands_of_authors(read):
    authors = [{"name": f"Author {n}", "affiliation": ["x" * 400]} for n in range(2889)]
    corpus = read(json.dumps({"title": "T", "authors": authors}), name="papers.jsonl")
    assert corpus.manifest["counts"]["authors"] == 2889


def test_settings_map_columns_and_name_topics(tmp_path):
    papers = tmp_path / "papers.csv"
    papers.write_text('id,Titel,Area,date\n1,A,"Arts, old; Law",01/02/2024\n1,B,LAW.,\n1,C,Law,\n')
    source = TableSource(
        kind="table",
        papers=papers,
        columns={"title": "titel", "id": None},
        topic_columns=["area"],
        day_first=True,
    )
    stamped = TableSource.model_validate_json(source.model_dump_json())
    read_table(stamped, [papers], tmp_path / "corpus/corpus.json")
    corpus = Corpus(tmp_path / "corpus/corpus.json")
    assert sorted(corpus.primary_topics("area")) == ["Arts, old", "Law", "Law"]
    assert corpus.read("papers")["month"].dropna().tolist() == [2]
    assert set(ColumnSettings.model_fields) == {*PAPER_COLUMNS, *CITATION_COLUMNS}


@pytest.mark.parametrize(
    ("papers", "citations", "message"),
    [
        ("title,date\nA,01/02/2024", None, r"line 2: the date '01/02/2024'.*day_first"),
        ('title,authors\nA,"Ng, Ann, Li, Bo"', None, "author_separator"),
        ("title,date\nA,43500", None, "line 2: '43500' is not a year or a date"),
        ("id,title\n1.23457E+11,A", None, "line 2: a spreadsheet has rounded the id"),
        ("id,title\nx,A\nx,B", None, "'x' belongs to papers with different titles"),
        ("id,title\n01,A\n10,B\n11,C", "citing,cited\n11,10\n10,1", "line 3.*leading zeros"),
        ("id,title\n1,A", "citing,cited\nW1,W2", "No row of citations.csv links two papers"),
        ("id,title\n1,", None, "No papers.*1 no title"),
    ],
)
def test_doubts_name_their_cause(read, papers, citations, message):
    with pytest.raises(InputError, match=message):
        read(papers, citations)


def test_inspect_reports_columns_losses_and_benchmarks(tmp_path):
    papers = tmp_path / "papers.csv"
    papers.write_text("Name,Journal,Notes\nA,Brain,\n,Brain,\nB,Cell,\n")
    app = typer.Typer()
    app.command()(inspect)
    arguments = [str(papers), "--column", "title=Name"]
    report = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert report["papers"] == 2
    assert report["columns"] == {"title": "Name", "journal": "Journal"}
    assert report["ignored_columns"] == ["Notes"]
    assert (report["lacking"]["topic"], report["lacking"]["next_paper"]) == (
        [],
        ["authors", "years"],
    )
    assert "1 no title: line 3" in CliRunner().invoke(app, arguments).stdout


def test_inspect_shows_what_cleaning_removed(tmp_path):
    papers = tmp_path / "papers.csv"
    papers.write_text("title,abstract\n<i>A</i>,It works. © 2020 Example Press.\nB,p <1\n", "utf-8")
    app = typer.Typer()
    app.command()(inspect)
    report = json.loads(CliRunner().invoke(app, [str(papers), "--json"]).stdout)
    assert [(record["reason"], record["location"]) for record in report["removed"]] == [
        ("notice or heading", "line 2: © 2020 Example Press."),
        ("markup", "line 2: <i> </i>"),
    ]
    assert "markup, in 1 record\n    line 2: <i>" in CliRunner().invoke(app, [str(papers)]).stdout


def test_hep_th_has_its_known_counts(reference, tmp_path):
    data = reference / "data/hep_th"
    reading = read_own_papers(
        data / "papers.parquet", tmp_path, citations=data / "citations.csv.gz"
    )
    counts = reading.manifest["counts"]
    assert (counts["papers"], counts["authors"]) == (29_555, 15_173)
    (links,) = [stage for stage in reading.manifest["funnel"] if stage["stage"] == "citations"]
    assert (links["read"], links["dropped"]) == (352_807, {"self-citation": 39})
    corpus = Corpus(tmp_path / "corpus.json")
    assert (corpus.read("papers")["abstract"].str.len() >= 300).sum() == 25_931
    assert (corpus.read("authorships")["author_id"].value_counts() >= 2).sum() == 8_107
    journals = corpus.primary_topics("journal")
    assert (len(journals), (journals == "physlettb").sum()) == (29_555 - 8_535, 3_880)
