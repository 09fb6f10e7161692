"""The Physics and Astronomy Classification Scheme's codes, as given to papers."""

import re
from collections import Counter
from pathlib import Path

import pyarrow as pa

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.identifiers import bare_doi
from doc2lora_lab.corpora.readers.tabular import Record, Table
from doc2lora_lab.errors import InputError

_STAGE = "PACS rows"
_ASSIGNMENTS = pa.schema({"doi": pa.string(), "rank": pa.int64(), "code": pa.string()})
_CODE_COLUMNS = {
    "pacs": ["PACS1", "pacs", "pacs codes", "pacs code", "pacs numbers", "codes", "code"],
    **{f"pacs{number}": [f"PACS{number}"] for number in range(2, 11)},
}
_CODE = re.compile(r"(\d\d\.\d\d)\.?([-+A-Za-z]{2})?")
# A spreadsheet takes 03.65 and 71.20 for numbers, and saves 3.65 and 71.2, or 3,65 and 71,2.
_NUMBER = re.compile(r"(\d\d?)(?:[.,](\d\d?))?")
_DASHES = str.maketrans("−–‐‑", "----")
_MISSING = {"", "none", "na", "n/a", "#n/a", "nan", "null", "-"}


def read_assignments(path: Path | None, funnel: Funnel) -> pa.Table:
    """Each DOI's codes in order: from columns PACS1, PACS2..., one cell, or a row each."""
    if path is None:
        return _ASSIGNMENTS.empty_table()
    spellings = {"doi": ["doi"], "rank": ["rank", "sequence"], **_CODE_COLUMNS}
    rows, listed = [], Counter[str]()
    for record in Table(path, spellings, ["doi", "pacs"]).records(funnel, _STAGE):
        doi, rank = bare_doi(record.text("doi")), record.text("rank")
        if not doi.startswith("10."):
            funnel.reject(_STAGE, "not a DOI", path.name, record.location)
        elif rank and not (rank.isdecimal() and len(rank) < 5):
            funnel.reject(_STAGE, "the rank is not a whole number", path.name, record.location)
        elif codes := _codes(record, funnel, path):
            first = int(rank) if rank else listed[doi]
            rows += [(doi, first + offset, code) for offset, code in enumerate(codes)]
            listed[doi] += len(codes)
        else:
            funnel.drop(_STAGE, "no code")
    if not rows:
        raise InputError(
            f"{path.name} gives no paper a PACS code ({funnel.losses() or 'no rows'})."
        )
    return pa.table(list(zip(*rows, strict=True)), schema=_ASSIGNMENTS)


def _codes(record: Record, funnel: Funnel, path: Path) -> list[str]:
    codes = []
    for column in _CODE_COLUMNS:
        cell = record.text(column).translate(_DASHES)
        for text in [cell] if _NUMBER.fullmatch(cell) else re.split(r"[\s,;|'\"\[\]]+", cell):
            if text.lower() in _MISSING:
                continue
            funnel.read("PACS codes")
            if code := _code(text):
                codes.append(code)
            else:
                where = f"{record.location}: {text[:40]}"
                funnel.reject("PACS codes", "not a code such as 71.20.Nr", path.name, where)
    return codes


def _code(text: str) -> str | None:
    if number := _NUMBER.fullmatch(text):
        return f"{number[1]:0>2}.{number[2] or '':0<2}"
    code = _CODE.fullmatch(text.removesuffix("."))
    return ".".join(filter(None, code.groups())) if code else None
