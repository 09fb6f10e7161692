"""Text from users and models stays text, whatever it is written into."""

import base64
import hashlib
import re
import unicodedata
from html import escape

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    # A bracket or star that opens a row would be read as an argument of the `\\` before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    # A line may end there, or an address would run into the next column.
    "/": r"\slash{}",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "ο": "o",
}
_SAFE_IN_PDFLATEX = set("–—‘’“”…†±×·°²³µ§ßøØæÆœŒłŁ")
_ACCENTS_IN_PDFLATEX = set("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327")
_STEERING = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def latex(text: str) -> str:
    """For pdfLaTeX with T1 fonts. A character it cannot set is written as its code point."""
    characters = map(_latex_character, unicodedata.normalize("NFC", _one_line(text)))
    return "".join(characters).replace(r"g\_$\theta$", r"$g_\theta$")


def markdown(text: str) -> str:
    """For a paragraph or a table cell, with no markup or HTML left active."""
    entities = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
    # GitHub makes a link of a bare address.
    escaped = re.sub(r"[\\`*_\[\]|$~#]|:(?=//)|(?<=www)\.", r"\\\g<0>", _one_line(text))
    return re.sub("[&<>]", lambda match: entities[match[0]], escaped)


def html(text: str) -> str:
    """For an element's content."""
    return escape(_one_line(text)).replace("g_θ", "g<sub>θ</sub>")


def hashed(source: str) -> str:
    """How a Content-Security-Policy names the one inline script or style that may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def spreadsheet(text: str) -> str:
    """For a CSV field. The apostrophe keeps a spreadsheet from running it as a formula."""
    # Some Pythons' csv module leaves a lone carriage return unquoted, where it would end the row.
    text = re.sub(r"\r\n?", "\n", text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def terminal(text: str, keep_lines: bool = False) -> str:
    """Without the characters that would steer a terminal or reverse the order of its text."""
    lines = text.splitlines() if keep_lines else [_one_line(text)]
    return "\n".join(_STEERING.sub("", line) for line in lines)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if (character.isascii() and character.isprintable()) or character in _SAFE_IN_PDFLATEX:
        return character
    accents = unicodedata.normalize("NFD", character)[1:]
    if character < "\u0180" and accents and _ACCENTS_IN_PDFLATEX.issuperset(accents):
        return character
    if "α" <= character <= "ω" or character in "ΓΔΘΛΞΠΣΦΨΩ":
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.capitalize() if character.isupper() else name}$"
    return f"{{[}}U+{ord(character):04X}{{]}}"
