"""A summary as a table of the page."""

import html
import re

from doc2lora_lab.rendering import escaping
from doc2lora_lab.rendering.tables import grid
from doc2lora_lab.stats.summary import Summary

_SENTENCE = 32
"""The characters from which a text needs room to wrap."""
_MANY_COLUMNS = 7
_SPREAD = re.compile(r" (± [\d.,]+|\[[\d.,− ]+\])")
_TONES = {
    **dict.fromkeys(["supported", "agrees"], "good"),
    **dict.fromkeys(["contradicted", "drift"], "bad"),
    **dict.fromkeys(["inconclusive", "uninformative"], "open"),
    "not run": "absent",
}


def as_html(summary: Summary, name: str = "") -> str:
    """Its classes let the page align numbers and give sentences room. Rows can be linked to."""
    header, *body = grid(summary, escaping.html, best="<b>{}</b>", second="<u>{}</u>")
    numeric = {cell.column for cell in summary.cells if cell.value is not None}
    prose = {cell.column for cell in summary.cells if len(cell.text) >= _SENTENCE}
    links = {(cell.row, cell.column): cell.link for cell in summary.cells}
    kinds = {
        column: "prose" if column in prose else "number" if column in numeric else "words"
        for column in summary.columns
    }
    longest = max(map(len, summary.rows), default=0)
    first = "prose" if longest >= _SENTENCE else "name"
    looks = {"wordy": prose or longest >= 2 * _SENTENCE, "wide": len(kinds) >= _MANY_COLUMNS}

    def cell(row: str, column: str, text: str) -> str:
        # Where a narrow screen has no room for the header, each cell names its column.
        named = f' data-column="{html.escape(column)}"' if looks["wordy"] else ""
        if text in _TONES:
            text = f'<span class="{_TONES[text]}">{text}</span>'
        elif kinds[column] == "number":
            text = _SPREAD.sub(r" <small>\1</small>", text)
        if link := links.get((row, column)):
            text = f'<a href="#{html.escape(link)}">{text}</a>'
        return f'<td class="{kinds[column]}"{named}>{text}</td>'

    heads = zip([first, *kinds.values()], header, strict=True)
    lines = [
        f'<table class="{" ".join(look for look, has in looks.items() if has)}"><thead><tr>',
        *(f'<th class="{kind}">{head}</th>' for kind, head in heads),
        "</tr></thead><tbody>",
    ]
    for number, (row, (head, *texts)) in enumerate(zip(summary.rows, body, strict=True), 1):
        cells = "".join(cell(row, *each) for each in zip(kinds, texts, strict=True))
        start = f'<tr id="{name}-{number}">' if name else "<tr>"
        lines.append(f'{start}<th scope="row" class="{first}">{head}</th>{cells}</tr>')
    return "\n".join([*lines, "</tbody></table>"])
