"""Exports of databases and reference managers, alone and together."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doc2lora_lab.cli.options import encodings
from doc2lora_lab.corpora.own.columns import TableFormat
from doc2lora_lab.corpora.own.papers import read_own_papers
from doc2lora_lab.corpora.readers.exports.bibtex import plain_text
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.settings.config_files import read_configs


@pytest.fixture
def read(tmp_path):
    def read(**files):
        paths = [tmp_path / name.replace("_", ".") for name in files]
        for path, text in zip(paths, files.values(), strict=True):
            path.write_text(text if isinstance(text, str) else json.dumps(text, indent=1), "utf-8")
        read_own_papers(paths, tmp_path / "corpus")
        return Corpus(tmp_path / "corpus/corpus.json")

    return read


def found_in(files, folder, **form):
    counts = read_own_papers(files, folder, form=TableFormat(**form)).manifest["counts"]
    corpus = Corpus(folder / "corpus.json")
    papers = corpus.read("papers").sort_values("year")
    papers["authors"] = papers["paper_id"].map(corpus.read("authorships").value_counts("paper_id"))
    columns = ["title", "abstract", "year", "doi", "authors"]
    return papers[columns].to_dict("records"), counts["citations"]


@pytest.mark.parametrize(("folder", "in_all"), [("cases", 3), ("cases/more", 0)])
def test_each_sample_and_all_together_give_the_right_papers(reference, tmp_path, folder, in_all):
    expected = json.loads((reference / folder / "expected.json").read_text("utf-8"))
    files = {reference / folder / name: count for name, count in expected["citations"].items()}
    for file, citations in files.items():
        assert found_in(file, tmp_path) == (expected["papers"], citations), file.name
    assert found_in(list(files), tmp_path) == (expected["papers"], in_all)


def test_the_samples_subtitles_journals_and_keywords(reference, tmp_path):
    more = reference / "cases/more"
    expected = json.loads((more / "expected.json").read_text("utf-8"))["papers"]

    def topics(name, scheme):
        assert found_in(more / name, tmp_path) == (expected, 0)
        rows = Corpus(tmp_path / "corpus.json").read("topics")
        return rows[rows["scheme"] == scheme].groupby("paper_id")["topic"].agg(list).tolist()

    for name in ("subtitle.bib", "cochrane.csv", "refworks.tsv", "publish-or-perish.csv"):
        assert topics(name, "journal") == [["Journal of Examples"]] * 3
    assert topics("crossref.bib", "journal") == [[f"Meeting on Examples {n}"] for n in (1, 2, 3)]
    assert topics("ads-journals.bib", "journal") == [
        ["Monthly Notices of the Royal Astronomical Society"],
        ["The Astrophysical Journal"],
        ["Nature"],
    ]
    assert topics("ads-keywords.bib", "keyword") == [
        ["moss", "thaw", "models"],
        ["tolls", "traffic", "models"],
        ["cells", "paths", "models"],
    ]


def test_each_file_has_its_own_encoding(reference, tmp_path):
    more = reference / "cases/more"
    files = sorted((more / "two-encodings").iterdir())
    expected = json.loads((more / "expected.json").read_text("utf-8"))["papers"]
    for stated in (["excel.csv=cp1252"], ["*.csv=cp1252"], ["cp1252", "library.ris=utf-8"]):
        assert found_in(files, tmp_path, encoding=encodings(stated)) == (expected, 0)
    with pytest.raises(InputError, match=r"--encoding excel\.csv=cp1252"):
        found_in(files, tmp_path, encoding=encodings(["cp1252"]))


def test_a_name_that_yaml_reads_as_another_number_is_refused(reference, tmp_path):
    with pytest.raises(InputError, match="line 2: YAML reads 2024_01 as the number 202401"):
        read_configs([reference / "cases/more/run-name.yaml"])
    config = tmp_path / "config.yaml"
    for text in ("name: 010", "corpora: {1.10: {}}", "skip: [a, 1_0]"):
        config.write_text(text)
        with pytest.raises(InputError, match="Put it in quotes"):
            read_configs([config])
    config.write_text("name: 2024\nlabel: '1.10'\nseed: 1_000")
    assert read_configs([config]) == {"name": 2024, "label": "1.10", "seed": 1000}


def test_real_pages_of_openalex(reference, tmp_path):
    pages = sorted((reference / "data/openalex/api_2026").glob("works_page_*"))
    lines = reference / "data/openalex/api_2026/works.jsonl.gz"
    counts = read_own_papers(lines, tmp_path).manifest["counts"]
    assert (counts["papers"], counts["with_abstract"]) == (205, 161)
    assert read_own_papers(pages, tmp_path).manifest["counts"] == counts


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


def test_a_brace_left_open_in_a_field_of_one_line_loses_no_entry(read):
    paper = read(a_bib="@article{a,\ntitle={Rates of {&lt;5},\nyear={2019},\n}").first_paper()
    assert (paper["title"], paper["year"]) == ("Rates of <5", 2019)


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


def test_full_width_digits_are_the_same_id(read):
    assert len(read(a_csv="id,title,references\n１０,A,\n11,B,10\n").read("citations")) == 1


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
        (
            r"One.\nTwo{\textbackslash}nand \{DNA\} in \{0,1\}, $\nu$",
            "One. Two and DNA in {0,1}, ν",
        ),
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


@given(st.lists(st.sampled_from([*"{}$%&~_^ a1", r"\frac", r"\'", r"\href", r"\begin{x}"])))
def test_no_tex_stops_the_reading_or_swallows_the_words_before_it(pieces):
    assert plain_text("word " + "".join(pieces)).startswith("word")


@pytest.mark.parametrize(
    "written",
    [
        "doi: 10.1000/A(1)b.",
        "10.1000/a(1)b; 10.1000/other",
        "https://doi-org.proxy.example.org/10.1000%2Fa%281%29b",
        "https://example.org/doi/10.1000/a(1)b/full",
        "https://example.org/content/pdf/10.1000/a(1)b.pdf?download=1",
        "https://example.org/link?sid=x&id=doi:10.1000%2Fa(1)b&title=y",
    ],
)
def test_a_doi_is_found_in_its_field_a_link_or_a_note(read, written):
    for file in (
        {"a_csv": f'title,DOI\nA,"{written}"'},
        {"a_csv": f'title,DOI,Full Text Link\nA,,"{written}"'},
        {"a_ris": ris({"TI": "A", "M3": "Article", "L1": written})},
        {"a_bib": f"@misc{{a, title={{A}}, note={{{written}}}}}"},
    ):
        assert read(**file).first_paper()["doi"] == "10.1000/a(1)b"


def test_the_doi_of_another_work_is_not_the_papers(read):
    link = "https://example.org/central/doi/10.1002/central/CN-1/full"
    text = f"title,notes,url,code url\nA,Erratum in: 10.1000/a,{link},https://doi.org/10.1000/b"
    assert not read(a_csv=text).first_paper()["doi"]


@pytest.mark.parametrize(
    "header",
    [
        "Title,Date of Publication,Authors Primary,Periodical Full,Summary,Item DOI",
        "dc:title,prism:coverDate,dc:creator,Source title/Anthology title,dc:description,prism:doi",
        "title,pubdate,contributors,pubtitle,abstract,digitalObjectIdentifier",
    ],
)
def test_columns_are_known_by_their_meaning(read, header):
    text = "It goes on. " * 9 + "It ends."
    names = "Ng, Ann (Univ. A; Inst. (B), C); Li, Bo (57200000001); …"
    paper = read(a_csv=f'{header}\nA,="2019-04-02","{names}",Brain,{text},10.1000/a').first_paper()
    assert list(paper.values())[1:] == [
        *["A", text, 2019, 4, "10.1000/a", ["Li, Bo (57200000001)", "Ng, Ann"], ["Brain"]]
    ]


def test_bibtex_inherits_what_a_part_shares_with_its_volume(read):
    corpus = read(
        a_bib=r"""@preamble{"\newcommand{\gait}{Gait}"} @string{a = "Meeting"}
        @string{b = a # " on Sleep"} @xdata{when, date = {2019-04}}
        @inproceedings{part, title = {\gait}, crossref = {Whole}}
        @proceedings{whole, title = b, xdata = {when}, doi = {10.1000/a}, crossref = {whole}}"""
    )
    assert len(corpus.read("papers")) == 1
    paper = corpus.first_paper()
    assert [paper[key] for key in ("title", "year", "month", "doi", "journal")] == [
        *["Gait", 2019, 4, None, ["Meeting on Sleep"]]
    ]


def test_what_may_hold_a_missing_field_is_named_and_can_be_used(tmp_path):
    file = tmp_path / "a.ris"
    file.write_text(ris({"TI": "A", "Y2": "2019", "C7": "10.1000/a", "A2": "Ng, Ann", "LA": "en"}))
    reading = read_own_papers(file, tmp_path)
    assert reading.columns == {"title": "title"}
    options = [re.search(r"--column (\w+)=(\w+)", hint).groups() for hint in reading.hints]
    assert options == [("year", "Y2"), ("doi", "C7"), ("authors", "A2")]
    assert not read_own_papers(file, tmp_path, form=TableFormat(dict(options))).hints
    paper = Corpus(tmp_path / "corpus.json").first_paper()
    assert (paper["year"], paper["doi"], paper["authors"]) == (2019, "10.1000/a", ["Ng, Ann"])


TITLE = "Randomised trial of α-blockers for haemorrhage in old mice"
ARTICLE = {"TI": TITLE, "AU": "Müller, Ann", "PY": 2019, "JO": "Am J Physiol", "VL": 7, "SP": 12}
NOWHERE = {"VL": "", "SP": ""}


@pytest.mark.parametrize(
    ("other", "papers"),
    [
        ({"TI": f"[{TITLE}]. [German] [12 refs]", **NOWHERE}, 1),
        ({"TI": f"{TITLE} [Erratum appears in Am J Physiol. 2020]", **NOWHERE}, 1),
        ({"TI": "Randomized trial of alpha blockers for hemorrhage in old mice", **NOWHERE}, 1),
        ({"JO": "The American journal of physiology (Online)", "AU": "Mueller A", **NOWHERE}, 1),
        ({"PY": 2018, **NOWHERE}, 1),
        ({"TI": TITLE.replace("blockers", "blokers")}, 1),
        ({"TI": f"{TITLE}: a pilot"}, 1),
        ({"JO": "Am J Pathol", **NOWHERE}, 2),
        ({"SP": "S340"}, 2),
        ({"PY": 2020, "VL": 8, "SP": 90}, 2),
        ({"TI": TITLE.replace("old", "young")}, 2),
        ({"TI": f"{TITLE}: a pilot", **NOWHERE}, 2),
        ({"TI": f"Erratum: {TITLE}"}, 2),
        ({"TI": f"{TITLE} [Reply]"}, 2),
        ({"TI": f"{TITLE}. Part II"}, 2),
        ({"TI": f"{TITLE} [Fe(CN)6]", **NOWHERE}, 2),
    ],
)
def test_one_paper_respelled_is_merged_and_another_is_not(read, other, papers):
    assert len(read(a_ris=ris(ARTICLE, ARTICLE | other)).read("papers")) == papers


def test_a_record_without_a_journal_does_not_join_two_venues(read):
    records = [{"TI": TITLE, "PY": 2019, "AB": "Text"}]
    records += [{"TI": TITLE, "PY": 2019, "JO": journal} for journal in ("Brain", "Cell", "Gut")]
    assert read(a_ris=ris(*records)).read("papers")["paper_id"].nunique() == 3


def test_a_lone_file_of_json_lines_is_merged_and_its_citations_kept(tmp_path):
    rows = [
        {"id": 1, "title": TITLE, "year": 2019},
        {"id": 2, "title": TITLE.upper(), "year": 2019},
    ]
    rows += [{"id": 3, "title": "B"}, {"id": 4, "title": "C", "references": [1, 2]}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "b.csv").write_text("citing,cited\n1,3\n2,4\n")
    reading = read_own_papers(tmp_path / "a.jsonl", tmp_path, citations=tmp_path / "b.csv")
    assert [reading.manifest["counts"][key] for key in ("papers", "citations")] == [3, 3]
