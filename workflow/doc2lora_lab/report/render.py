"""Writes the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from doc2lora_lab.report.contents import Origins, Report
from doc2lora_lab.report.document import as_document
from doc2lora_lab.report.origins import FORMAT
from doc2lora_lab.report.outline import FIGURES
from doc2lora_lab.report.page import as_page
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import write_text


def render(
    tables: list[str],
    templates: str,
    summaries: list[Path],
    files: list[Path],
    figures: list[Path],
    origins: Path,
    credit: Path,
    page: Path,
    document: Path,
    mixtures: Sequence[Path] = (),
    titles: Sequence[Path] = (),
) -> None:
    """`templates` is their digest, which only the stamp needs."""
    report = Report(
        cast(Origins, _read(origins)),
        credit.read_text("utf-8"),
        {path.stem: Summary.read(path) for path in summaries},
        tables,
        {path.stem: path for path in figures if path.suffix == ".png" and path.stem in FIGURES},
        _read(mixtures[0])["pairs"] if mixtures else [],
        _read(titles[0])["titles"] if titles else {},
        {path.name: path for path in [*files, *figures]},
    )
    write_text(page, as_page(report))
    write_text(document, as_document(report))


def _read(path: Path) -> dict[str, Any]:
    return read_versioned(path, FORMAT)
