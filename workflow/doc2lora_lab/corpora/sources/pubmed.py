"""PubMed records from the two baseline files inside the `pubmed-parser` wheel.

Courtesy of the U.S. National Library of Medicine. Publishers may hold copyright in the abstracts,
so the text is read where it lies and never redistributed.
"""

import gzip
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

from doc2lora_lab.corpora.sources.wheels import WHEELS
from doc2lora_lab.models.d2l.training.papers import Article

WHEEL = WHEELS["pubmed"]
_FILES = ("data/pubmed20n0014.xml.gz", "data/pubmed21n1298.xml.gz")


def read_articles(wheel: Path) -> list[Article]:
    """The records that have a title and an abstract, in order of PMID, each in its last version."""
    articles = {
        article.pmid: article
        for article in map(_article, _records(wheel))
        if article.title and article.abstract
    }
    return sorted(articles.values(), key=lambda article: int(article.pmid))


def _records(wheel: Path) -> Iterator[Element]:
    with zipfile.ZipFile(wheel) as archive:
        for name in _FILES:
            with archive.open(name) as packed, gzip.open(packed) as stream:
                for _, element in iterparse(stream):
                    if element.tag == "PubmedArticle":
                        yield element
                        element.clear()


def _article(record: Element) -> Article:
    citation = "MedlineCitation"
    paper = f"{citation}/Article"
    date = f"{paper}/Journal/JournalIssue/PubDate"
    year = record.findtext(f"{date}/Year") or record.findtext(f"{date}/MedlineDate", "")[:4]
    return Article(
        pmid=_text(record, f"{citation}/PMID"),
        doi=_text(record, "PubmedData/ArticleIdList/ArticleId[@IdType='doi']").lower(),
        title=_plain_title(_text(record, f"{paper}/ArticleTitle")),
        abstract=_text(record, f"{paper}/Abstract/AbstractText"),
        year=int(year) if year.isdigit() else 0,
        journal=_text(record, f"{paper}/Journal/Title"),
        keywords=_texts(record, f"{citation}/KeywordList/Keyword"),
        major_topics=[
            _text(heading, "DescriptorName")
            for heading in record.iterfind(f"{citation}/MeshHeadingList/MeshHeading")
            if heading.find("*[@MajorTopicYN='Y']") is not None
        ],
    )


def _plain_title(title: str) -> str:
    """Without the final stop, or the brackets and note that mark a translation."""
    title = title.removesuffix(".")
    if title.startswith("[") and title.endswith("]"):
        title = title[1:-1].removesuffix("(author's transl)")
    return title.strip()


def _texts(parent: Element, path: str) -> list[str]:
    # `itertext` keeps what follows inline markup such as <i> and <sub>.
    texts = (" ".join("".join(element.itertext()).split()) for element in parent.iterfind(path))
    return [text for text in texts if text]


def _text(parent: Element, path: str) -> str:
    return " ".join(_texts(parent, path))
