"""The report's tables and figures as one LaTeX document, for pdfLaTeX."""

from dataclasses import replace

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from doc2lora_lab.rendering import escaping
from doc2lora_lab.rendering.tables import as_latex
from doc2lora_lab.report.contents import AUTHORS, PAPER, Exhibit, Report
from doc2lora_lab.report.outline import TEMPLATES
from doc2lora_lab.stats.summary import Summary


class _Source(str):
    """LaTeX of our own. Whatever else the template prints is escaped."""


def as_document(report: Report) -> str:
    """It reads the figures' PDF files from `../figures`."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        finalize=lambda text: text if isinstance(text, _Source) else escaping.latex(text),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "table": lambda exhibit: _table(exhibit, report.shown(exhibit)),
        "pdf": lambda exhibit: _Source(f"../figures/{report.figures[exhibit.name].stem}.pdf"),
    }
    template = environment.get_template("document.tex")
    return template.render(report=report, paper=PAPER, authors=AUTHORS)


def _table(exhibit: Exhibit, summary: Summary) -> _Source:
    title = ". ".join(filter(None, [exhibit.label, exhibit.subtitle]))
    return _Source(as_latex(replace(summary, title=title)))
