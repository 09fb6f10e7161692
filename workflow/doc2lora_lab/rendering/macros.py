"""A summary's cells as LaTeX macros, so that a manuscript's text follows the run."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from doc2lora_lab.rendering import escaping
from doc2lora_lab.rendering.tables import display
from doc2lora_lab.stats.summary import Cell, Summary

# A macro's own name can hold neither digits nor hyphens, so one macro looks up all the keys.
_OPENING = r"""% \labresult{KEY} prints one of these. A key that is not here is an error.
\providecommand*{\labprefix}{}
\providecommand*{\labdefine}[2]{\def\labnew{#2}%
  \ifcsname labresult/\labprefix#1\endcsname
    \expandafter\ifx\csname labresult/\labprefix#1\endcsname\labnew\else
      \PackageError{doc2lora-lab}{Two runs give \labprefix#1}{Give each a \string\labprefix.}\fi\fi
  \global\expandafter\let\csname labresult/\labprefix#1\endcsname\labnew}
\providecommand*{\labresult}[1]{\ifcsname labresult/#1\endcsname\csname labresult/#1\endcsname
  \else\PackageError{doc2lora-lab}{The run has no result #1}{See the files *-numbers.tex.}\fi}
"""


def as_macros(summary: Summary, name: str, note: str) -> str:
    """`note` says where the numbers come from. LaTeX repeats it as a warning."""
    cells = [(f"{name}/{_key(cell.row)}/{_key(cell.column)}", cell) for cell in summary.cells]
    # Labels may differ in punctuation alone. Such a key could quote the wrong one.
    counts = Counter(key for key, _ in cells)
    texts = {
        f"{name}/caption": summary.caption,
        f"{name}/origin": note,
        f"{name}/notes": " ".join(summary.footnotes()),
        **{
            key + end: text for key, cell in cells if counts[key] == 1 for end, text in _parts(cell)
        },
    }
    lines = [rf"\labdefine{{{key}}}{{{_latex(text)}}}" for key, text in texts.items()]
    if note:
        lines.append(rf"\PackageWarningNoLine{{doc2lora-lab}}{{{name}: {escaping.latex(note)}}}")
    return _OPENING + "\n".join(lines) + "\n"


def _parts(cell: Cell) -> Iterator[tuple[str, str]]:
    """By the ends of their keys, with the digits that the table shows."""
    alone = replace(cell, show="value") if cell.show in ("sd", "interval") else cell
    if text := display(alone):
        yield "", text
    if cell.value is None:
        return
    if cell.sd is not None:
        yield "/sd", display(replace(alone, value=cell.sd, signed=False))
    if cell.low is not None and cell.high is not None:
        ends = ", ".join(display(replace(alone, value=end)) for end in (cell.low, cell.high))
        with_interval = display(replace(cell, show="interval"))
        yield "/interval", with_interval.partition(" ")[2] if alone.show == "value" else f"[{ends}]"
    if cell.n is not None:
        yield "/n", f"{cell.n:,}"


def _key(label: str) -> str:
    """`D2L-small + g_θ` becomes d2l-small-g-theta."""
    spelled = (
        f"-{unicodedata.name(c, '').rpartition(' ')[2]}-" if c.isalpha() and not c.isascii() else c
        for c in unicodedata.normalize("NFKD", label)
        if not unicodedata.combining(c) and c != "'"
    )
    return "-".join(re.findall(r"[a-z0-9]+", "".join(spelled).lower()))


def _latex(text: str) -> str:
    """A number may be quoted inside a formula."""
    return escaping.latex(text).replace("$-$", r"\ensuremath{-}")
