"""From summaries to the files that people read."""

from pathlib import Path

from doc2lora_lab.rendering.tables import as_csv, as_latex, as_markdown
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.files import write_text


def table(origin: str, summary: Path, csv: Path, markdown: Path, latex: Path) -> None:
    """`origin` is said by each table that rests on a model, in every format."""
    content = Summary.read(summary)
    if note := origin if content.models and content.has_results else "":
        content.notes.insert(0, note)
    write_text(csv, as_csv(content, note))
    write_text(markdown, as_markdown(content))
    write_text(latex, as_latex(content))
