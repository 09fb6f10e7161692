"""RIS, MEDLINE and Web of Science's plain text, in which each line opens with a tag."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rispy.parser import RisParser

Fields = Callable[..., list[str]]
"""From tags, best first, to the lines of the first that a record has."""

# RIS has two spaces and a hyphen. Some publishers write one space, and editors change both.
_DASH = r"\s\s?[-–—](?:\s|$)"


class _Parser(RisParser):
    """It is told of no tag, so it gathers the lines of each."""

    def __init__(self, tag: re.Pattern[str]) -> None:
        super().__init__(mapping={"TY": "TY", "UK": "tags"}, ignore=["UK"])
        self._tag = tag

    def parse_line(self, line: str) -> tuple[Any, str]:
        tagged = self._tag.match(line)
        return (tagged[1], line[tagged.end() :].strip()) if tagged else (None, line.strip())


class Tagged(NamedTuple):
    opening: re.Pattern[str]
    """A record's first line."""
    tag: re.Pattern[str]
    columns: Callable[[Fields], dict[str, Any]]

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        """The tags that no field is read from are further columns."""

        def of(*wanted: str) -> list[str]:
            found = [tags.pop(tag, []) for tag in wanted]
            return next(filter(any, found), [])

        parser = _Parser(self.tag)
        # rispy would silently drop or merge a record that lacks its closing tag.
        for number, record in self._split(text):
            tags = parser.parse_lines(iter(["TY  - ", *record, "ER  - "]))[0].get("tags", {})
            columns = self.columns(of)
            # ID would be taken for the id, but holds a library's own number, or keywords.
            of("ID", "UT", "AF")
            yield f"line {number}", columns | {tag: tags[tag] for tag in tags if tag}

    def _split(self, text: str) -> Iterator[tuple[int, list[str]]]:
        start, record = 0, list[str]()
        for number, line in enumerate(text.split("\n"), 1):
            if self.opening.match(line):
                if record:
                    yield start, record
                start, record = number, []
            if start and line.strip():
                record.append(line)
        if record:
            yield start, record


def _ris(of: Fields) -> dict[str, Any]:
    dates, title, book = [*of("PY"), *of("Y1"), *of("DA")], of("TI", "T1", "CT"), of("BT")
    return {
        "title": " ".join(dict.fromkeys(title or book)),
        "abstract": " ".join(of("AB", "N2")),
        "year": next((date for date in dates if re.search(r"\d{4}", date)), "".join(dates[:1])),
        "date": next((d for d in dates[::-1] if re.match(r"\d{4}/\d|[A-Z][a-z]{2}\b", d)), ""),
        "authors": [name for line in of("AU", "A1") for name in re.split(r"(?<!&amp); ", line)],
        "doi": " ".join(of("DO", "DI")),
        "journal": " ".join(
            dict.fromkeys(of("JF", "T2", "JO", "JA", "J2", "J1") or (title and book))
        ),
        "keywords": [keyword for line in of("KW") for keyword in line.split(";")],
        "volume": of("VL"),
        "pages": of("SP"),
    }


def _medline(of: Fields) -> dict[str, Any]:
    doi = re.search(r"\S+(?= \[doi\])|doi\.org/\S+", " ".join([*of("LID"), *of("AID")]))
    # A MeSH heading's star marks a main subject, and qualifiers follow a slash.
    headings = [line.partition("/")[0].lstrip("*") for line in of("MH") if "*" in line]
    return {
        "id": "".join(of("PMID")),
        "title": " ".join(of("TI", "BTI")),
        "abstract": " ".join(of("AB", "OAB")),
        "date": " ".join(of("DP")),
        "authors": of("FAU", "AU", "CN"),
        "doi": doi[0] if doi else "",
        "journal": " ".join(of("JT", "TA")),
        "keywords": [keyword.lstrip("*") for keyword in of("OT")] or headings,
        "volume": of("VI"),
        "pages": of("PG"),
    }


def _web_of_science(of: Fields) -> dict[str, Any]:
    return {
        "id": "".join(of("UT")),
        "title": " ".join(of("TI")),
        "abstract": " ".join(of("AB")),
        "year": "".join(of("PY")),
        "date": " ".join(of("PD", "EA")),
        "authors": of("AF", "AU", "CA"),
        "doi": "".join(of("DI")),
        "journal": " ".join(of("SO")),
        "keywords": " ".join(of("DE")).split(";"),
        "references": of("CR"),
        "categories": " ".join(of("WC")),
        "research areas": " ".join(of("SC")),
        "volume": of("VL"),
        "pages": of("BP"),
        "PMID": of("PM"),
    }


RIS = Tagged(re.compile(f"TY{_DASH}"), re.compile(f"([A-Z][A-Z0-9]){_DASH}"), _ris)
# ERIC writes this format too, without a PMID.
MEDLINE = Tagged(
    re.compile(r"PMID[-–]\s|OWN - ERIC"), re.compile(r"(?=.{4}[-–])([A-Z]+)\s*[-–]"), _medline
)
WEB_OF_SCIENCE = Tagged(
    re.compile(r"PT\s[A-Z]\s*$"), re.compile(r"([A-Z][A-Z0-9])(?:\s|$)"), _web_of_science
)
