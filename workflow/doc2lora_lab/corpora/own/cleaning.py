"""Titles, abstracts and names without the markup and notices that databases leave in them.

An HTML parser would take `p <0.05 and n> 9`, or the physicist's `<T>`, for a tag. Here a tag is one
that the text also closes, or that cannot be anything else. In doubt, text stays.
"""

import html
import re

_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_TAG = re.compile(
    r"""<(?P<closing>/?)(?P<name>[A-Za-z][\w.-]{0,30}(?::[\w.-]{1,30})?)"""
    r"""(?P<attributes>(?:\s+[\w:.-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*+)\s*(?P<empty>/?)>"""
)
_BLOCKS = re.compile(r"p|br|div|sec|title|h\d|[ou]l|li|list|list-item|t[rdh]|abstract\w*|label")
# The same formula again in TeX, and a heading that says nothing.
_REDUNDANT = re.compile(
    r"<((?:mml:)?annotation)\b[^<>]*>[^<]*</\1>|<((?:jats:)?title|h\d)>\s*abstract\W*</\2>", re.I
)
# A line break that a program wrote out as two characters. Elsewhere, `\n` may be TeX.
_WRITTEN_BREAK = re.compile(r"(?<=[.:!?]) ?(?:\\[nr] ?)+(?=[A-Z]|$)")

_YEAR = r"(?:19|20)\d\d\b"
_DATABASE = (
    r"\[(?i:abstract from \w+|extracted from the article|publication abstract)\]"
    r"|\[Copyright &y& \w+\]|\[The dissertation citations contained here.*\]"
    r"|\(ABSTRACT TRUNCATED[ \w]*\)|\([^()]{0,60}Database Record|\[?No abstract (?:is )?available"
    r"|Copyright of .{1,300}? is the property of .{1,300}?(?:content may not|\(Copyright appl).*"
)
_OPENING = (
    rf"(?:Crown )?(?i:copyright)[: ]*(?:[©Ⓒ]|\([cC]\)|{_YEAR})|(?:[A-Z]+ Copyright )?[©Ⓒ]"
    rf"|\([cC]\) ?(?:{_YEAR}|The Author)|\([^()]{{0,60}}\([cC]\) ?{_YEAR}|This journal is ©"
    r"|This article is protected by copyright|(?:Thieme\. )?All rights reserved"
    rf"|Published (?:by (?:Elsevier|Oxford Univ)|on behalf of|{_YEAR}\. This article)|{_DATABASE}"
)
_AFTER_A_SENTENCE = re.compile(rf"""[.!?)\]"”] ?(?={_OPENING})""")
# Within a sentence, © may follow a product's name, so a publisher must be named.
_ANYWHERE = re.compile(
    rf"{_AFTER_A_SENTENCE.pattern}| (?=(?:Copyright )?© ?\d{{4}}[^©(]{{0,99}}"
    r"(?:reserved|Elsevier|Wiley|Springer|IEEE|Author))"
)
_LONGEST_NOTICE, _LONGEST_HOLDERS = 1200, 300
# A sentence of a licence, and an address.
_TERMS = re.compile(
    rf"{_DATABASE}|\b(?:This \w+ (?:is )?(?:an? )?(?i:open.access|protected by|distributed under"
    r"|licensed under|published (?:under|with)|made available under|U\.?S\.? Gov|in the public|©)"
    r"|For (?:commercial re|permission|any queries)|(?:No commercial r|R)e-?use|Unauthori[sz]ed"
    r"|Personal use|(?:Distributed|Published) under|Use permitted|Permission to|Except (?:where|as)"
    r"|under (?:the terms of the|a Creative Commons)|All rights, including|Further distribution"
    r"|Originally published|No claim to|The use, distribution|(?i:medline)®? is the source)"
    r"(?:[^.]|\.(?! [A-Z][a-z]))*+|\S*(?:://|www\.|@|(?i:doi):)\S*"
)
# What a notice says in lower case, beside the names of its holders.
_IN_A_NAME = (
    "by|of|the|and|for|de|on|behalf|under|exclusive|licen[cs](?:ee?|ors)|to|part|et|al|authors?"
    "|all|some|rights|reserved|published|copyright|trading|as|division|company|its|their|or|an?|in"
    "|employers?|see|permissions?|with|hosting|journals?|compilation|owners?|held|publicado|por"
    "|und|der|für|van|la|di|del|[yesc]"
)
# Scopus has put the notice first, often with no space or full stop after it. Any other word in
# lower case is already the abstract's.
_HOLDER = r"Authors?|Author\(s\)|IEEE|ACM|SAS|Society|Association|Press|Group"
_HOLDERS = (
    rf"(?:(?!\b(?!(?:{_IN_A_NAME})\b)[a-z]{{2}}).){{0,150}}?"
    rf"(?:\b(?:Ltd|LLC|GmbH|AG|Inc)\b\.?|(?:Ltd|LLC|GmbH|{_HOLDER}|\d{{4}})(?=[A-Z][a-z ])"
    r"|B\.V\.|(?:[a-z)\d]|[A-Z]{3})\.)"
)
_FIRST_NOTICE = re.compile(
    rf"(?:Copyright )?©(?:{_HOLDERS}| ?{_YEAR},?(?: (?:The )?(?:{_HOLDER}))?)"
    rf"(?: ?(?:Published by|Licensee) {_HOLDERS})?(?: ?All rights reserved\.?)?(?= ?[A-Z])"
)
# Not "Abstract Meaning Representation is", nor "Abstract-level".
_HEADING = re.compile(
    r"(?:Abstract|ABSTRACT)(?: ?[:.—] ?| [-–] |[-–]?(?=[A-Z][a-z ])| (?=(?:The|This|These|We|In|An?"
    r"|(?i:Background|Objectives?|Purpose|Introduction|Aims?))\b))|ABSTRACT (?=[A-Z][a-z])"
)
# Brackets may hold brackets. A long number in them is the author's id.
_AFFILIATION = re.compile(r" ?\((?!\d{6,}\))(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)")


