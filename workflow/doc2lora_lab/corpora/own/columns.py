"""The columns of a user's own tables: what they may be called, and how their cells are spelled."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.identifiers import opening_doi
from doc2lora_lab.corpora.own.cleaning import without_affiliations
from doc2lora_lab.corpora.readers.dates import day_comes_first, year_month
from doc2lora_lab.corpora.readers.lists import AuthorSurvey
from doc2lora_lab.corpora.readers.tabular import Table, name_key
from doc2lora_lab.errors import InputError, SettingError


def _spellings(**fields: str) -> dict[str, list[str]]:
    return {name: spellings.split(", ") for name, spellings in fields.items()}


# Best first. The two-letter names are Web of Science's tags, where ID holds keywords, not ids.
PAPER_COLUMNS = _spellings(
    id="paper id, UT, id, EID, UT (Unique WOS ID), work id, article id, Lens ID, key, PMID, "
    "arXiv id",
    title="title, article title, document title, paper title, TI, item title, display name, "
    "title primary, primary title, T1, dc:title, title of paper, title of article, paper name",
    abstract="abstract, abstract note, abstract text, AB",
    year="year, publication year, pub year, year published, PY",
    month="month, publication month, pub month",
    date="date, publication date, pub date, date published, published, cover date, PD",
    authors="author ids, Author(s) ID, author full names, AF, authors, author, author names, "
    "Author(s), AU, authorships.author.display_name, authorships.raw_author_name",
    doi="DOI, DI",
    journal="journal, source title, publication title, journal title, journal name, Journal/Book, "
    "venue, JN, SO, primary_location.source.display_name",
    keywords="keywords, author keywords, keyword, manual tags, tags, DE, keywords.display_name",
    references="references, cited references, referenced works, refs, CR, internal references, "
    "reference ids, reference DOIs, cited DOIs",
)
CITATION_COLUMNS = _spellings(
    citing="citing, citing id, citing paper, citing paper id, citing DOI, source, source id, from",
    cited="cited, cited id, cited ids, cited paper, cited paper id, cited DOI, cited DOIs, "
    "target, target id, to",
)
TOPIC, OTHER_ID, LINK = "topic: ", "other id: ", "link: "


class _Meaning(NamedTuple):
    """How a field is known where no column has one of its usual names."""

    word: str  # The column's name, but for words that add nothing.
    fits: Callable[[str], object] = bool  # Holds for most of its cells.


def _is_year(text: str) -> bool:
    return len(text) < 40 and bool(year_month(text).year)


# A "source" may also be a database, a file or a whole reference.
_NO_JOURNAL = re.compile(
    r"(?i)://|\.[a-z]{3,4}$|\d[:(]|^(scopus|pubmed|medline|med|pmc|embase|wos|web of science|arxiv|"
    r"crossref|openalex|cinahl|psycinfo|cochrane|ieee|acm|(google |semantic )?scholar|manual)$"
)
_ADDS_NOTHING = (
    "(?:publication|published|pub|of|the|issued?|print|cover|release|article|paper|item|document|"
    "primary|full|text|names?|list|string|all|dc|prism|bdsk|pdf|biblio)*"
)
_MEANINGS = {
    "abstract": _Meaning(
        "(?:notes)?abstracts?|summary|description|n2", lambda text: len(text) > 100
    ),
    "year": _Meaning("year|yr|y1", _is_year),
    "month": _Meaning("month"),
    "date": _Meaning("date|issued|published(?:at|on|online)?", _is_year),
    "authors": _Meaning("(?:contributor)?authors?|firstauthors|creators?|contributors|a1"),
    "doi": _Meaning("dois?(?:link|url|number)?|do|digitalobjectidentifier"),
    "journal": _Meaning(
        "(?:journal|periodical|source|container|secondary|book|venue)(?:title)?(?:anthologytitle)?"
        "|pubtitle|publication|pub|conference|jf|jo|jn|t2",
        lambda text: not _NO_JOURNAL.search(text) and re.search(r"[^\W\d]", text),
    ),
    "keywords": _Meaning("(?:authors?|identifier)?keywords?|kw"),
    "subtitle": _Meaning("subtitle"),
    # These two only tell papers of one title apart.
    "volume": _Meaning("(?:journal)?vol(?:ume)?|vl"),
    "pages": _Meaning("pages?|pagination|(?:start|first)page|pagestart|bp|sp"),
}
# Where a paper without a DOI of its own may have one. The short names are tags of RIS.
_LINK = r"(?:url|uri|link)s?\d?|ee|extra|notes?|howpublished|eprint|identifier|ur|l[1-4k]|m3|n1|an"
# An unused column is named to the user if its name or its cells look like a missing field.
_RESEMBLES: dict[str, tuple[str, Callable[[str], object]]] = {
    "year": ("year|date", lambda text: len(text) > 3 and _is_year(text)),
    "doi": ("doi", opening_doi),
    "authors": (
        "author|creator|writer|^a[1-4]$",
        re.compile(r"([^\d;,]+, [^\d;,]+(; |$)){2}").match,
    ),
    "journal": ("journal|periodical|venue|source|conference", re.compile(".*Journal").match),
}
_DOI = re.compile(r"(?<![A-Za-z])(?i:doi)(?![a-z])|(?<=[a-z])DOI")
_OF_ANOTHER = re.compile(r"(?i)cit|ref|relat|book|journal|source|data|parent|preprint|has|count")
_PMID = ("pmid", "pubmedid")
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
    # Of all files, or by a file's name or a pattern such as *.txt.
    encoding: str | Mapping[str, str] = "utf-8"
    sheet: str | None = None

    def encoding_of(self, path: Path) -> str:
        if isinstance(self.encoding, str):
            return self.encoding
        names = [name for name in self.encoding if name == path.name or path.match(name)]
        return self.encoding[min(names, key=lambda name: "*" in name)] if names else "utf-8"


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
    # A column to group by is read as it would be without that.
    used = [column for name, column in table.columns.items() if name not in topics]
    sample = table.sample([name for name in table.header if name and name not in used])
    for name, meaning in _MEANINGS.items():
        if name not in table.columns and name not in form.columns:
            named = _named(meaning.word, sample)
            if name == "doi":
                named += [n for n in sample if _DOI.search(n) and not _OF_ANOTHER.search(n)]
            # A bibliography's first entries may lack a field that later ones have.
            fit = [n for n in named if _mostly(meaning.fits, sample[n]) or name_key(n) == name]
            if fit:
                table.use(name, min(fit, key=lambda column: (-len(sample[column]), len(column))))
    if form.columns.get("doi", "") is not None:
        for name in _named(_LINK, sample):
            table.use(LINK + name, name)
    # References may be written in the ids of another column than the one taken for the id.
    for name in table.unused():
        is_cited = "references" in table.columns and _ID.search(name)
        if (is_cited and not _OF_ANOTHER.search(name)) or name_key(name).endswith(_PMID):
            table.use(OTHER_ID + name, name)
    return table


def _named(word: str, names: Collection[str]) -> list[str]:
    pattern = re.compile(f"{_ADDS_NOTHING}(?:{word}){_ADDS_NOTHING}")
    return [name for name in names if pattern.fullmatch(name_key(name[:60]))]


def _mostly(fits: Callable[[str], object], cells: Sequence[str]) -> bool:
    return 2 * sum(bool(fits(cell[:300])) for cell in cells) > len(cells)


def hints(table: Table, filled: Collection[str], form: TableFormat) -> Iterator[str]:
    """For each field that no paper of the table has, the unused columns that may hold it."""
    has = {*form.columns, *("doi" if name.startswith(LINK) else name for name in filled)}
    has |= {"year"} if "date" in has else set()
    missing = [name for name in _RESEMBLES if name not in has]
    sample = table.sample(table.unused()) if missing else {}
    for name in missing:
        word, fits = _RESEMBLES[name]
        named = [n for n, cells in sample.items() if cells and re.search(word, n, re.I)]
        fitting = [n for n, cells in sample.items() if _mostly(fits, cells)]
        if found := sorted({*named, *fitting}, key=lambda n: (n not in fitting, n not in named, n)):
            yield (
                f"{table.path.name} gives no {name}, but {' or '.join(map(repr, found[:3]))} may "
                f"hold that. If so, give `init` or `inspect` --column "
                f"{shlex.quote(f'{name}={found[0]}')}, or set `columns` in the config."
            )


def open_all(paths: Sequence[Path], form: TableFormat) -> list[Table]:
    """Of several files, each need have only some of the columns that the user has named."""
    if len(paths) == 1:
        return [open_papers(paths[0], form)]
    # Text in UTF-8 is also valid in most older encodings, where it reads as other letters.
    if isinstance(form.encoding, str) and not form.encoding.lower().startswith("utf"):
        raise InputError(
            f"Say which of the files are in {form.encoding}, since it would garble the others: "
            f"--encoding {shlex.quote(f'{paths[0].name}={form.encoding}')}, or in a config "
            f"`encoding: {{{paths[0].name}: {form.encoding}}}`. A name may be a pattern, as *.csv."
        )
    tables, found = [], set[str]()
    for path in paths:
        every = Table(path, PAPER_COLUMNS, [], encoding=form.encoding_of(path), sheet=form.sheet)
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
    encoding = form.encoding_of(path)
    return Table(path, spellings | named, [*required, *named], encoding=encoding, sheet=sheet)


def survey(table: Table, form: TableFormat) -> Conventions:
    """Read the table once for its conventions, and stop where it leaves one open."""
    authors, dates, commas = AuthorSurvey(), dict[str, str](), 0
    for record in table.records(
        Funnel(), "survey", ["authors", "keywords", "year", "month", "date"]
    ):
        if not form.author_separator:
            cell = record.cells.get("authors", "")
            authors.add(without_affiliations(cell)[0] if isinstance(cell, str) else cell)
        keywords = record.text("keywords")
        commas += -1 if ";" in keywords or "|" in keywords else "," in keywords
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
    return Conventions(separator, r"[,;|\n]" if commas > 0 else r"[;|\n]", day_first)
