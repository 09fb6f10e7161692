"""From summaries to the files that people read."""

from contextlib import suppress
from pathlib import Path

from doc2lora_lab.rendering import escaping
from doc2lora_lab.rendering.macros import as_macros
from doc2lora_lab.rendering.tables import as_csv, as_latex, as_markdown, as_tabular
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.files import write_text


def table(
    origin: str, summary: Path, csv: Path, markdown: Path, latex: Path, tabular: Path, numbers: Path
) -> None:
    """`origin` is said by each table that rests on a model, in every format."""
    content, note = _read(summary, origin)
    write_text(csv, as_csv(content, note))
    write_text(markdown, as_markdown(content))
    write_text(latex, as_latex(content, summary.stem))
    write_text(tabular, as_tabular(content, note))
    write_text(numbers, as_macros(content, summary.stem, note))


def caption(origin: str, summary: str) -> str:
    """As HTML, for Snakemake's report. It also asks for a summary that is to be made or mended."""
    with suppress(Exception):
        content, _ = _read(Path(summary), origin)
        paragraphs = [f"{content.title}. {content.caption}", *content.paragraphs()]
        return "".join(f"<p>{escaping.html(text)}</p>" for text in paragraphs)
    return ""


def _read(summary: Path, origin: str) -> tuple[Summary, str]:
    content = Summary.read(summary)
    if note := origin if content.models and content.has_results else "":
        content.notes.insert(0, note)
    return content, note
