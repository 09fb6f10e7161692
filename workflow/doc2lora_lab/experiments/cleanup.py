"""From a raw answer to a label. The store keeps raw answers, so a changed rule decodes nothing."""

import re
from typing import Literal

Cleanup = Literal["none", "label", "topic", "sentence"]

_WRAPPING = " \t\"'“”‘’*`-–—"  # noqa: RUF001
_PREFIXES = {
    "label": re.compile(r"^(cluster label|cluster|label|topic|field)\s*(:|-\s|–|—)\s*", re.I),  # noqa: RUF001
    "topic": re.compile(r"^(topic|category|label|field)\s*(:|-\s|–|—)\s*", re.I),  # noqa: RUF001
}
_LEAD_IN = re.compile(
    r"^the (\w+ ){0,2}?(topic|field|category|label|answer)\b[^.]*? (is|are)\b:?\s*", re.I
)


def clean(raw: str, rule: Cleanup, max_chars: int | None = None) -> str:
    """`label` and `topic` keep the first line, `sentence` the first sentence, without a lead-in."""
    text = raw.strip()
    if rule == "none":
        return text[:max_chars]
    if rule == "sentence":
        text = _LEAD_IN.sub("", re.split(r"(?<=[.!?])\s", " ".join(text.split()))[0])
    else:
        text = _PREFIXES[rule].sub("", text.partition("\n")[0].strip(_WRAPPING + "\r"))
    return text[:max_chars].strip(_WRAPPING + ".")
