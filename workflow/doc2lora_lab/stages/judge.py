"""Asks judges what their journals lack. With nothing to ask, it needs no key, network or model."""

import itertools
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pandas as pd

from doc2lora_lab.errors import InputError
from doc2lora_lab.judging.cached_judge import GONE, CachedJudge
from doc2lora_lab.judging.questions import FAILED, Question, questions_of
from doc2lora_lab.models.chat.endpoint import read_key
from doc2lora_lab.progress import say
from doc2lora_lab.runner.call_budget import CallBudget
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.runner.precisions import precision_in_run
from doc2lora_lab.settings.models.judges import (
    EndpointJudgeSettings,
    JudgeSettings,
    JudgingSettings,
)
from doc2lora_lab.stages.generations import write_table
from doc2lora_lab.stages.models import (
    as_recorded,
    description,
    identity,
    named,
    runtime,
    tolerance_of,
    write_record,
)
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.files import write_text
from doc2lora_lab.store.journals import Journal
from doc2lora_lab.store.receipts import write_receipt

KIND = "verdicts"
_ALGORITHM = 1
"""Raise it when the same judge and prompt would come to another verdict."""
_ASKINGS = 4
"""How often an endpoint is asked while its reply holds no verdict."""


def fetch(model: JudgeSettings, record: Path, run: Path | None = None) -> None:
    write_record(model, record, partial(precision_in_run, run) if run else None)


def ask_model(
    settings: JudgeSettings,
    judging: JudgingSettings,
    device: str,
    retry: tuple[Path, str],
    model: Path,
    receipt: Path,
    questions: Sequence[Path] = (),
    verdicts: Sequence[Path] = (),
) -> None:
    """A judge on this machine. It is deterministic, so each question is put once in a run."""
    tables = [pd.read_parquet(path) for path in questions]
    cached = cached_model_judge(settings, judging.discipline, device, model, _questions_in(tables))
    code = code_digest(__name__, settings)

    with cached.journal.turn():
        cached.refresh()
        if cached.unchecked(code) or cached.pending():
            settings = as_recorded(settings, model)
            cached.recheck(STORE, code, tolerance_of(settings, device))
        _announce(cached)
        if pending := cached.pending():
            cached.ask(pending, code=code, **runtime(settings, device))
    _conclude({cached: description(model)}, tables, judging, retry[0], verdicts, receipt)


def ask_endpoints(
    panel: list[EndpointJudgeSettings],
    judging: JudgingSettings,
    retry: tuple[Path, str],
    receipt: Path,
    questions: Sequence[Path] = (),
    verdicts: Sequence[Path] = (),
) -> None:
    """All endpoint judges and question sets in one job, so that the cap holds for their sum."""
    tables = [pd.read_parquet(path) for path in questions]
    cached_judges = cached_endpoint_judges(panel, judging.discipline, _questions_in(tables))
    with ExitStack() as turns:
        # In one order everywhere, or two runs could each wait for the other.
        for cached in sorted(cached_judges, key=lambda cached: cached.journal.key):
            turns.enter_context(cached.journal.turn())
            cached.refresh()
        budget = CallBudget(judging.max_calls)
        _approve(panel, cached_judges, budget)
        for cached in cached_judges:
            budget.ask(cached, cached.pending())
        for _, cached in itertools.product(range(_ASKINGS - 1), cached_judges):
            budget.ask(cached, cached.unreadable())
    models = dict(zip(cached_judges, map(named, panel), strict=True))
    _conclude(models, tables, judging, retry[0], verdicts, receipt)


def cached_model_judge(
    settings: JudgeSettings, discipline: str, device: str, model: Path, asked: Sequence[Question]
) -> CachedJudge:
    journal = Journal(STORE, KIND, {"algorithm": _ALGORITHM, "judge": identity(model)})
    judge = settings.in_precision(without_precision(identity(model))[1]).judge(discipline, device)
    return CachedJudge(settings.label, judge, journal, asked)


def cached_endpoint_judges(
    panel: Sequence[EndpointJudgeSettings], discipline: str, questions: Sequence[Question]
) -> list[CachedJudge]:
    """A run would make `len(cached.pending())` calls to each. This only reads the store."""
    return [
        CachedJudge(
            settings.label,
            settings.judge(discipline),
            Journal(STORE, KIND, {"algorithm": _ALGORITHM, "judge": settings.options()}),
            questions,
        )
        for settings in panel
    ]


def read_questions(files: Sequence[Path]) -> list[Question]:
    return _questions_in([pd.read_parquet(path) for path in files])


def _questions_in(tables: Sequence[pd.DataFrame]) -> list[Question]:
    return [question for table in tables for question in questions_of(table)]


def _announce(cached: CachedJudge) -> None:
    if cached.damaged:
        say(f"Left out {len(cached.damaged):,} damaged verdicts, the first at {cached.damaged[0]}.")
    say(f"{cached.label}: {len(cached):,} distinct questions, {len(cached.pending()):,} to ask.")


def _approve(
    panel: Sequence[EndpointJudgeSettings], cached_judges: Sequence[CachedJudge], budget: CallBudget
) -> None:
    """Make sure that all the calls can be made, before any is."""
    for cached in cached_judges:
        _announce(cached)
    calls = sum(len(cached.pending()) for cached in cached_judges)
    budget.require(calls, "The judges need")
    for settings, cached in zip(panel, cached_judges, strict=True):
        if cached.pending():
            read_key(settings.key_variable, settings.model)
    say(f"Making {calls:,} calls to endpoints; {budget}.")


def _conclude(
    cached_judges: Mapping[CachedJudge, str],
    tables: Sequence[pd.DataFrame],
    judging: JudgingSettings,
    retry: Path,
    verdicts: Sequence[Path],
    receipt: Path,
) -> None:
    """Report what is unanswered, and write each judge's verdicts on each set, in that order.

    Each cached comes with the way in which footnotes name its judge.
    """
    failures: Mapping[str, Counter[str]] = {d.label: Counter(d.reasons()) for d in cached_judges}
    for label, reasons in failures.items():
        for reason, count in reasons.most_common(5):
            say(f"{label} left {count:,} unanswered: {reason}")
    present = [cached for cached in cached_judges if not cached.gone]
    if short := [d for d in present if len(d.pending()) > judging.max_unanswered * len(d)]:
        counts = ", ".join(f"{len(d.pending()):,} of {len(d):,} ({d.label})" for d in short)
        raise InputError(
            f"Questions without a verdict: {counts}. The others are kept, so run again to ask "
            "just these, or raise `judging.max_unanswered` to go on without them."
        )
    if any(failures.values()):
        # The token is in the next run's stamp, which is how Snakemake comes to ask again.
        write_text(retry, uuid.uuid4().hex)
    for (cached, table), path in zip(
        itertools.product(cached_judges, tables), verdicts, strict=True
    ):
        judged, model = cached.verdicts(table), cached_judges[cached]
        if cached.gone and (judged["status"] == FAILED).any():
            # A part of a set would weigh the judge's taste on some nodes and methods only.
            write_table(judged.iloc[:0], path, model=model, not_run=[f"the judge {model}: {GONE}"])
        else:
            write_table(judged, path, model=model)
    entries = [cached.receipt_entry() for cached in cached_judges]
    write_receipt(receipt, [], journals=entries, unanswered=failures)
