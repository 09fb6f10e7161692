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
from bibtexparser.model import Entry, ParsingFailedBlock, String
from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

OPENING = re.compile(r"\s*@[A-Za-z]+\s*[{(]")

# What they would print is told as the reason why an entry was dropped, or changes nothing.
for _library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)

_NEEDS_TEX = re.compile(r"[\\$~]|--|``|''")
# Databases leave these bare, where TeX would read a comment, a table's column or a space.
_BARE = re.compile(r"(?<!\\)[%&#]")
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


def records(text: str) -> Iterator[tuple[str, Any]]:
    """Each entry's columns, or the reason why it has none."""
    library = bibtexparser.parse_string(text, parse_stack=[])
    # The library sets apart an entry whose key, or one of whose fields, comes twice.
    blocks = [_inside(block) for block in library.blocks]
    strings = {b.key.lower(): b.value for b in blocks if isinstance(b, String)}
    keys = [block.key for block in blocks if isinstance(block, Entry)]
    keys_are_ids = len(set(keys)) == len(keys)
    for block in blocks:
        location = f"line {(block.start_line or 0) + 1}"
        if isinstance(block, ParsingFailedBlock):
            yield location, "not a whole BibTeX entry (a brace or comma missing?)"
        elif isinstance(block, Entry):
            fields = {f.key.lower(): _value(f.value, strings) for f in reversed(block.fields)}
            yield location, {"id": block.key if keys_are_ids else "", **_columns(fields)}


def plain_text(tex: str) -> str:
    if not _NEEDS_TEX.search(tex):
        return tex.replace("{", "").replace("}", "")
    tex = _LINK.sub("", tex)
    dollars = [found.end() for found in _DOLLAR.finditer(tex)]
    if len(dollars) % 2 or all(tex[end : end + 1].isdigit() for end in dollars):
        tex = _DOLLAR.sub(r"\\$", tex)
    tex = re.sub(r"(?<![^\s(])~(?= ?\d)", "∼", _BARE.sub(r"\\\g<0>", tex))
    try:
        return _TEX.latex_to_text(tex)
    except (RecursionError, LookupError, AttributeError, TypeError, ValueError):
        # pylatexenc fails on a macro that lacks its arguments, as in an abstract that was cut.
        return tex.replace("{", "").replace("}", "")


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
    def first(*names: str) -> str:
        return next(filter(None, map(fields.get, names)), "")

    def verbatim(text: str) -> str:
        return re.sub(r"[\\{}]", "", text)

    people = split_multiple_persons_names(" ".join(first("author").split()))
    link = re.search(r"(?<=doi\.org/)10\.\S+", first("url"))
    return {
        "title": plain_text(first("title")),
        "abstract": plain_text(first("abstract")),
        "year": verbatim(first("year")),
        "month": verbatim(first("month")),
        "date": verbatim(first("date")),
        "authors": [plain_text(_surname_first(name)) for name in people],
        "doi": verbatim(first("doi") or (link[0] if link else "")),
        "journal": plain_text(first("journal", "journaltitle", "booktitle")),
        "keywords": plain_text(" ".join(first("author_keywords", "keywords", "keyword").split())),
        "references": verbatim(first("cited-references", "references")),
    }


def _surname_first(name: str) -> str:
    """One file often has both `Ann Ng` and `Ng, Ann`."""
    return parse_single_name_into_parts(name, strict=False).merge_last_name_first
