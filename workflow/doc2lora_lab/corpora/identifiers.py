"""One spelling for each DOI, in Python and in SQL."""

import re
from urllib.parse import unquote

_DOI_PREFIX = r"^\s*((https?://)?(dx\.|www\.)?doi\.org/|doi:\s*)"
_without_prefix = re.compile(_DOI_PREFIX).sub
_DOI = re.compile(r"(?<![\d.])10\.(?:\d{4,9}(?:\.\d+)*|\d+)/(?:(?![,;|]10\.)[^\s\"])+")
# What a link adds to a DOI.
_OF_THE_PAGE = re.compile(r"(?:/(?:full|fulltext|abstract|e?pdf|meta|html))?(?:\.pdf|\.html?)?/?$")
# Cochrane's links hold the DOI of its own entry, which is not the paper's.
_OWN_DOI = re.compile(r"(?:https?://\S*?[/=:]|doi:? ?)?10\.\d{4,9}(?:/|%2f)(?!central/)", re.I)


def bare_doi(doi: str) -> str:
    """`https://doi.org/10.1103/PhysRev.47.777` as `10.1103/physrev.47.777`."""
    return _without_prefix("", doi.lower()).strip()


def doi_in(text: str) -> str:
    """The first DOI in a text or a link, bare. Blank if there is none."""
    text = text.lower().replace("\\", "")
    if is_link := text.startswith("http"):
        text = re.sub(r"(10\.\d+(?:/|%2f)[^\s?&]+)[?&]\S*", r"\1", text[:2000])
    if not (found := _DOI.search(unquote(text))):
        return ""
    doi = found[0].rstrip(".,;'")
    if doi[-1] in ")]}" and not any(bracket in doi for bracket in "([{"):
        doi = doi[:-1]
    return _OF_THE_PAGE.sub("", doi, count=1) if is_link and "doi.org/" not in text else doi


def opening_doi(text: str) -> str:
    """The DOI that a link holds or a note starts with. A later one may be another paper's."""
    return doi_in(text) if _OWN_DOI.match(text) else ""


def bare_doi_sql(column: str) -> str:
    return f"nullif(trim(regexp_replace(lower({column}), '{_DOI_PREFIX}', '')), '')"
