"""BibTeX and BibLaTeX, with their TeX turned into plain text."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import bibtexparser
from bibtexparser.middlewares.names import (
    parse_single_name_into_parts,
    split_multiple_persons_names,
)
from bibtexparser.model import Entry, ParsingFailedBlock, Preamble, String
from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

OPENING = re.compile(r"\s*@[A-Za-z]+\s*[{(]")

# What they would print is told as the reason why an entry was dropped, or changes nothing.
for _library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)

_NEEDS_TEX = re.compile(r"[\\$~]|--|``|''")
# Databases leave these bare, where TeX would read a comment, a table's column or a space.
_BARE = re.compile(r"(?<!\\)[%&#]")
# A whole field on one line, in which Scopus may leave a brace open.
_ONE_LINE = re.compile(r"(?m)^(\w+ ?= ?\{)([^{\n]*+\{.*)(?=\},\n\w+ ?= ?\{)")
_VERBATIM = str.maketrans("", "", "\\{}")
_DOLLAR = re.compile(r"(?<!\\)\$")
_SYMBOLS = {"textless": "<", "textgreater": ">", "textbar": "|", "textquotesingle": "'"}
_SYMBOLS |= {name: name for name in ("TeX", "LaTeX", "BibTeX")}
# The library fails on a link, whose text is what the author wrote.
_LINK = re.compile(r"\\href\s*\{[^{}]*\}")
_MACROS = get_default_latex_context_db()
_MACROS.add_context_category(
    "symbols", [MacroTextSpec(name, text) for name, text in _SYMBOLS.items()], prepend=True
)
# By default, a macro such as \texttt goes together with its argument.
_MACROS.set_unknown_macro_spec(MacroTextSpec("", discard=False))
_TEX = LatexNodes2Text(_MACROS)
# Mendeley and Zotero escape the `\n` and the braces that they were given. \nu is still a letter.
_LINE_BREAK = re.compile(
    r"(?:\$\\backslash\$|\{\\textbackslash\}|\\textbackslash\{\})[nr](?!(?:u|abla|eq|ho|m|ight)\b)"
    r"|(?<!\\)\\n(?![a-z])"
)
_BRACED_WORD = re.compile(r"(?<![\w^])\{([A-Z][\w-]+)\}")
_DEFINITION = re.compile(
    r"\\(?:(?:re)?newcommand|providecommand|def)\{?(\\[A-Za-z]+)\}?\{([^{}]*)\}"
)
# The commonest of the macros that ADS writes for journals. Any other stands for its own name.
_JOURNALS = {
    "aap": "Astronomy and Astrophysics",
    "aj": "The Astronomical Journal",
    "apj": "The Astrophysical Journal",
    "apjl": "The Astrophysical Journal Letters",
    "apjs": "The Astrophysical Journal Supplement Series",
    "araa": "Annual Review of Astronomy and Astrophysics",
    "mnras": "Monthly Notices of the Royal Astronomical Society",
    "nat": "Nature",
    "pasp": "Publications of the Astronomical Society of the Pacific",
    "prl": "Physical Review Letters",
} | {f"pr{part}": f"Physical Review {part.upper()}" for part in "abcde"}
# A volume's DOI, abstract and title are not those of its parts.
_INHERITED = ("author", "year", "month", "date", "journal", "journaltitle", "booktitle", "volume")


def records(text: str) -> Iterator[tuple[str, Any]]:
    """Each entry's columns, or the reason why it has none."""
    library = bibtexparser.parse_string(_ONE_LINE.sub(_balanced, text), parse_stack=[])
    # The library sets apart an entry whose key, or one of whose fields, comes twice.
    blocks = [_inside(block) for block in library.blocks]
    strings, macros = dict[str, str](), dict[str, str]()
    for block in blocks:
        if isinstance(block, String):
            strings[block.key.lower()] = _value(block.value, strings)
        elif isinstance(block, Preamble):
            macros |= dict(_DEFINITION.findall(block.value))

    def fields_of(entry: Entry) -> dict[str, str]:
        fields = {f.key.lower(): _value(f.value, strings) for f in reversed(entry.fields)}
        for name in fields if macros else ():
            fields[name] = re.sub(r"\\[A-Za-z]+", lambda m: macros.get(m[0], m[0]), fields[name])
        return fields

    entries = [(block, fields_of(block)) for block in blocks if isinstance(block, Entry)]
    by_key = {entry.key.lower(): fields for entry, fields in entries}
    keys_are_ids = len({entry.key for entry, _ in entries}) == len(entries)
    parents = {key for _, fields in entries for key in _parents(fields)}
    for block in blocks:
        if isinstance(block, ParsingFailedBlock):
            yield _line(block), "not a whole BibTeX entry (a brace or comma missing?)"
    for entry, fields in entries:
        if entry.key.lower() in parents and entry.entry_type in ("proceedings", "xdata"):
            yield _line(entry), "the volume or data of other entries"
        else:
            columns = _columns(_inheriting(fields, by_key))
            yield _line(entry), columns | {"id": entry.key if keys_are_ids else ""}


