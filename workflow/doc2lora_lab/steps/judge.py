"""Asks judges what their journals lack. With nothing to ask, it needs no key, network or model."""

import itertools
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.judging.docket import GONE, Docket
from doc2lora_lab.experiments.judging.questions import FAILED, Question, questions_of
from doc2lora_lab.models.endpoint import read_key
from doc2lora_lab.progress import say
from doc2lora_lab.settings.judges import EndpointJudgeSettings, JudgeSettings, JudgingSettings
from doc2lora_lab.steps.call_budget import CallBudget
from doc2lora_lab.steps.generations import write_table
from doc2lora_lab.steps.layout import STORE
from doc2lora_lab.steps.models import (
    description,
    identity,
    named,
    require_unchanged,
    runtime,
    write_record,
)
from doc2lora_lab.store.files import write_text
from doc2lora_lab.store.journals import Journal
from doc2lora_lab.store.receipts import write_receipt

KIND = "verdicts"
_ALGORITHM = 1
"""Raise it when the same judge and prompt would come to another verdict."""
_ASKINGS = 4
"""How often an endpoint is asked while its reply holds no verdict."""


def fetch(model: JudgeSettings, record: Path) -> None:
    write_record(model, record)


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
    docket = model_docket(settings, judging.discipline, device, model, _questions_in(tables))
    with docket.journal.turn():
        docket.refresh()
        _announce(docket)
        if pending := docket.pending():
            require_unchanged(settings, model)
            docket.ask(pending, device=runtime(settings, device)["device"])
    _conclude({docket: description(model)}, tables, judging, retry[0], verdicts, receipt)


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
    dockets = endpoint_dockets(panel, judging.discipline, _questions_in(tables))
    with ExitStack() as turns:
        # In one order everywhere, or two runs could each wait for the other.
        for docket in sorted(dockets, key=lambda docket: docket.journal.key):
            turns.enter_context(docket.journal.turn())
            docket.refresh()
        budget = CallBudget(judging.max_calls)
        _approve(panel, dockets, budget)
        for docket in dockets:
            budget.ask(docket, docket.pending())
        for _, docket in itertools.product(range(_ASKINGS - 1), dockets):
            budget.ask(docket, docket.unreadable())
    models = dict(zip(dockets, map(named, panel), strict=True))
    _conclude(models, tables, judging, retry[0], verdicts, receipt)


def model_docket(
    settings: JudgeSettings, discipline: str, device: str, model: Path, asked: Sequence[Question]
) -> Docket:
    journal = Journal(STORE, KIND, {"algorithm": _ALGORITHM, "judge": identity(model)})
    return Docket(settings.label, settings.judge(discipline, device), journal, asked)


def endpoint_dockets(
    panel: Sequence[EndpointJudgeSettings], discipline: str, questions: Sequence[Question]
) -> list[Docket]:
    """A run would make `len(docket.pending())` calls to each. This only reads the store."""
    return [
        Docket(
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


def _announce(docket: Docket) -> None:
    if docket.damaged:
        say(f"Left out {len(docket.damaged):,} damaged verdicts, the first at {docket.damaged[0]}.")
    say(f"{docket.label}: {len(docket):,} distinct questions, {len(docket.pending()):,} to ask.")


def _approve(
    panel: Sequence[EndpointJudgeSettings], dockets: Sequence[Docket], budget: CallBudget
) -> None:
    """Make sure that all the calls can be made, before any is."""
    for docket in dockets:
        _announce(docket)
    calls = sum(len(docket.pending()) for docket in dockets)
    cap = f"`judging.max_calls` is {budget.cap:,}"
    if budget.spent:
        cap += f", of which this run has made {budget.spent:,}"
    if calls > budget.left:
        raise InputError(
            f"The judges need {calls:,} calls, but {cap}. This job made none. "
            "Raise it, or leave a judge or method out with `skip: [NAME]`."
        )
    for settings, docket in zip(panel, dockets, strict=True):
        if docket.pending():
            read_key(settings.key_variable, settings.model)
    say(f"Making {calls:,} calls to endpoints; {cap}.")


def _conclude(
    dockets: Mapping[Docket, str],
    tables: Sequence[pd.DataFrame],
    judging: JudgingSettings,
    retry: Path,
    verdicts: Sequence[Path],
    receipt: Path,
) -> None:
    """Report what is unanswered, and write each judge's verdicts on each set, in that order.

    Each docket comes with the way in which footnotes name its judge.
    """
    failures: Mapping[str, Counter[str]] = {d.label: Counter(d.reasons()) for d in dockets}
    for label, reasons in failures.items():
        for reason, count in reasons.most_common(5):
            say(f"{label} left {count:,} unanswered: {reason}")
    present = [docket for docket in dockets if not docket.gone]
    if short := [d for d in present if len(d.pending()) > judging.max_unanswered * len(d)]:
        counts = ", ".join(f"{len(d.pending()):,} of {len(d):,} ({d.label})" for d in short)
        raise InputError(
            f"Questions without a verdict: {counts}. The others are kept, so run again to ask "
            "just these, or raise `judging.max_unanswered` to go on without them."
        )
    if any(failures.values()):
        # The token is in the next run's stamp, which is how Snakemake comes to ask again.
        write_text(retry, uuid.uuid4().hex)
    for (docket, table), path in zip(itertools.product(dockets, tables), verdicts, strict=True):
        judged, model = docket.verdicts(table), dockets[docket]
        if docket.gone and (judged["status"] == FAILED).any():
            # A part of a set would weigh the judge's taste on some nodes and methods only.
            write_table(judged.iloc[:0], path, model=model, not_run=[f"the judge {model}: {GONE}"])
        else:
            write_table(judged, path, model=model)
    vouchers = [docket.voucher() for docket in dockets]
    write_receipt(receipt, [], journals=vouchers, unanswered=failures)
