"""The columns of a user's own tables: what they may be called, and how their cells are spelled."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.dates import day_comes_first
from doc2lora_lab.corpora.readers.lists import AuthorSurvey
from doc2lora_lab.corpora.readers.tabular import Table, name_key
from doc2lora_lab.errors import InputError, SettingError


def _spellings(**fields: str) -> dict[str, list[str]]:
    return {name: spellings.split(", ") for name, spellings in fields.items()}


# Best first. The two-letter names are Web of Science's tags, where ID holds keywords, not ids.
PAPER_COLUMNS = _spellings(
    id="paper id, UT, id, EID, UT (Unique WOS ID), work id, article id, Lens ID, key, PMID, "
    "arXiv id",
    title="title, article title, document title, paper title, TI, item title, display name",
    abstract="abstract, abstract note, abstract text, AB",
    year="year, publication year, pub year, year published, PY",
    month="month, publication month, pub month",
    date="date, publication date, pub date, date published, published, cover date, PD",
    authors="author ids, Author(s) ID, author full names, AF, authors, author, author names, "
    "Author(s), AU, authorships.author.display_name, authorships.raw_author_name",
    doi="DOI, DI",
    journal="journal, source title, publication title, journal title, journal name, Journal/Book, "
    "venue, SO, primary_location.source.display_name",
    keywords="keywords, author keywords, keyword, manual tags, tags, DE, keywords.display_name",
    references="references, cited references, referenced works, refs, CR, internal references, "
    "reference ids, reference DOIs, cited DOIs",
)
CITATION_COLUMNS = _spellings(
    citing="citing, citing id, citing paper, citing paper id, citing DOI, source, source id, from",
    cited="cited, cited id, cited ids, cited paper, cited paper id, cited DOI, cited DOIs, "
    "target, target id, to",
)
TOPIC, OTHER_ID = "topic: ", "other id: "

_DOI = re.compile(r"(?<![A-Za-z])(?i:doi)(?![a-z])|(?<=[a-z])DOI|(?i:digital object identifier)")
_OF_ANOTHER = re.compile(r"(?i)cit|ref|relat|book|journal|source|data|parent|preprint|has|count")
_ID = re.compile(r"(?i:(?<![a-z])id|pmid|pmcid|eid)$|[a-z]I[dD]$")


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
    table = _open(path, PAPER_COLUMNS | topics, ["title", *topics], form, form.sheet)
    own = [name for name in table.unused() if not _OF_ANOTHER.search(name)]
    dois = [name for name in own if _DOI.search(name)]
    if dois and "doi" not in table.columns and "doi" not in form.columns:
        table.use("doi", min(dois, key=len))
    return table


def open_all(paths: Sequence[Path], form: TableFormat) -> list[Table]:
    """Of several files, each need have only some of the columns that the user has named."""
    if len(paths) == 1:
        return [open_papers(paths[0], form)]
    tables, found = [], set[str]()
    for path in paths:
        every = Table(path, PAPER_COLUMNS, [], encoding=form.encoding, sheet=form.sheet)
        has = {name_key(name) for name in every.header}
        columns = {
            key: name
            for key, name in form.columns.items()
            if not name or name_key(name) in has or key in CITATION_COLUMNS
        }
        topics = [name for name in form.topic_columns if name_key(name) in has]
        tables.append(open_papers(path, replace(form, columns=columns, topic_columns=topics)))
        found |= {*filter(None, columns.values()), *topics}
    if absent := {*filter(None, form.columns.values()), *form.topic_columns} - found:
        raise InputError(f"None of the files has a column {min(absent)!r}.")
    return tables


def use_other_ids(table: Table) -> None:
    """References may be written in the ids of another column than the one taken for the id."""
    if "references" in table.columns:
        for name in table.unused():
            if _ID.search(name) and not _OF_ANOTHER.search(name):
                table.use(OTHER_ID + name, name)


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
