"""Plain lists of ISSNs or DOIs: one to a line, or a column of a table."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.identifiers import doi_in
from doc2lora_lab.corpora.readers.tabular import Table
from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import say

_ISSN = re.compile(r"(?<!\d)(\d{4})[-‐‑–—− ]?(\d{3}[\dX])(?!\d)", re.ASCII)
_ISSN_COLUMNS = {
    "ISSN": ["issn", "issns", "print issn", "issn print", "pissn", "issn_l"],
    "electronic ISSN": ["eissn", "online issn", "issn online", "electronic issn"],
}


def issns_in(text: str) -> list[str]:
    """The ISSNs in a cell, written as OpenAlex does: `1234-567X`."""
    if re.fullmatch(r"[0-9]{5,7}", text):
        # A spreadsheet drops leading zeros. The check digit says whether that is what happened.
        weighted = sum(weight * int(digit) for weight, digit in enumerate(reversed(text), 1))
        text = "" if weighted % 11 else text.zfill(8)
    return ["-".join(halves) for halves in _ISSN.findall(text.upper())]


def read_issns(path: Path, funnel: Funnel) -> list[str]:
    return _read(path, _ISSN_COLUMNS, issns_in, funnel)


def read_dois(path: Path, funnel: Funnel) -> list[str]:
    return _read(path, {"DOI": ["doi", "dois", "di"]}, lambda text: doi_in(text).split(), funnel)


def _read(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    parse: Callable[[str], list[str]],
    funnel: Funnel,
) -> list[str]:
    kind = next(iter(columns))
    stage, values = f"{kind} list", []
    for record in Table(path, columns, [kind], headerless=True).records(funnel, stage):
        found = [value for column in columns for value in parse(record.text(column))]
        if not found:
            funnel.reject(stage, f"no {kind}", path.name, record.location)
        values += found
    if not values:
        raise InputError(f"{path.name} lists no {kind}. Give one a line, or a column named {kind}.")
    if bad := funnel.rejected():
        say(f"Warning: rows skipped in {path.name}: {len(bad):,}, first at {bad[0]['location']}.")
    return list(dict.fromkeys(values))
