"""Several authors, keywords or references in one cell."""

import ast
import re
import warnings
from collections import Counter

from doc2lora_lab.corpora.readers.tabular import Cell

# What spreadsheets, data frames and citation databases write for a missing value.
_MISSING = re.compile(
    r"#?n/?a|nan|null|none|-|\[\]|\[no [\w ]+ (available|found)\]|\[?anonymous\]?|et al\.?|others",
    re.IGNORECASE,
)
_HARD = re.compile(r"[;|]")
_AND = re.compile(r"(?:^| )(?:and|AND|&) ")
_ET_AL = re.compile(r" et al\.?$")
# Where a list of authors was cut.
_ELLIPSIS = re.compile(r"[,;]? ?(?:\.\.\.|…)")
_SUFFIX = re.compile(r"(Jr|Sr|II|III|IV|2nd|3rd)\.?")
_INITIALS = re.compile(r"(?:\w\.[ -]?|\w[ -])*+\w?|\w{2,3}")
# Commas, and a closing full stop that is no part of the last name: Smith JP, Lee K.
_PUBMED = ",."
# Springer has written nothing between names: Ann NgBo Li.
_GLUED = re.compile(r"(?<=[a-zß-ÿ])(?<!\bMac)(?<!\b(?:Mc|De|Di|La|Le))(?=[A-ZÀ-Þ]\S* )")
_NOTHING = "aA"
# The share of a column's telling cells that must agree on what its commas mean.
_AGREEMENT = 0.8


def present(text: str) -> str:
    return "" if _MISSING.fullmatch(text) else text


def items(cell: Cell, separator: str) -> list[str]:
    """The entries of a list, of a printed list such as ['a', 'b'], or of separated text."""
    cell = _printed_list(cell)
    return _tidy(cell if isinstance(cell, list) else re.split(separator, cell))


def author_names(cell: Cell, separator: str) -> list[str]:
    """The names in a cell. `separator` is ';', ',', 'and' or any other literal text."""
    return [name.replace("’", "'") for name in _names(cell, separator)]


def _names(cell: Cell, separator: str) -> list[str]:
    cell = _printed_list(cell)
    if isinstance(cell, list):
        return _tidy([_ELLIPSIS.sub("", name) for name in cell])
    cell = _ELLIPSIS.sub("", cell)
    if separator == _NOTHING:
        return _tidy(_GLUED.split(cell))
    if separator == _PUBMED:
        cell, separator = cell.removesuffix("."), ","
    if separator not in {";", ",", "and"}:
        return _tidy(cell.split(separator))
    text = _ET_AL.sub("", " ".join(cell.split()))
    if separator == ";" or _HARD.search(text):
        names = _HARD.split(text if _HARD.search(text) else _ET_AL.sub("", cell).replace("\n", ";"))
        return _tidy([re.sub(r"^ *(and|&) ", "", name) for name in names])
    if separator == "and":
        return _tidy([name.strip(" ,") for name in _AND.split(text)])
    return _tidy([name for group in _AND.split(text) for name in _comma_parts(group)])


class AuthorSurvey:
    """Finds what separates the names in a column, which one cell often cannot tell."""

    def __init__(self) -> None:
        self._votes: Counter[str] = Counter()
        self.doubtful = ""

    def add(self, cell: Cell) -> None:
        if not isinstance(cell := _printed_list(cell), str):
            return
        cell = _ELLIPSIS.sub("", cell)
        if _HARD.search(cell):
            self._votes["semicolons"] += 1
            return
        self._votes["line breaks"] += "\n" in cell
        groups = [_comma_parts(group) for group in _AND.split(" ".join(cell.split()))]
        longest = max(groups, key=len)
        words = sum(" " not in part for part in longest)
        if len(longest) == 2 and words:
            self._votes["inverted"] += 1  # Smith, John
        elif len(longest) > 2 and 2 * words >= len(longest):
            self._votes["unclear"] += 1  # Smith, John, Lee, Kim
        elif len(longest) > 1:
            self._votes["listed"] += 1  # John Smith, Kim Lee
            self._votes["closed"] += cell.find(".") == len(cell) - 1
        if words and len(longest) > 1:
            self.doubtful = self.doubtful or cell
        self._votes["and"] += len(groups) > 1
        if cell.count(" ") > 1:
            self._votes["glued"] += (
                1 if "," not in cell and _GLUED.search(cell, cell.find(" ")) else -1
            )

    def separator(self) -> str | None:
        """None if the column's commas may part either names or surnames from given names."""
        votes = self._votes
        if votes["glued"] > votes["semicolons"]:
            return _NOTHING
        hard = votes["semicolons"] + votes["line breaks"]
        if hard and hard >= max(votes["and"], votes["listed"]):
            return ";"
        telling = votes["inverted"] + votes["unclear"] + votes["listed"]
        if votes["listed"] >= _AGREEMENT * telling:
            return _PUBMED if votes["closed"] > _AGREEMENT * telling else ","
        return "and" if votes["inverted"] >= _AGREEMENT * telling else None


def _comma_parts(text: str) -> list[str]:
    """Text split at commas, except before initials or a suffix: `Smith, J., Lee, K., Jr.`"""
    parts: list[list[str]] = []
    for part in filter(None, map(str.strip, text.split(","))):
        initials = part.isupper() and _INITIALS.fullmatch(part)
        if parts and (_SUFFIX.fullmatch(part) or (initials and len(parts[-1]) == 1)):
            parts[-1].append(part)
        else:
            parts.append([part])
    return [", ".join(name) for name in parts]


def _printed_list(cell: Cell) -> Cell:
    """The list that a data frame wrote into a CSV cell, or else the cell as it is."""
    if isinstance(cell, list) or not (cell.startswith("[") and cell.endswith("]")):
        return cell
    if re.fullmatch(r"\[[\d, ]*\]", cell):
        return re.findall(r"\d+", cell)
    # Only string literals reach Python's parser. NumPy prints no commas between them.
    literal = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
    if not re.fullmatch(rf"\[\s*(?:(?:{literal})[,\s]*+)++\]", cell):
        return cell
    try:
        with warnings.catch_warnings(action="ignore"):
            texts = [ast.literal_eval(text) for text in re.findall(literal, cell)]
    except (SyntaxError, ValueError):
        return cell
    # JSON escapes a character beyond the first plane as two halves.
    return [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]


def _tidy(texts: list[str]) -> list[str]:
    return [tidy for text in texts if (tidy := present(" ".join(text.split())))]
