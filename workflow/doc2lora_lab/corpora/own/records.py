"""From the rows of a user's own tables to typed records."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.identifiers import doi_in, opening_doi
from doc2lora_lab.corpora.own.cleaning import without_affiliations, without_markup, without_notice
from doc2lora_lab.corpora.own.columns import LINK, OTHER_ID, TOPIC, Conventions
from doc2lora_lab.corpora.readers.dates import YearMonth, month_of, year_month
from doc2lora_lab.corpora.readers.lists import author_names, items, present
from doc2lora_lab.corpora.readers.tabular import Cell, Record, Table
from doc2lora_lab.errors import InputError, SettingError

_TOPIC = pa.struct(
    {"scheme": pa.string(), "rank": pa.int32(), "topic": pa.string(), "key": pa.string()}
)
PAPER = pa.schema(
    dict.fromkeys(["file", "location", "digest"], pa.string())
    | dict.fromkeys(["paper_id", "title", "abstract", "doi"], pa.string())
    | dict.fromkeys(["year", "month"], pa.int32())
    | dict.fromkeys(["authors", "refs", "other_ids"], pa.list_(pa.string()))
    | {"topics": pa.list_(_TOPIC)}
)
REMOVED = "removed text"
"""The funnel's stage for what cleaning takes out. Its locations end with that text."""
CITATION = pa.schema(dict.fromkeys(["location", "citing", "cited"], pa.string()))

# Old DOIs hold semicolons (10.1002/(sici)...3.0.co;2-x), which do not end a reference.
_BETWEEN_REFERENCES = r"(?<!\.[cC][oO]);|[|\n]"
_ONE_ID = re.compile(r"[^\s,;|\[]*")
SHORTEST_OTHER_ID = 6
"""Shorter ones are row numbers, which would match references by chance."""
_MARKUP = re.compile(r"<[^<>]+>|&#?\w+;|\\n")
_NUMBERED = re.compile(r"\d")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")


def paper_records(
    table: Table, conventions: Conventions, funnel: Funnel, filled: set[str]
) -> Iterator[dict[str, Any]]:
    """Rows in the shape of `PAPER`. `filled` gains the fields that some row has a value for."""
    links = [name for name in table.columns if name.startswith(LINK)]
    dated, undated, example = 0, 0, ""
    for record in table.records(funnel, "rows"):
        title, abstract = record.text("title"), present(record.text("abstract"))
        names, affiliations = record.cells.get("authors", ""), list[str]()
        if isinstance(names, str):
            names, affiliations = without_affiliations(names)
        authors = author_names(names, conventions.author_separator)
        plain_title = without_markup(title)
        if not plain_title or (title.lower() in {"total", "totals"} and not (abstract or authors)):
            reason = "totals row" if plain_title else "no title"
            funnel.reject("rows", reason, table.path.name, record.location)
            continue
        year, month = _when(record, conventions.day_first)
        written = {name: present(record.text(name)) for name in ("year", "month", "date")}
        if text := written["year"] or written["date"]:
            _account(funnel, "year", year, table, record)
            dated, undated = dated + bool(year), undated + (not year)
            if not year:
                example = example or f"{record.location}: {text[:40]!r}"
        if written["month"] or (year and written["date"] and not any(year_month(written["date"]))):
            _account(funnel, "month", month, table, record)
        source, doi = _doi(record, links)
        if present(record.text("doi")):
            _account(funnel, "DOI", doi, table, record)
        filled |= {name for name, cell in record.cells.items() if cell and name not in links}
        filled.add(source)
        paper: dict[str, Any] = {
            "title": title,
            "abstract": abstract,
            "year": year,
            "month": month,
            "doi": doi,
            "authors": authors,
        }
        given = _id(record.text("id"), table, record) or paper["doi"]
        # Other columns may be corrected later without giving the paper a new id.
        paper["paper_id"] = given or _digest([title, abstract, year, authors])
        paper["refs"] = _references(record.cells.get("references", ""), table, record)
        paper["topics"] = list(_topics(record, conventions))
        others = [
            "".join(record.text(name).split()).removesuffix(".0")
            for name in record.cells
            if name.startswith(OTHER_ID)
        ]
        # Cleaned last, so that a better rule for it changes no paper's id.
        plain_abstract = without_markup(abstract)
        bare_abstract, notices = without_notice(plain_abstract)
        removed = {"notice or heading": notices, "brackets after a name": affiliations}
        if (title, abstract) != (plain_title, plain_abstract):
            plain = plain_title + plain_abstract
            found = dict.fromkeys(_MARKUP.findall(title + abstract))
            removed["markup"] = [markup for markup in found if markup not in plain]
        for reason, texts in removed.items():
            if texts:
                funnel.read(REMOVED)
                location = f"{record.location}: {' '.join(texts).strip()}"
                funnel.reject(REMOVED, reason, table.path.name, location)
        subtitle = without_markup(present(record.text("subtitle")))
        if subtitle.casefold() not in plain_title.casefold():
            plain_title += f"{'' if plain_title[-1] in '.:?!' else ':'} {subtitle}"
        yield paper | {
            "title": plain_title,
            "abstract": present(bare_abstract),
            "given_id": given,
            **{name: present(record.text(name)) for name in ("journal", "volume", "pages")},
            "other_ids": [other for other in others if len(other) >= SHORTEST_OTHER_ID],
            "digest": _digest(paper),
            # Without the topics, which depend on the column that a command groups by.
            "content": _digest(paper | {"topics": None}),
            "path": table.path,
            "file": table.path.name,
            "location": record.location,
        }
    if undated > dated:
        raise SettingError(
            f"{table.path.name}, {example} is not a year or a date, like most in its column.",
            "Write four-digit years or dates such as 2024-01-31, or map `year` to another column.",
            setting="columns.year",
        )


