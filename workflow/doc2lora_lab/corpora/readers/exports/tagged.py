"""RIS, MEDLINE and Web of Science's plain text, in which each line opens with a tag."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rispy.parser import RisParser, WokParser

Fields = Callable[..., list[str]]
"""From tags, best first, to the lines of the first that a record has."""

# RIS has two spaces and a hyphen. Some publishers write one space, and editors change both.
_DASH = r"\s\s?[-–—](?:\s|$)"


class _RisParser(RisParser):
    def parse_line(self, line: str) -> tuple[Any, str]:
        tagged = re.match(f"([A-Z][A-Z0-9]){_DASH}", line)
        return (tagged[1], line[tagged.end() :].strip()) if tagged else (None, line.strip())


class _MedlineParser(RisParser):
    START_TAG = "PMID"

    def parse_line(self, line: str) -> tuple[Any, str]:
        return (
            (line[:4].strip(), line[5:].strip())
            if line[4:5] in ("-", "–")
            else (None, line.strip())
        )


class Tagged(NamedTuple):
    opening: re.Pattern[str]
    """A record's first line."""
    parser: type[RisParser]
    tags: str
    """Those that are read."""
    columns: Callable[[Fields], dict[str, Any]]

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        tags = self.tags.split()
        parser = self.parser(
            mapping={tag: tag for tag in [self.parser.START_TAG, *tags]},
            list_tags=tags,
            skip_unknown_tags=True,
        )
        # rispy would silently drop or merge a record that lacks its closing tag.
        for number, record in self._split(text):
            parsed = parser.parse_lines(iter([*record, "ER  - "]))[0]
            yield f"line {number}", self.columns(_fields(parsed))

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


def _fields(parsed: dict[str, list[str]]) -> Fields:
    return lambda *tags: next((parsed[tag] for tag in tags if any(parsed.get(tag, []))), [])


def _ris(of: Fields) -> dict[str, Any]:
    # Some databases give the DOI only as a link, or among notes.
    dois = (re.search(r"\b10\.\d{4,9}/\S+", line) for line in of("DO", "DI", "M3", "L3"))
    links = (re.search(r"(?<=doi\.org/)10\.\S+", line) for line in of("UR"))
    return {
        "title": " ".join(of("TI", "T1", "CT", "BT")),
        "abstract": " ".join(of("AB", "N2")),
        "year": "".join(of("PY", "Y1", "DA")[:1]),
        "date": next((date for date in of("DA") if re.match(r"\d{4}/", date)), ""),
        "authors": of("AU", "A1"),
        "doi": next((found[0] for found in (*dois, *links) if found), ""),
        "journal": " ".join(of("JF", "T2", "JO", "JA", "J2")),
        "keywords": [keyword for line in of("KW") for keyword in line.split(";")],
    }


def _medline(of: Fields) -> dict[str, Any]:
    doi = re.search(r"(\S+) \[doi\]", " ".join([*of("LID"), *of("AID")]))
    # A MeSH heading's star marks a main subject, and qualifiers follow a slash.
    headings = [line.partition("/")[0].lstrip("*") for line in of("MH") if "*" in line]
    return {
        "id": "".join(of("PMID")),
        "title": " ".join(of("TI", "BTI")),
        "abstract": " ".join(of("AB", "OAB")),
        "date": " ".join(of("DP")),
        "authors": of("FAU", "AU", "CN"),
        "doi": doi[1] if doi else "",
        "journal": " ".join(of("JT", "TA")),
        "keywords": [keyword.lstrip("*") for keyword in of("OT")] or headings,
    }


def _web_of_science(of: Fields) -> dict[str, Any]:
    return {
        "id": "".join(of("UT")),
        "title": " ".join(of("TI")),
        "abstract": " ".join(of("AB")),
        "year": "".join(of("PY")),
        "date": " ".join(of("PD", "EA")),
        "authors": of("AF", "AU"),
        "doi": "".join(of("DI")),
        "journal": " ".join(of("SO")),
        "keywords": " ".join(of("DE")).split(";"),
        "references": of("CR"),
        "categories": " ".join(of("WC")),
        "research areas": " ".join(of("SC")),
    }


RIS = Tagged(
    re.compile(f"TY{_DASH}"),
    _RisParser,
    "TI T1 CT BT AB N2 PY Y1 DA AU A1 DO DI M3 L3 UR JF T2 JO JA J2 KW",
    _ris,
)
MEDLINE = Tagged(
    re.compile(r"PMID[-–]\s"),
    _MedlineParser,
    "TI BTI AB OAB DP FAU AU CN LID AID JT TA OT MH",
    _medline,
)
WEB_OF_SCIENCE = Tagged(
    re.compile(r"PT\s[A-Z]\s*$"),
    WokParser,
    "UT TI AB PY PD EA AF AU DI SO DE CR WC SC",
    _web_of_science,
)
