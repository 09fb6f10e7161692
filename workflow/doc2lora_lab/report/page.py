"""The report as one HTML file that needs no other, and may load none."""

import base64
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from doc2lora_lab.rendering import escaping
from doc2lora_lab.report.contents import AUTHORS, PAPER, Report
from doc2lora_lab.report.html_table import as_html
from doc2lora_lab.report.outline import TEMPLATES

_MEDIA_TYPES = {
    ".png": "image/png",
    ".pdf": "application/pdf",
    ".csv": "text/csv;charset=utf-8",
    ".tex": "application/x-tex",
}
_MARKDOWN = [
    "heading",
    "list",
    "code",
    "fence",
    "emphasis",
    "backticks",
    "link",
    "escape",
    "entity",
]


def as_page(report: Report) -> str:
    style, script = ((TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; img-src data:; style-src {escaping.hashed(style)}; "
        f"script-src {escaping.hashed(script)}; base-uri 'none'; form-action 'none'"
    )
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "table": lambda exhibit: Markup(as_html(report.shown(exhibit), exhibit.name)),
        "text": lambda text: Markup(escaping.html(text)),
        "reason": _reason,
        "embedded": _embedded,
        "credit": _credit,
    }
    return environment.get_template("page.html").render(
        report=report,
        paper=PAPER,
        authors=AUTHORS,
        policy=policy,
        style=Markup(style),
        script=Markup(script),
    )


def _credit(text: str) -> Markup:
    """Of Markdown, neither HTML nor images. Its headings go below the page's own."""
    parser = MarkdownIt("zero").enable(_MARKDOWN)
    tokens = parser.parse(text)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h4" if token.tag == "h1" else "h5"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _reason(text: str) -> Markup:
    """With the settings that it names in backticks set as code."""
    return Markup(re.sub("`([^`<]+)`", r"<code>\1</code>", escaping.html(text)))


def _embedded(file: Path) -> str:
    return f"data:{_MEDIA_TYPES[file.suffix]};base64,{base64.b64encode(file.read_bytes()).decode()}"
