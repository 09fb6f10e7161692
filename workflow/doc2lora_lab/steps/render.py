"""From summaries to the files that people read."""

from pathlib import Path

from doc2lora_lab.reporting.tables import as_csv, as_latex, as_markdown
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.files import write_text


def table(summary: Path, csv: Path, markdown: Path, latex: Path) -> None:
    content = Summary.read(summary)
    write_text(csv, as_csv(content))
    write_text(markdown, as_markdown(content))
    write_text(latex, as_latex(content))