def plain_text(tex: str) -> str:
    if not _NEEDS_TEX.search(tex):
        return tex.replace("{", "").replace("}", "")
    tex = _LINE_BREAK.sub(" ", _LINK.sub("", tex))
    dollars = [found.end() for found in _DOLLAR.finditer(tex)]
    if len(dollars) % 2 or all(tex[end : end + 1].isdigit() for end in dollars):
        tex = _DOLLAR.sub(r"\\$", tex)
    tex = re.sub(r"(?<![^\s(])~(?= ?\d)", "∼", _BARE.sub(r"\\\g<0>", tex))
    try:
        return _BRACED_WORD.sub(r"\1", _TEX.latex_to_text(tex))
    except (RecursionError, LookupError, AttributeError, TypeError, ValueError):
        # pylatexenc fails on a macro that lacks its arguments, as in an abstract that was cut.
        return tex.replace("{", "").replace("}", "")


def _balanced(field: re.Match[str]) -> str:
    is_open = field[2].count("{") > field[2].count("}")
    return field[1] + re.sub("[{}]", "", field[2]) if is_open else field[0]


def _line(block: Any) -> str:
    return f"line {(block.start_line or 0) + 1}"


def _parents(fields: dict[str, str]) -> list[str]:
    return re.findall(r"[^\s,]+", f"{fields.get('xdata', '')} {fields.get('crossref', '')}".lower())


def _inheriting(
    fields: dict[str, str], by_key: dict[str, dict[str, str]], depth: int = 3
) -> dict[str, str]:
    for key in _parents(fields)[:10] if depth else ():
        parent = _inheriting(by_key.get(key, {}), by_key, depth - 1)
        parent = {"booktitle": parent.get("title", "")} | parent
        fields = fields | {name: fields.get(name) or parent.get(name, "") for name in _INHERITED}
    return fields


def _inside(block: Any) -> Any:
    while (inner := getattr(block, "ignore_error_block", None)) is not None:
        block = inner
    return block


def _value(written: str, strings: dict[str, str]) -> str:
    """Without its braces or quotes, and with the file's abbreviations written out."""
    written = written.strip()
    if written[:1] + written[-1:] in ("{}", '""') and not re.search(r'[}"]\s*#\s', written):
        return written[1:-1]
    parts = (part.strip() for part in re.split(r"(?<!\\)#", written))
    return "".join(strings.get(part.lower(), part).strip('"') for part in parts)


def _columns(fields: dict[str, str]) -> dict[str, Any]:
    """The fields that are not read here are further columns."""
    unread = dict(fields)

    def first(*names: str) -> str:
        return next(filter(None, [unread.pop(name, "") for name in names]), "")

    people = split_multiple_persons_names(" ".join(first("author", "authors").split()))
    journal = first("journal", "journaltitle", "booktitle")
    if macro := re.fullmatch(r"[{ ]*\\([A-Za-z]+)[{} ]*", journal):
        journal = _JOURNALS.get(macro[1], macro[1])
    columns = {
        "title": plain_text(first("title")),
        "subtitle": plain_text(first("subtitle")),
        "abstract": plain_text(first("abstract")),
        "authors": [plain_text(_surname_first(name)) for name in people],
        "journal": plain_text(journal),
        "keywords": plain_text(" ".join(first("author_keywords", "keywords", "keyword").split())),
    }
    unread["references"] = first("cited-references", "references")
    return columns | {name: text.translate(_VERBATIM) for name, text in unread.items()}


def _surname_first(name: str) -> str:
    """One file often has both `Ann Ng` and `Ng, Ann`."""
    return parse_single_name_into_parts(name, strict=False).merge_last_name_first
