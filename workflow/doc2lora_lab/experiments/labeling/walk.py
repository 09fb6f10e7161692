"""The magnitude walk: one document's point, decoded as it shrinks towards the origin."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.tabular import Table
from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.requests import Group, Planned, RequestBuilder
from doc2lora_lab.stages.generations import with_cuts
from doc2lora_lab.stats.summary import Cell, Summary

MAX_DOCUMENTS = 50

_SPELLINGS = {"name": ["name", "id", "title"], "text": ["text", "abstract"]}


def read_documents(path: Path) -> dict[str, str]:
    """Texts by name, from a table with those two columns."""
    funnel, documents = Funnel(), dict[str, str]()
    for record in Table(path, _SPELLINGS, _SPELLINGS).records(funnel, "documents"):
        name, text = record.text("name"), record.text("text")
        if not name or not text or name in documents:
            raise InputError(
                f"{path.name}, {record.location}: give each document a text and a name of its own."
            )
        if len(documents) == MAX_DOCUMENTS:
            raise InputError(f"{path.name} has over {MAX_DOCUMENTS} documents. Keep a few.")
        documents[name] = text
    for row in funnel.rejected():
        raise InputError(f"{path.name}, {row['location']}: {row['reason']}. Correct that row.")
    if not documents:
        raise InputError(f"{path.name} has no documents. Add a row with a name and a text.")
    return documents


def plan(
    builder: RequestBuilder, documents: Mapping[str, str], scales: Sequence[float]
) -> Iterator[Planned]:
    for name, text in documents.items():
        document = Group((name,), (text,), (1.0,))
        for scale in sorted(set(scales), reverse=True):
            yield Planned(
                builder.method, builder.request(document, scale=scale), {"document": name}
            )


def table(title: str, steps: pd.DataFrame, notes: Sequence[str], not_run: Sequence[str]) -> Summary:
    """`steps` are the walk's generations."""
    several = steps["method"].nunique() > 1
    cells = [
        Cell(f"{label}, {scale:g}" if several else f"{scale:g}", document, text=text, cut=cut)
        for label, scale, document, text, cut in _rows(steps)
    ]
    caption = "What a document's point decodes to when it is multiplied by α."
    models = list(steps["model"].unique())
    header = "Method, α" if several else "α"
    return Summary(
        title, caption, cells, header, [], models, list(notes if cells else []), list(not_run)
    )


def figure1d(steps: pd.DataFrame, not_run: Sequence[str], notes: Sequence[str] = ()) -> Summary:
    """One cell per step, with its scale as the value."""
    cells = [
        Cell(document, label, scale, text=text) for label, scale, document, text, _ in _rows(steps)
    ]
    models = list(steps["model"].unique())
    remarks = list(notes if cells else [])
    return Summary("Figure 1d", "", cells, "Document", [], models, remarks, list(not_run))


def _rows(steps: pd.DataFrame) -> Iterator[tuple[str, float, str, str, bool]]:
    columns = ["method_label", "scale", "document", "text", "cut"]
    return with_cuts(steps).reindex(columns=columns).itertuples(index=False)
