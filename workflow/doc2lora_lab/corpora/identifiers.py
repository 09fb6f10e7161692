"""One spelling for each DOI, in Python and in SQL."""

import re

_DOI_PREFIX = r"^\s*((https?://)?(dx\.|www\.)?doi\.org/|doi:\s*)"
_without_prefix = re.compile(_DOI_PREFIX).sub


def bare_doi(doi: str) -> str:
    """`https://doi.org/10.1103/PhysRev.47.777` as `10.1103/physrev.47.777`."""
    return _without_prefix("", doi.lower()).strip()


def bare_doi_sql(column: str) -> str:
    return f"nullif(trim(regexp_replace(lower({column}), '{_DOI_PREFIX}', '')), '')"