def citation_records(table: Table, funnel: Funnel) -> Iterator[dict[str, Any]]:
    """Rows in the shape of `CITATION`. One cell may hold all that a paper cites."""
    for record in table.records(funnel, "citation rows"):
        citing = _id(record.text("citing"), table, record)
        cited = _references(record.cells["cited"], table, record)
        if not citing or not cited:
            funnel.reject("citation rows", "no id", table.path.name, record.location)
            continue
        for paper in cited:
            yield {"location": record.location, "citing": citing, "cited": paper}


def _account(funnel: Funnel, part: str, value: object, table: Table, record: Record) -> None:
    funnel.read(f"{part}s")
    if not value:
        reason = f"unreadable (the paper is kept, without a {part})"
        funnel.reject(f"{part}s", reason, table.path.name, record.location)


def _doi(record: Record, links: list[str]) -> tuple[str, str]:
    """The field that holds the paper's DOI, and that DOI."""
    if doi := doi_in(record.text("doi")):
        return "doi", doi
    for name in ["id", *links]:
        cell = record.cells.get(name, "")
        for text in cell if isinstance(cell, list) else re.split(r"\n|[; ]+(?=http)", cell):
            if doi := opening_doi(text):
                return name, doi
    return "", ""


def _id(text: str, table: Table, record: Record) -> str:
    if _ROUNDED.fullmatch(text):
        raise InputError(
            f"{table.path.name}, {record.location}: a spreadsheet has rounded the id {text}. "
            "Export the table again, with its ids formatted as text."
        )
    if not text.isascii() and text.isdigit():
        return unicodedata.normalize("NFKC", text)
    # A data frame writes the id 123 as 123.0 once its column has a gap.
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else present(text)


def _references(cell: Cell, table: Table, record: Record) -> list[str]:
    """Ids and DOIs. A full reference, which has words among its numbers, stays whole."""
    if isinstance(cell, str) and _ONE_ID.fullmatch(cell):
        return [found] if (found := _id(cell, table, record)) else []
    references = []
    for item in items(cell, _BETWEEN_REFERENCES):
        parts = [part.strip() for part in item.split(",")]
        if any(" " in part for part in parts):
            words = item.replace(",", " ").split()
            parts = words if all(map(_NUMBERED.search, words)) else [item]
        references += parts
    return [found for text in references if (found := _id(text, table, record))]


def _when(record: Record, day_first: bool) -> YearMonth:
    year, date = (year_month(record.text(name), day_first) for name in ("year", "date"))
    month = month_of(record.text("month"), day_first) if record.cells.get("month") else None
    # An issue's year may differ from that of the online date, whose month then does not apply.
    same_year = None in (year.year, date.year) or year.year == date.year
    return YearMonth(
        year.year or date.year, month or year.month or (date.month if same_year else None)
    )


def _topics(record: Record, conventions: Conventions) -> Iterator[dict[str, Any]]:
    keywords = items(record.cells.get("keywords", ""), conventions.keyword_separator)
    schemes = {
        "journal": items([without_markup(record.text("journal"))], ""),
        "keyword": [keyword.lower() for keyword in keywords],
    }
    for name, cell in record.cells.items():
        if name.startswith(TOPIC):
            schemes[name.removeprefix(TOPIC)] = items(cell, r"[;|\n]")
    for scheme, topics in schemes.items():
        for rank, topic in enumerate(topics):
            key = unicodedata.normalize("NFKC", topic).casefold().rstrip(".")
            yield {"scheme": scheme, "rank": rank, "topic": topic, "key": key}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
