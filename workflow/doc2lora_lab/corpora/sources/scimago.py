"""Journals by area and quartile, from exports of the SCImago Journal & Country Rank."""

import difflib
from collections.abc import Collection, Sequence
from pathlib import Path

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.id_lists import issns_in
from doc2lora_lab.corpora.readers.tabular import Table, name_key
from doc2lora_lab.errors import InputError

_STAGE = "Scimago rows"
_COLUMNS = {
    "source": ["Sourceid"],
    "issn": ["Issn"],
    # An export of one category has that category's quartile, and any other the best of them all.
    "quartile": ["SJR Best Quartile", "SJR Quartile", "Quartile"],
    "areas": ["Areas"],
}
_QUARTILES = {"Q1", "Q2", "Q3", "Q4", "-", ""}


def read_scimago(
    paths: Sequence[Path], area: str | None, quartiles: Collection[str], funnel: Funnel
) -> dict[str, list[str]]:
    """The ISSNs, by Scimago's source id, of the journals that qualify in any of the exports."""
    journals: dict[str, list[str]] = {}
    seen_areas = set()
    required = ["issn", "quartile", *(["areas"] if area else [])]
    for path in paths:
        for record in Table(path, _COLUMNS, required).records(funnel, _STAGE):
            # Names of areas hold commas, so only a semicolon parts them.
            areas = {name.strip() for name in record.text("areas").split(";")} - {""}
            seen_areas |= areas
            quartile, issns = record.text("quartile").upper(), issns_in(record.text("issn"))
            if quartile not in _QUARTILES:
                funnel.reject(_STAGE, "not a quartile", path.name, record.location)
            elif area and not areas:
                funnel.reject(_STAGE, "no area", path.name, record.location)
            elif area and name_key(area) not in map(name_key, areas):
                funnel.drop(_STAGE, "in another area")
            elif quartile not in quartiles:
                funnel.drop(_STAGE, f"not in {' or '.join(quartiles)}")
            elif not issns:
                funnel.reject(_STAGE, "no ISSN", path.name, record.location)
            else:
                # A spreadsheet may have grouped the id's digits.
                source = name_key(record.text("source").removesuffix(".0")) or min(issns)
                if source in journals:
                    funnel.drop(_STAGE, "journal already listed")
                journals[source] = sorted({*journals.get(source, ()), *issns})
    if not journals:
        close = difflib.get_close_matches(area or "", seen_areas - {area}, n=1, cutoff=0.4)
        hint = f" Did you mean the area {close[0]!r}?" if close else ""
        names = ", ".join(path.name for path in paths)
        raise InputError(f"No journal in {names} qualifies ({funnel.losses() or 'no rows'}).{hint}")
    return dict(sorted(journals.items()))
