"""From raw files to the canonical tables."""

from pathlib import Path
from typing import Any

from doc2lora_lab.corpora.own.columns import TableFormat
from doc2lora_lab.corpora.own.papers import read_own_papers
from doc2lora_lab.corpora.sources import motor_learning, s2and
from doc2lora_lab.progress import say
from doc2lora_lab.settings.corpora import S2andSource, TableSource
from doc2lora_lab.stages.downloads import downloaded


def read_motor_learning(wheel: Path, manifest: Path) -> None:
    motor_learning.read_motor_learning(downloaded(wheel), manifest.parent)


def read_table(source: TableSource, tables: list[Path], manifest: Path) -> None:
    count = len(source.files())
    papers, citations = tables[:count], tables[count:]
    reading = read_own_papers(
        papers,
        manifest.parent,
        citations=citations[0] if citations else None,
        form=table_format(source),
        attribution=source.attribution,
    )
    _report(reading.manifest, manifest.parent)
    for hint in reading.hints:
        say(f"Warning: {hint}")


def table_format(source: TableSource) -> TableFormat:
    return TableFormat(
        columns=source.columns.given(),
        topic_columns=source.topic_columns,
        author_separator=source.author_separator,
        day_first=source.day_first,
        encoding=source.encoding,
        sheet=source.sheet,
    )


def read_s2and(source: S2andSource, files: list[Path], manifest: Path) -> None:
    written = s2and.read_s2and(
        source.folder or downloaded(files[0]).parent,
        manifest.parent,
        subset=source.subset,
        block=source.block,
        vectors=source.vectors,
        attribution=source.attribution,
    )
    _report(written, manifest.parent)


def _report(manifest: dict[str, Any], folder: Path) -> None:
    say(f"{folder.name}: {manifest['counts']['papers']:,} papers")
    for stage in manifest["funnel"]:
        for reason, count in stage["dropped"].items():
            say(f"  {stage['stage']}: dropped {count:,} of {stage['read']:,}, {reason}")
