import gzip
import zipfile

from doc2lora_lab.corpora.sources.pubmed import Article, read_articles

_RICH = """
<PubmedArticle><MedlineCitation><PMID Version="1">7</PMID><Article>
  <Journal><JournalIssue><PubDate><MedlineDate>1978 Jan-Feb</MedlineDate></PubDate></JournalIssue>
    <Title>Brain research</Title></Journal>
  <ArticleTitle>[CO<sub>2</sub> and <i>sleep</i> (author's transl)].</ArticleTitle>
  <Abstract><AbstractText Label="AIM">One &amp;
    two.</AbstractText><AbstractText Label="RESULTS">Three.</AbstractText></Abstract></Article>
  <MeshHeadingList>
    <MeshHeading><DescriptorName MajorTopicYN="N">Rats</DescriptorName></MeshHeading>
    <MeshHeading><DescriptorName MajorTopicYN="Y">Sleep, REM</DescriptorName></MeshHeading>
    <MeshHeading><DescriptorName MajorTopicYN="N">Pons</DescriptorName>
      <QualifierName MajorTopicYN="Y">physiology</QualifierName></MeshHeading>
  </MeshHeadingList>
  <KeywordList><Keyword>hypercapnia</Keyword><Keyword/></KeywordList></MedlineCitation>
  <PubmedData><ArticleIdList><ArticleId IdType="pubmed">7</ArticleId>
    <ArticleId IdType="doi">10.1/AB</ArticleId></ArticleIdList>
    <ReferenceList><Reference><ArticleIdList><ArticleId IdType="doi">10.9/cited</ArticleId>
    </ArticleIdList></Reference></ReferenceList></PubmedData>
</PubmedArticle>"""


def test_a_record_is_read_through_its_markup(tmp_path):
    assert read_articles(write_wheel(tmp_path / "p.whl", [_RICH], [])) == [
        Article(
            pmid="7",
            doi="10.1/ab",
            title="CO2 and sleep",
            abstract="One & two. Three.",
            year=1978,
            journal="Brain research",
            keywords=["hypercapnia"],
            major_topics=["Sleep, REM", "Pons"],
        )
    ]


def test_each_pmid_comes_once_in_its_last_version_and_only_with_an_abstract(tmp_path):
    old = [record(10, "First", "Text."), record(11, "No abstract", "")]
    new = [record(10, "Revised", "Text."), record(9, "Other", "Text.")]
    articles = read_articles(write_wheel(tmp_path / "p.whl", old, new))
    assert [(article.pmid, article.title) for article in articles] == [
        ("9", "Other"),
        ("10", "Revised"),
    ]


def record(pmid, title, abstract):
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article>"
        "<Journal><JournalIssue><PubDate><Year>2021</Year></PubDate></JournalIssue></Journal>"
        f"<ArticleTitle>{title}.</ArticleTitle>"
        f"<Abstract><AbstractText>{abstract}</AbstractText></Abstract>"
        "</Article></MedlineCitation></PubmedArticle>"
    )


def write_wheel(path, old_records, new_records):
    with zipfile.ZipFile(path, "w") as archive:
        for name, records in {"pubmed20n0014": old_records, "pubmed21n1298": new_records}.items():
            xml = f"<PubmedArticleSet>{''.join(records)}</PubmedArticleSet>"
            archive.writestr(f"data/{name}.xml.gz", gzip.compress(xml.encode()))
    return path
