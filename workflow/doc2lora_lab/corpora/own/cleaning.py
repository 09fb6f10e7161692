"""A title or abstract without the markup and notices that databases leave in it.

An HTML parser would take `p <0.05 and n> 9`, or the physicist's `<T>`, for a tag. Here a tag is one
that the text also closes, or that cannot be anything else.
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

_YEAR = r"(?:19|20)\d\d\b"
_NOTICE = (
    rf"(?:Crown )?(?i:copyright):? ?(?:[©Ⓒ]|\([cC]\)|{_YEAR})|[©Ⓒ]"
    rf"|\([cC]\) ?(?:{_YEAR},? (?:by |[A-Z])|The Author)"
    r"|\([^()]{0,60}(?:Database Record|\([cC]\) ?\d{4})"
    r"|This article is protected by copyright|All rights reserved|Published by Elsevier"
    rf"|Published {_YEAR}\. This article is|\[ABSTRACT FROM (?:AUTHOR|PUBLISHER)\]"
)
_TAIL = re.compile(rf"""(?<=[.!?)\]"”]) ?(?:{_NOTICE})| (?:Copyright )?© ?{_YEAR}""")
_LONGEST_TAIL = 700
# Scopus has put the notice first, often with no space or full stop after it. A holder's name has
# few words in lower case, so any other such word is already the abstract's.
_IN_A_NAME = r"by|of|the|and|for|de|on|behalf|under|exclusive|licen[cs]ee?|to|part|et|al|authors?"
_HOLDER = r"Authors?|Author\(s\)|IEEE|ACM|SAS|Society|Association|Press|Group"
_HEAD = re.compile(
    rf"(?:Copyright )?©(?:(?:(?!\b(?!(?:{_IN_A_NAME})\b)[a-z]{{2}}).){{0,150}}?"
    rf"(?:\b(?:Ltd|LLC|GmbH|AG|Inc)\b\.?|(?:Ltd|LLC|GmbH|{_HOLDER}|\d{{4}})(?=[A-Z][a-z ])"
    r"|B\.V\.|(?:[a-z)\d]|[A-Z]{3})\.)"
    rf"| ?{_YEAR},?(?: (?:The )?(?:{_HOLDER}))?)"
    r"(?: ?All rights reserved\.?)?(?= ?[A-Z])"
)


def without_markup(text: str) -> str:
    """Tags go and entities become their characters. TeX stays."""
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


def without_notice(abstract: str) -> str:
    """Without a copyright notice at its end or its start."""
    if head := _HEAD.match(abstract):
        abstract = abstract[head.end() :].lstrip()
    for tail in _TAIL.finditer(abstract, max(0, len(abstract) - _LONGEST_TAIL)):
        before = abstract[: tail.start()]
        is_third_item = "(c)" in tail[0][:4] and before.count("(b)") > before.count("(c)")
        if not is_third_item:
            return before.rstrip()
    return abstract


def _character(entity: str) -> str:
    # `html.unescape` would also read `&notes;` as `¬es;`.
    character = html.unescape(entity)
    return character if len(character) <= 2 else entity
