"""The steps that set a run beside the paper.

`data` is the digest of the published values, which only the stamp needs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from doc2lora_lab.corpora.hierarchy import Hierarchy
from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.retrieval.results import Results
from doc2lora_lab.experiments.retrieval.suite import Suite
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.judging.cached_judge import GONE
from doc2lora_lab.paper import comparison, reproduction, rescoring, values, verdicts
from doc2lora_lab.paper.corpora import differences, sized
from doc2lora_lab.paper.decoding_claims import DecodingClaims
from doc2lora_lab.paper.search_claims import search_claims
from doc2lora_lab.paper.setup import Players, Setup
from doc2lora_lab.stats.summary import Summary


def compare(
    setup: Setup,
    data: str,
    corpora: Path,
    tables: list[Path],
    summary: Path,
    printed: Sequence[Path] = (),
) -> None:
    setup, summaries = _as_run(setup, corpora, tables)
    comparison.compare(setup, summaries, values.read_printed(printed)[0]).write(summary)


def compare_printed(
    setup: Setup,
    data: str,
    corpora: Path,
    tables: list[Path],
    summary: Path,
    printed: Sequence[Path] = (),
) -> None:
    setup, summaries = _as_run(setup, corpora, tables)
    final, gaps = values.read_printed(printed)
    if not printed:
        gaps = ["the run does not read the authors' tables; see `--config archive`"]
    reproduction.table(setup, final, summaries, gaps).write(summary)


def compare_corpora(setup: Setup, data: str, corpora: Path, summary: Path) -> None:
    differences(setup, Summary.read(corpora)).write(summary)


def refuse_drift(summary: Path, table: Path) -> None:
    if failure := comparison.failure(Summary.read(summary)):
        raise InputError(f"{failure} See {table}. The run fails because fail_on_drift is set.")


def rescore(
    pacs: Hierarchy,
    data: str,
    published_labels: Path,
    published_lead: Path,
    published_judges: Path,
) -> None:
    rescoring.labels(pacs).write(published_labels)
    rescoring.lead(pacs).write(published_lead)
    rescoring.judges(pacs).write(published_judges)


def check_claims(
    setup: Setup,
    data: str,
    suite: Suite,
    players: Players,
    context: TableContext,
    pair_resamples: int,
    corpora: Path,
    benchmarks: list[Path],
    decodes: list[Path],
    summary: Path,
    evidence: Path,
) -> None:
    counts, results = Summary.read(corpora), Results(suite, *suite.grids()["gains"], benchmarks)
    scores = {f"{path.parent.name}/{path.stem}": pd.read_parquet(path) for path in decodes}
    claims = [
        *search_claims(results, players.spaces),
        *DecodingClaims(context, players, scores, pair_resamples),
    ]
    gaps = (gap for each in scores.values() for gap in each.attrs.get("not_run", []))
    table = verdicts.table(claims, sized(_as_judged(setup, gaps), counts))
    table.notes[1:1] = results.errors()
    table.corpora = counts.corpora
    table.models = [
        *results.summary("", "", [], "").models,
        *(model for each in scores.values() for model in each.attrs.get("models", [])),
    ]
    table.write(summary)
    replace(verdicts.evidence(claims), corpora=table.corpora, models=table.models).write(evidence)


def _as_run(setup: Setup, corpora: Path, tables: list[Path]) -> tuple[Setup, dict[str, Summary]]:
    """The setup without what the run turned out to lack, and the tables by name."""
    summaries = {path.stem: Summary.read(path) for path in tables}
    setup = _as_judged(setup, (gap for each in summaries.values() for gap in each.not_run))
    # Ranks and win rates depend on all the rivals, whatever the config names.
    if table2 := summaries.get("table2"):
        ranked = sum(cell.row == "Mean rank" for cell in table2.cells)
        if ranked not in (0, sum(row == "Mean rank" for row, _ in values.printed("table2"))):
            setup = setup.without("columns")
    table4 = summaries.get("table4")
    if table4 and 0 < len(table4.rows) < len({row for row, _ in values.printed("table4")}):
        stand_ins = {role: label for role, label in setup.stand_ins.items() if role != "field"}
        setup = replace(setup.without("field"), stand_ins=stand_ins)
    return sized(setup, Summary.read(corpora)), summaries


def _as_judged(setup: Setup, not_run: Iterable[str]) -> Setup:
    """A panel that has lost a judge is not the paper's, whatever the config names."""
    if not any(gap.endswith(GONE) for gap in not_run):
        return setup
    departures = tuple(dict.fromkeys([*setup.departures, "judges"]))
    return replace(setup.without("judges"), departures=departures, whole=False)
