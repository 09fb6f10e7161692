"""The columns of a user's own tables: what they may be called, and how their cells are spelled."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.dates import day_comes_first
from doc2lora_lab.corpora.readers.lists import AuthorSurvey
from doc2lora_lab.corpora.readers.tabular import Table
from doc2lora_lab.errors import InputError, SettingError


def _spellings(**fields: str) -> dict[str, list[str]]:
    return {name: spellings.split(", ") for name, spellings in fields.items()}


# Best first. The two-letter names are Web of Science's tags, where ID holds keywords, not ids.
PAPER_COLUMNS = _spellings(
    id="paper id, UT, id, EID, UT (Unique WOS ID), work id, article id, key, PMID, arXiv id",
    title="title, article title, document title, paper title, TI",
    abstract="abstract, abstract note, abstract text, AB",
    year="year, publication year, pub year, year published, PY",
    month="month, publication month, pub month",
    date="date, publication date, pub date, date published, published, cover date, PD",
    authors="author ids, Author(s) ID, author full names, AF, authors, author, author names, "
    "Author(s), AU",
    doi="DOI, DI",
    journal="journal, source title, publication title, journal title, journal name, Journal/Book, "
    "venue, SO",
    keywords="keywords, author keywords, keyword, manual tags, tags, DE",
    references="references, cited references, referenced works, refs, CR",
)
CITATION_COLUMNS = _spellings(
    citing="citing, citing id, citing paper, citing paper id, citing DOI, source, source id, from",
    cited="cited, cited id, cited ids, cited paper, cited paper id, cited DOI, cited DOIs, "
    "target, target id, to",
)
TOPIC = "topic: "


@dataclass(frozen=True)
class TableFormat:
    """What a user may say about their tables. Nothing is needed for an ordinary one."""

    # A field of either table -> its column, or None to ignore the column that would match.
    columns: Mapping[str, str | None] = field(default_factory=dict)
    # Further columns that classify papers. Each becomes a scheme of its own name.
    topic_columns: Sequence[str] = ()
    author_separator: str | None = None
    day_first: bool | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


class Conventions(NamedTuple):
    """What holds for a whole column, and cannot be told from each cell."""

    author_separator: str
    keyword_separator: str
    day_first: bool


def open_papers(path: Path, form: TableFormat) -> Table:
    fields = [*PAPER_COLUMNS, *CITATION_COLUMNS]
    if unknown := [name for name in form.columns if name not in fields]:
        raise InputError(f"{unknown[0]!r} is not a field. Map one of: {', '.join(fields)}.")
    topics = {TOPIC + name: [name] for name in form.topic_columns}
    return _open(path, PAPER_COLUMNS | topics, ["title", *topics], form, form.sheet)


def open_citations(path: Path, form: TableFormat) -> Table:
    return _open(path, CITATION_COLUMNS, ["citing", "cited"], form, None)


def _open(
    path: Path,
    known: Mapping[str, Sequence[str]],
    required: Sequence[str],
    form: TableFormat,
    sheet: str | None,
) -> Table:
    mapped = {name: column for name, column in form.columns.items() if name in known}
    spellings = {
        name: names for name, names in known.items() if name not in mapped or name in required
    }
    named = {name: [column] for name, column in mapped.items() if column}
    return Table(path, spellings | named, [*required, *named], encoding=form.encoding, sheet=sheet)


def survey(table: Table, form: TableFormat) -> Conventions:
    """Read the table once for its conventions, and stop where it leaves one open."""
    authors, dates, keywords_by_comma = AuthorSurvey(), dict[str, str](), True
    for record in table.records(Funnel(), "survey"):
        if not form.author_separator:
            authors.add(record.cells.get("authors", ""))
        keywords_by_comma = keywords_by_comma and not re.search("[;|]", record.text("keywords"))
        if not record.text("month"):
            for name in ("date", "year"):
                dates.setdefault(record.text(name)[:12], record.location)
    separator = form.author_separator or authors.separator()
    if separator is None:
        raise SettingError(
            f"{table.path.name}: in authors such as {authors.doubtful[:80]!r}, a comma may part "
            "two people or a surname from a given name.",
            "Put semicolons between people, or set `author_separator` to ',' (John Smith, Kim Lee) "
            "or 'and' (Smith, John and Lee, Kim).",
            setting="author_separator",
        )
    day_first = day_comes_first(dates) if form.day_first is None else form.day_first
    if isinstance(day_first, str):
        raise SettingError(
            f"{table.path.name}, {dates[day_first]}: the date {day_first!r} may start with the "
            "day or the month.",
            "Set `day_first` to true or false, or write dates as 2024-01-31.",
            setting="day_first",
        )
    return Conventions(separator, r"[,\n]" if keywords_by_comma else r"[;|\n]", day_first)
