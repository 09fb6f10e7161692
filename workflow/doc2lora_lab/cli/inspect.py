"""`doc2lora-lab inspect`: how a papers file is read."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from doc2lora_lab.cli import options
from doc2lora_lab.cli.exploring import PapersFiles

# What each use of a corpus needs, as the names of its counts.
_NEEDS = {
    "next_paper": {"authors": "authors", "first_year": "years"},
    "topic": {"topics": "journals, keywords or topic columns"},
    "collaboration": {"authors": "authors", "first_year": "years"},
    "transform": {"citations": "citations", "with_abstract": "abstracts"},
}
_LISTED_PER_REASON = 5


def inspect(
    papers: PapersFiles,
    citations: options.Citations = None,
    column: options.Columns = None,
    topic_column: options.TopicColumns = None,
    author_separator: options.AuthorSeparator = None,
    day_first: options.DayFirst = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how papers are read: their columns, what is dropped, which benchmarks they allow."""
    from doc2lora_lab.corpora.own.columns import TableFormat
    from doc2lora_lab.corpora.own.papers import read_own_papers
    from doc2lora_lab.corpora.own.records import REMOVED
    from doc2lora_lab.corpora.tables import Corpus

    columns, encodings = options.column_mapping(column), options.encodings(encoding)
    form = TableFormat(columns, topic_column or [], author_separator, day_first, encodings, sheet)
    with tempfile.TemporaryDirectory() as folder, options.advising_options():
        reading = read_own_papers(papers, Path(folder), citations=citations, form=form)
        example = Corpus(Path(folder, "corpus.json")).first_paper()
    counts = reading.manifest["counts"]
    removed = [record for record in reading.rejected if record["stage"] == REMOVED]
    report = counts | {
        "columns": reading.columns,
        "ignored_columns": reading.ignored,
        "hints": reading.hints,
        "example": example,
        "funnel": [stage for stage in reading.manifest["funnel"] if stage["stage"] != REMOVED],
        "rejected": [r for r in _first_of_each_reason(reading.rejected) if r["stage"] != REMOVED],
        "removed": removed,
        "lacking": {
            use: [what for count, what in needs.items() if not counts[count]]
            for use, needs in _NEEDS.items()
        },
    }
    typer.echo(
        json.dumps(report, indent=1) if as_json else "\n".join(_lines(report, len(papers) > 1))
    )


def _first_of_each_reason(rejected: list[dict[str, str]]) -> Iterator[dict[str, str]]:
    listed: Counter[tuple[str, str]] = Counter()
    for record in rejected:
        listed[record["stage"], record["reason"]] += 1
        if listed[record["stage"], record["reason"]] <= _LISTED_PER_REASON:
            yield record


def _lines(report: dict[str, Any], several: bool) -> Iterator[str]:
    years = f", {report['first_year']}-{report['last_year']}" if report["first_year"] else ""
    yield (
        f"{report['papers']:,} papers{years}: {report['with_abstract']:,} with an abstract, "
        f"{report['authors']:,} authors, {report['citations']:,} citations"
    )
    for scheme, classes in report["topics"].items():
        yield f"{classes:,} topics under {scheme}"
    yield "\nColumns"
    for field, name in report["columns"].items():
        yield f"  {field:<14} {name}"
    if report["ignored_columns"]:
        yield f"  {'not used':<14} {', '.join(report['ignored_columns'])}"
    yield from (f"  {hint}" for hint in report["hints"])
    yield "\nOne paper, as read"
    for field, value in report["example"].items():
        if text := " | ".join(value) if isinstance(value, list) else str(value or ""):
            yield f"  {field:<14} {text[:80]}{'...' * (len(text) > 80)}"
    yield "\nRecords"
    for stage in report["funnel"]:
        yield f"  {stage['stage']:<14} {stage['kept']:,} kept of {stage['read']:,}"
        for reason, count in stage["dropped"].items():
            places = [
                (f"{record['file']} " * several + record["location"][:60]).strip()
                for record in report["rejected"]
                if (record["stage"], record["reason"]) == (stage["stage"], reason)
            ]
            yield f"    {count:,} {reason}: {'; '.join(places)}{'; ...' * (count > len(places))}"
    if report["removed"]:
        yield "\nRemoved text (--json lists it all)"
    for reason, count in Counter(record["reason"] for record in report["removed"]).items():
        yield f"  {reason}, in {count:,} record{'s' * (count > 1)}"
        for record in [r for r in report["removed"] if r["reason"] == reason][:_LISTED_PER_REASON]:
            place = f"{record['file']} " * several + record["location"]
            yield f"    {place[:100]}{'...' * (len(place) > 100)}"
    yield "\nBenchmarks"
    for use, lacking in report["lacking"].items():
        verdict = f"not run: no {' and no '.join(lacking)}" if lacking else "has its columns"
        yield f"  {use:<14} {verdict}"
