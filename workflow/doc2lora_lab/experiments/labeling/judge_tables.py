"""The tables of the round robin. They read the decisions of `round_robin.decide`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes import round_robin
from doc2lora_lab.experiments.shared.nodes.overlap import by_node, fuzzy_overlap
from doc2lora_lab.experiments.shared.nodes.panel import Panel
from doc2lora_lab.stats.summary import Cell, Summary

WIN_RATE = "Win rate"

_RULE = "A win counts only if both orders agree; anything else is half a point."


def table4(context: TableContext, scores: pd.DataFrame, decisions: pd.DataFrame) -> Summary:
    overlap, words = by_node(context, scores, "overlap"), by_node(context, scores, "words")
    panel = Panel.of_round_robin(decisions, context.whole_panel)
    rates, cells = round_robin.win_rates(panel.counted), []
    if methods := context.judged(overlap):
        names = pd.Series(context.names())[overlap.index]
        row, itself = "Reference name", names.map(lambda name: fuzzy_overlap(name, name))
        cells += [
            Cell(row, "Words", names.str.split().str.len().mean(), show="hundredths"),
            Cell(row, "Fuzzy overlap", itself.mean(), show="value"),
        ]
    measures = {"Fuzzy overlap": overlap, WIN_RATE: rates}
    for method in methods:
        row = context.methods[method]
        length = Cell.of(row, "Words", context.mean(words[method]))
        cells.append(replace(length, show="hundredths"))
        for column, table in measures.items():
            if method not in table:
                cells.append(Cell(row, column, text="not run"))
                continue
            means = table[context.judged(table)].mean().round(12)
            if column == WIN_RATE:
                cells.append(_win_rate(context, decisions, method, table[method]))
            else:
                cells.append(_mean(context, row, column, table[method]))
            cells[-1].rank = int(means.rank(method="min", ascending=False)[method])
    caption = (
        "Labels against the names of their nodes: mean length, token-set overlap, and the share of "
        "judged comparisons won (± bootstrap sd). A label that holds all the name's "
        "words overlaps fully, however long it is."
    )
    notes = [context.error_note(), *context.reference_note(), *_caveats(decisions), *panel.notes()]
    return context.summary("Table 4", caption, cells, "Method", [scores, decisions], notes)


def head_to_head(context: TableContext, decisions: pd.DataFrame) -> Summary:
    """The numbers of Figure 1b."""
    panel = Panel.of_round_robin(decisions, context.whole_panel)
    pairs, rates = round_robin.head_to_head(panel.counted), round_robin.win_rates(panel.counted)
    by_pair, cells = round_robin.pair_rates(panel.counted), []
    for a in (methods := context.judged(rates)):
        row = context.methods[a]
        for b in methods:
            rate, count = pairs.loc[a, b] if (a, b) in pairs.index else (None, None)
            column = context.methods[b]
            cell = _mean(context, row, column, by_pair[a, b]) if count else Cell(row, column)
            cells.append(replace(cell, value=rate, n=count, show="value"))
        cells.append(_win_rate(context, decisions, a, rates[a]))
    caption = f"The rate at which the row beats the column, over judges and nodes. {_RULE}"
    return _summary(context, "Head to head", caption, cells, "Method", decisions, panel.notes())


def win_rates_by_judge(context: TableContext, decisions: pd.DataFrame) -> Summary:
    cells = []
    for judge, own in decisions.groupby("judge", sort=False):
        rates = round_robin.win_rates(own)
        cells += [
            _mean(context.clustered(), context.methods[method], str(judge), rates[method])
            for method in context.judged(rates)
        ]
    cells += [
        Cell(context.methods[method], judge, rate)
        for method, saved in decisions.attrs.get("by_judge", {}).items()
        for judge, rate in saved.items()
    ]
    caption = f"Win rates under each judge (± bootstrap sd). {_RULE}"
    return _summary(context, "Win rates by judge", caption, cells, "Method", decisions)


def against_reference(context: TableContext, decisions: pd.DataFrame) -> Summary:
    decided = decisions[decisions["kind"] == round_robin.REFERENCE].dropna(subset="score")
    cells = []
    for method in context.judged(decided["b"]):
        row, scores = context.methods[method], decided.loc[decided["b"] == method, "score"]
        outcomes = {"Reference wins": 1, "Tie": 0.5, "Method wins": 0}
        cells += [_share(row, column, scores == score) for column, score in outcomes.items()]
        cells.append(Cell.count(row, "Decisions", len(scores)))
    caption = "Each method's label against the reference name itself, which should never lose."
    return _summary(context, "Against the reference", caption, cells, "Method", decisions)


def judge_checks(context: TableContext, decisions: pd.DataFrame) -> Summary:
    cells = [
        cell
        for judge, own in decisions.groupby("judge", sort=False)
        for cell in _checks(str(judge), own)
    ]
    caption = (
        "How far each judge can be trusted to choose between two labels, as in Table 4. Agreement "
        "and ties are over pairs of methods, agreement only where their labels differ. The "
        "reference name should beat an off-topic label, never lose to a method, and tie with "
        "itself. Table 5 asks whether one label fits some papers, and has other controls."
    )
    return _summary(context, "Judge checks", caption, cells, "Judge", decisions)


def _checks(judge: str, decisions: pd.DataFrame) -> Iterator[Cell]:
    decided = decisions.dropna(subset="score")

    def scores(kind: str) -> pd.Series:
        return decided.loc[decided["kind"] == kind, "score"]

    yield Cell.count(judge, "Decisions", len(decided))
    yield Cell.count(judge, "Failed", len(decisions) - len(decided))
    yield _share(judge, "Orders agree", round_robin.orders_agree(decisions))
    yield _share(judge, "Ties", scores(round_robin.METHODS) == 0.5)
    yield _share(judge, "Reference beats off-topic", scores(round_robin.OFF_TOPIC) == 1)
    yield _share(judge, "Reference loses to a method", scores(round_robin.REFERENCE) == 0)
    # Equal labels make both orders one question, which the rule would call a tie whatever is said.
    itself = decided.loc[decided["kind"] == round_robin.ITSELF, "forward"]
    yield _share(judge, "Calls equal labels a tie", itself == "tie")


def _win_rate(
    context: TableContext, decisions: pd.DataFrame, method: str, by_node: pd.Series
) -> Cell:
    """Totals cannot be averaged by node or resampled, but may come with the result of both."""
    row, saved = context.methods[method], decisions.attrs.get("win_rates", {}).get(method)
    return Cell(row, WIN_RATE, *saved) if saved else _mean(context, row, WIN_RATE, by_node)


def _mean(context: TableContext, row: str, column: str, by_node: pd.Series) -> Cell:
    if list(by_node.index) == [round_robin.ALL_NODES]:
        return Cell(row, column, by_node.iloc[0])
    return Cell.of(row, column, context.mean(by_node))


def _share(row: str, column: str, flags: pd.Series) -> Cell:
    return Cell(row, column, flags.mean() if len(flags) else None, n=len(flags), show="percent")


def _caveats(decisions: pd.DataFrame) -> list[str]:
    if round_robin.are_totals(decisions):
        saved = "the win rates and their spreads are the authors' own figures"
        hence = saved if "win_rates" in decisions.attrs else "their rates have no spread"
        return [
            f"Only the judges' totals over all nodes are known, so {hence}. No clustered error "
            "can be had from totals, and no judge can be left out of them."
        ]
    failed = decisions.loc[decisions["score"].isna(), "judge"].value_counts(sort=False)
    counts = ", ".join(f"{count:,} of {judge}" for judge, count in failed.items())
    return [f"Decisions left out because a call failed: {counts}."] if counts else []


def _summary(
    context: TableContext,
    title: str,
    caption: str,
    cells: list[Cell],
    header: str,
    decisions: pd.DataFrame,
    more: Sequence[str] = (),
) -> Summary:
    notes = [*context.reference_note(), *_caveats(decisions), *more]
    return context.summary(title, caption, cells, header, [decisions], notes)