def without_markup(text: str) -> str:
    """Tags go and entities become their characters. TeX stays."""
    if "\\n" in text:
        text = _WRITTEN_BREAK.sub(" ", text).rstrip()
    if "<" not in text and "&" not in text:
        return text
    # Crossref's text is often escaped twice.
    for _ in range(2):
        text = _ENTITY.sub(lambda entity: _character(entity[0]), text)
    text = _REDUNDANT.sub(" ", text)
    closed = {tag["name"].lower() for tag in _TAG.finditer(text) if tag["closing"]}

    def replacement(tag: re.Match[str]) -> str:
        name = tag["name"].lower()
        certain = tag["empty"] or '"' in tag["attributes"] or name.startswith(("jats:", "mml:"))
        opens_paragraph = name == "p" and text[max(0, tag.start() - 2) : tag.start()].strip() in "."
        if not (name in closed or name == "br" or certain or opens_paragraph):
            return tag[0]
        return " " if _BLOCKS.fullmatch(name.rpartition(":")[2]) else ""

    return " ".join(_TAG.sub(replacement, text).split())


def without_notice(abstract: str) -> tuple[str, list[str]]:
    """An abstract without its heading and its first and last notices, and those texts."""
    removed = []
    for pattern in (_HEADING, _FIRST_NOTICE, _HEADING):
        if found := pattern.match(abstract):
            removed.append(found[0].strip())
            abstract = abstract[found.end() :].lstrip()
    opening = _ANYWHERE if "©" in abstract else _AFTER_A_SENTENCE
    # The stop lets a notice be the whole abstract.
    for found in opening.finditer("." + abstract, max(0, len(abstract) - _LONGEST_NOTICE)):
        text, notice = abstract[: found.end() - 1], abstract[found.end() - 1 :]
        is_third_item = notice.startswith("(c)") and text.count("(b)") > text.count("(c)")
        if not is_third_item and _says_nothing_else(notice):
            return text.rstrip(), [*removed, notice]
    return abstract, removed


def _says_nothing_else(notice: str) -> bool:
    rest = _TERMS.sub("", notice)
    words = re.findall(r"(?<![\w'’.-])[^\W\d_]+", rest)
    return len(rest) <= _LONGEST_HOLDERS and all(
        word[0].isupper() or re.fullmatch(_IN_A_NAME, word) for word in words
    )


def without_affiliations(authors: str) -> tuple[str, list[str]]:
    """Names without what follows them in brackets, and those texts."""
    removed = _AFFILIATION.findall(authors) if "(" in authors else []
    return _AFFILIATION.sub("", authors) if removed else authors, removed


def _character(entity: str) -> str:
    # `html.unescape` would also read `&notes;` as `¬es;`.
    character = html.unescape(entity)
    return character if len(character) <= 2 else entity
