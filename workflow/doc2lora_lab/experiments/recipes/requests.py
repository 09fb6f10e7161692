"""The two documents at each weight, under each question."""

from pathlib import Path

from doc2lora_lab.corpora.readers.documents import read_text_file
from doc2lora_lab.experiments.shared.pairs import sampling
from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Paper, Planned, RequestBuilder


def plan(
    builders: dict[str, RequestBuilder],
    weights: int,
    origin: str,
    documents: list[Path],
    plan: Path,
) -> None:
    """`builders` are by the heading of their column."""
    a, b = map(read_document, documents)
    planned = [
        Planned(builder.method, builder.mixture(a, b, weight), {"asked": asked, "weight_b": weight})
        for weight in sampling.weights(weights)
        for asked, builder in builders.items()
    ]
    write_plan(plan, planned, documents=[f"A is {a.paper_id} and B is {b.paper_id}{origin}."])


def read_document(path: Path) -> Paper:
    """A text file, as a paper whose title is the whole text."""
    return Paper(path.name, read_text_file(path), None)
