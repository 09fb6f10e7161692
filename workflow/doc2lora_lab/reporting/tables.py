"""A summary as CSV, Markdown, LaTeX and HTML."""

import csv
import io
from collections.abc import Callable

from doc2lora_lab.reporting import escaping
from doc2lora_lab.stats.summary import Cell, Summary

_CSV_COLUMNS = ["row", "column", "value", "sd", "low", "high", "n", "text"]
_WRAP_FROM = 32
_ROWS_ON_A_PAGE = 40


def as_csv(summary: Summary) -> str:
    """Tidy: one line per cell, at full precision."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(_CSV_COLUMNS)
    for cell in summary.cells:
        fields = [getattr(cell, name) for name in _CSV_COLUMNS]
        writer.writerow(escaping.spreadsheet(f) if isinstance(f, str) else f for f in fields)
    return stream.getvalue()


def as_markdown(summary: Summary) -> str:
    escape = escaping.markdown
    blocks = [f"**{escape(summary.title)}.** {escape(summary.caption)}"]
    if summary.cells:
        header, *body = grid(summary, escape, best="**{}**", second="<u>{}</u>")
        rule = [":--", *("--:" if numeric else ":--" for numeric in _numeric_columns(summary))]
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *body]))
    return "\n\n".join([*blocks, *map(escape, summary.footnotes())]) + "\n"


def as_latex(summary: Summary) -> str:
    """A fragment to `\\input`."""
    escape = escaping.latex
    header, *body = grid(summary, escape, best=r"\textbf{{{}}}", second=r"\underline{{{}}}")
    pages = [
        [
            r"\begin{center}",
            r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.85\textheight}",
            rf"\begin{{tabular}}{{l{_latex_columns(summary)}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(line) + r" \\" for line in body[start : start + _ROWS_ON_A_PAGE]),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{center}",
        ]
        for start in range(0, len(body), _ROWS_ON_A_PAGE)
    ]
    lines = [
        r"% Needs \usepackage[T1]{fontenc} and \usepackage{adjustbox,array,booktabs}.",
        # One box, so that no page ends between the caption and the first rows.
        r"\par\noindent\begin{minipage}{\linewidth}",
        rf"\textbf{{{escape(summary.title)}.}} {escape(summary.caption)}\par",
        *(pages[0] if pages else []),
        r"\end{minipage}\par\medskip",
        *(line for page in pages[1:] for line in page),
    ]
    lines += [rf"{{\footnotesize\noindent {escape(note)}\par}}" for note in summary.footnotes()]
    return "\n".join(lines) + "\n"


def as_html(summary: Summary) -> str:
    """A fragment for a page. Columns of numbers have the class `number`, footnotes `note`."""
    escape = escaping.html
    lines = [f"<figcaption><b>{escape(summary.title)}.</b> {escape(summary.caption)}</figcaption>"]
    if summary.cells:
        header, *body = grid(summary, escape, best="<b>{}</b>", second="<u>{}</u>")
        kinds = ["", *(' class="number"' * numeric for numeric in _numeric_columns(summary))]

        def row(texts: list[str], tag: str) -> str:
            cells = (
                f"<{tag}{kind}>{text}</{tag}>" for kind, text in zip(kinds, texts, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        lines += ["<table>", f"<thead>{row(header, 'th')}</thead>", "<tbody>"]
        lines += [*(row(texts, "td") for texts in body), "</tbody>", "</table>"]
    lines += [f'<p class="note">{escape(note)}</p>' for note in summary.footnotes()]
    return "\n".join(["<figure>", *lines, "</figure>"]) + "\n"


def grid(summary: Summary, escape: Callable[[str], str], best: str, second: str) -> list[list[str]]:
    """The header and the rows as escaped text. `best` and `second` are format strings."""
    emphasis = {1: best, 2: second}
    shown = {
        (cell.row, cell.column): emphasis.get(cell.rank or 0, "{}").format(escape(_display(cell)))
        for cell in summary.cells
    }
    columns = summary.columns
    header = [escape(name) for name in [summary.row_header, *columns]]
    body = [[escape(row), *(shown.get((row, c), "") for c in columns)] for row in summary.rows]
    return [header, *body]


def _display(cell: Cell) -> str:
    if cell.value is None:
        return cell.text
    if cell.show == "count":
        return f"{cell.value:,.0f}"
    if cell.show == "hundredths":
        return f"{cell.value:.2f}"
    if cell.show == "percent":
        return f"{cell.value:.1%}" if cell.value >= 0.1 else f"{cell.value:.2%}"
    value = decimal(cell.value, cell.signed)
    if cell.show == "sd" and cell.sd is not None:
        return f"{value} ± {decimal(cell.sd)}"
    if cell.show == "interval" and cell.low is not None and cell.high is not None:
        return f"{value} [{decimal(cell.low)}, {decimal(cell.high)}]"
    return value


def decimal(number: float, signed: bool = False) -> str:
    """As the paper prints them: .642, +.069, 2.40."""
    size = abs(number)
    digits = f"{size:.3f}".removeprefix("0") if size < 1.5 else f"{size:,.2f}"
    if not round(size, 3):
        return digits
    return ("−" if number < 0 else "+" if signed else "") + digits


def _numeric_columns(summary: Summary) -> list[bool]:
    numeric = {cell.column for cell in summary.cells if cell.value is not None}
    return [column in numeric for column in summary.columns]


def _latex_columns(summary: Summary) -> str:
    wide = {cell.column for cell in summary.cells if len(cell.text) >= _WRAP_FROM}
    wrapped = (
        rf">{{\raggedright\arraybackslash}}p{{{max(0.25, 0.8 / max(len(wide), 1)):.2f}\linewidth}}"
    )
    return "".join(
        wrapped if column in wide else "r" if numeric else "l"
        for column, numeric in zip(summary.columns, _numeric_columns(summary), strict=True)
    )
