"""One spelling for each DOI, in Python and in SQL."""

import re

_DOI_PREFIX = r"^\s*((https?://)?(dx\.|www\.)?doi\.org/|doi:\s*)"


def bare_doi(doi: str) -> str:
    """`https://doi.org/10.1103/PhysRev.47.777` as `10.1103/physrev.47.777`."""
    return re.sub(_DOI_PREFIX, "", doi.lower()).strip()


def bare_doi_sql(column: str) -> str:
    return f"nullif(trim(regexp_replace(lower({column}), '{_DOI_PREFIX}', '')), '')"
