"""The JSON of CSL, Crossref, OpenAlex, Semantic Scholar and arXiv, whose fields are nested."""

from collections.abc import Iterator
from typing import Any

_LISTS = ("results", "data", "items")
_WRAPPERS = ("message", "citingPaper", "citedPaper")


def papers_in(value: Any) -> Iterator[Any]:
    """The records of an array or of an API's page, or else the value itself."""
    if isinstance(value, dict) and not any("title" in key.lower() for key in value):
        lists = [value[key] for key in _LISTS if _holds_objects(value.get(key))]
        wrapped = [value[key] for key in _WRAPPERS if isinstance(value.get(key), dict)]
        if inner := lists or wrapped:
            yield from papers_in(inner[0])
            return
    if _holds_objects(value):
        for item in value:
            yield from papers_in(item)
    else:
        yield flattened(value) if isinstance(value, dict) else value


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    """With nested fields under the names of columns. A field that is already there stays."""
    if "container-title" not in record and not {dict, list} & {*map(type, record.values())}:
        return record
    index = record.get("abstract_inverted_index")
    date = _at(record, "issued", "date-parts", 0)
    found = {
        "abstract": _uninverted(index) if isinstance(index, dict) else None,
        "date": "-".join(str(part) for part in date if part)
        if isinstance(date, list)
        else _at(record, "issued", "raw")
        or _at(record, "issued", "literal")
        or _at(record, "versions", 0, "created"),
        "authors": [_at(entry, "author") for entry in _list(record, "authorships")],
        "doi": _at(record, "externalIds", "DOI") or _at(record, "externalids", "DOI"),
        "journal": _at(record, "primary_location", "source", "display_name")
        or _at(record, "container-title", 0),
        "volume": _at(record, "biblio", "volume"),
        "pages": _at(record, "biblio", "first_page"),
        "references": [_at(entry, "DOI") for entry in _list(record, "reference")],
        **{
            f"primary {level}": _at(record, "primary_topic", level, "display_name")
            for level in ("subfield", "field")
        },
    }
    given = {key.lower() for key, value in record.items() if value}
    flat = record | {name: value for name, value in found.items() if value and name not in given}
    if "paperId" in record:
        flat["journal"] = _at(record, "journal", "name") or record.get("venue")
        flat["references"] = [_at(entry, "paperId") for entry in _list(record, "references")]
    if "authorships" in record:
        flat["primary_topic"] = _at(record, "primary_topic", "display_name")
        flat["keywords"] = [_at(k, "display_name") or k for k in _list(record, "keywords")]
    if isinstance(published := record.get("published"), dict) and "date-parts" in published:
        del flat["published"]
    if names := [name for name in _list(record, "authors_parsed") if isinstance(name, list)]:
        # A surname, given names, a suffix and then affiliations.
        flat["authors"] = [" ".join(map(str, name[1:2] + name[:1] + name[2:3])) for name in names]
    if people := _list(record, "author"):
        flat["author"] = [_person(entry) for entry in people]
    return flat


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _at(value: Any, *path: str | int) -> Any:
    """What lies at a path, or None. A lone text stands for a list of one."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and value else value
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _list(record: dict[str, Any], key: str) -> list[Any]:
    return value if isinstance(value := record.get(key), list) else []


def _person(entry: Any) -> Any:
    if particle := _at(entry, "non-dropping-particle") or _at(entry, "dropping-particle"):
        return entry | {"family": f"{particle} {entry.get('family', '')}"}
    return _at(entry, "literal") or entry


def _uninverted(index: dict[str, Any]) -> str:
    places = [
        (float(place), word)
        for word in index
        for place in _list(index, word)
        if str(place).removesuffix(".0").isdecimal()
    ]
    return " ".join(word for _, word in sorted(places))
