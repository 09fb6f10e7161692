"""From summaries to the files that people read."""

from pathlib import Path

from doc2lora_lab.rendering.tables import as_csv, as_latex, as_markdown
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.files import write_text

_NO_REPRODUCTION = (
    "Numbered as in the paper, but from other corpora or models: no reproduction of its values."
)


def table(comparable: bool, summary: Path, csv: Path, markdown: Path, latex: Path) -> None:
    """`comparable` is whether any value of the run has a published counterpart."""
    content = Summary.read(summary)
    if content.title.startswith("Table ") and content.has_results and not comparable:
        content.notes.insert(0, _NO_REPRODUCTION)
    write_text(csv, as_csv(content))
    write_text(markdown, as_markdown(content))
    write_text(latex, as_latex(content))
