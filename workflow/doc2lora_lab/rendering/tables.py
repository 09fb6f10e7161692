"""A summary as CSV, Markdown and LaTeX."""

import csv
import io
from collections.abc import Callable, Iterator

from doc2lora_lab.rendering import escaping, typesetting
from doc2lora_lab.stats.summary import CUT, Cell, Summary

_CSV_COLUMNS = ["row", "column", "value", "sd", "low", "high", "n", "text"]
_EM_PER_CHARACTER = 0.47


def as_csv(summary: Summary, note: str = "") -> str:
    """Tidy: one line per cell, at full precision. Each has the note, so no filter can lose it."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow([*_CSV_COLUMNS, "note"])
    for cell in summary.cells:
        fields = [*(getattr(cell, name) for name in _CSV_COLUMNS), note]
        fields[-1] = f"{note} Cut at the token limit.".strip() if cell.cut else note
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


def as_latex(summary: Summary, name: str = "") -> str:
    """A fragment to `\\input`. With a name, `\\ref{tab:NAME}` gives the number that it prints."""
    escape = escaping.latex
    box = r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.78\textheight}"
    pages = [
        [r"\begin{center}", box, *tabular, r"\end{adjustbox}", r"\end{center}"]
        for tabular in _tabulars(summary)
    ] or [[]]
    if name:
        number = escape(summary.title.removeprefix("Table "))
        pages[0].insert(0, rf"\expandafter\def\csname @currentlabel\endcsname{{{number}}}%")
        pages[0].insert(1, rf"\label{{tab:{name}}}%")
    pages[0].insert(0, rf"\textbf{{{escape(summary.title)}.}} {escape(summary.caption)}\par")
    pages[-1] += [
        rf"{{\footnotesize\raggedright {escape(note)}\par}}" for note in summary.paragraphs()
    ]
    lines = [r"% Needs \usepackage[T1]{fontenc} and \usepackage{adjustbox,array,booktabs}."]
    # In boxes, so that no page ends between the rows and their caption or notes.
    for page in pages:
        lines += [
            r"\par\noindent\begin{minipage}{\linewidth}",
            *page,
            r"\end{minipage}\par\medskip",
        ]
    return "\n".join(lines) + "\n"


def as_tabular(summary: Summary, note: str) -> str:
    """The rows alone, for a manuscript's own float. The note is a last row, so it stays."""
    if summary.cells:
        (lines,) = _tabulars(summary, paged=False, note=note)
    else:
        reasons = escaping.latex(f"Not run: {'; '.join(summary.not_run)}.")
        lines = [r"\begin{tabular}{p{0.9\linewidth}}", reasons, r"\end{tabular}"]
    return "\n".join(
        [r"% Needs \usepackage[T1]{fontenc} and \usepackage{array,booktabs}.", *lines, ""]
    )


def grid(summary: Summary, escape: Callable[[str], str], best: str, second: str) -> list[list[str]]:
    """The header and the rows as escaped text. `best` and `second` are format strings."""
    emphasis = {1: best, 2: second}
    shown = {
        (cell.row, cell.column): emphasis.get(cell.rank or 0, "{}").format(escape(display(cell)))
        for cell in summary.cells
    }
    columns = summary.columns
    header = [escape(name) for name in [summary.row_header, *columns]]
    body = [[escape(row), *(shown.get((row, c), "") for c in columns)] for row in summary.rows]
    return [header, *body]


def display(cell: Cell) -> str:
    if cell.value is None:
        return f"{cell.text} {CUT}" if cell.cut else cell.text
    if cell.show == "count":
        return f"{cell.value:,.0f}"
    if cell.show in ("tenths", "hundredths"):
        return f"{cell.value:.{1 if cell.show == 'tenths' else 2}f}"
    if cell.show == "percent":
        return f"{cell.value:.1%}" if cell.value >= 0.1 else f"{cell.value:.2%}"
    value = decimal(cell.value, cell.signed)
    if cell.show == "sd" and cell.sd is not None:
        return f"{value} ± {decimal(cell.sd)}"
    if cell.show == "interval" and cell.low is not None and cell.high is not None:
        return f"{value} [{_end(cell.low)}, {_end(cell.high)}]"
    return value


def _end(number: float) -> str:
    """Of an interval, which must not seem to reach zero if it does not."""
    if round(number, 3) or not round(number, 4):
        return decimal(number)
    return f"{number:.4f}".replace("0.", ".").replace("-", "−")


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


def _tabulars(summary: Summary, paged: bool = True, note: str = "") -> Iterator[list[str]]:
    if not summary.cells:
        return
    plain, numeric = grid(summary, str, "{}", "{}"), [False, *_numeric_columns(summary)]
    widths = typesetting.column_widths(plain, [not is_number for is_number in numeric])
    columns, header = "", []
    for place, (name, *texts) in enumerate(zip(*plain, strict=True)):
        side, length = "r" if numeric[place] else "l", widths[place] * _EM_PER_CHARACTER
        wrapped = max(map(len, texts)) > widths[place]
        columns += rf">{{\raggedright\arraybackslash}}p{{{length:.1f}em}}" if wrapped else side
        lines = list(map(escaping.latex, typesetting.header_lines(name, widths, place)))
        stack = rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"
        header.append(stack if len(lines) > 1 and not wrapped else escaping.latex(name))
    _, *body = grid(summary, escaping.latex, best=r"\textbf{{{}}}", second=r"\underline{{{}}}")
    # Rows of several lines would run into each other.
    between = [r"\addlinespace[3pt]"] if "p{" in columns else []
    # Narrower than the rows above it, which it would otherwise stretch.
    room = f"@{{}}p{{{sum(widths) * _EM_PER_CHARACTER:.1f}em}}"
    last = rf"\multicolumn{{{len(widths)}}}{{{room}}}{{\footnotesize {escaping.latex(note)}}} \\"
    for page in typesetting.pages(plain[1:], widths) if paged else [slice(None)]:
        rows = [line for row in body[page] for line in [*between, " & ".join(row) + r" \\"]]
        yield [
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", " & ".join(header) + r" \\", r"\midrule", *rows, r"\bottomrule"),
            *([last] if note else []),
            r"\end{tabular}",
        ]
