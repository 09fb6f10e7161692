"""An experiment's plan on disk: a folder that its planner writes and all later stages read.

`requests.json` holds digests in the place of texts, and is read without pandas or pyarrow. The
texts are in `members.parquet` and `references.parquet`, which must not be passed on.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.methods.cleanup import Cleanup
from doc2lora_lab.methods.requests import Group, Planned, Request, batched
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import digest_of, read_json, write_json

FORMAT = 1
_REQUESTS, _MEMBERS, _REFERENCES = "requests.json", "members.parquet", "references.parquet"
_GROUPS_AT_ONCE = 32


class Entry(NamedTuple):
    """A planned request without its texts."""

    method: str
    parts: dict[str, Any]
    tags: dict[str, Any]
    among: list[str]
    cleanup: Cleanup
    max_chars: int | None
    family: str
    """The same for requests on the same texts, which go to one job and one batch."""


def write_plan(
    folder: Path,
    planned: Iterable[Planned],
    references: Mapping[str, str] | None = None,
    **notes: Any,
) -> None:
    """`references` are other texts for the scorer to embed, by ids of the planner's choosing.
    `notes` are whatever else it has to tell the stage that scores."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    entries, groups, families = [], dict[str, Group](), dict[str, str]()
    for method, request, tags in planned:
        members, among = request.members, [group.digest for group in request.among]
        groups |= {g.digest: g for g in (members, request.match, *request.among) if g is not None}
        if members.digest not in families:
            families[members.digest] = digest_of(members.text_digests)
        parts = request.key_parts()
        family = parts.get("among") or families[members.digest]
        entries.append(
            Entry(method, parts, dict(tags), among, request.cleanup, request.max_chars, family)
        )

    folder.mkdir(parents=True, exist_ok=True)
    strings = pa.list_(pa.string())
    schema = pa.schema(
        {"digest": pa.string(), "ids": strings, "texts": strings, "weights": pa.list_(pa.float64())}
        | {"point": pa.binary()}
    )
    with pq.ParquetWriter(folder / _MEMBERS, schema, compression="zstd") as writer:
        for some in batched(list(groups.values()), _GROUPS_AT_ONCE):
            columns = {name: [getattr(group, name) for group in some] for name in schema.names}
            writer.write_table(pa.table(columns, schema))
    texts = {"id": list(references or {}), "text": list((references or {}).values())}
    pq.write_table(
        pa.table(texts, pa.schema(dict.fromkeys(texts, pa.string()))), folder / _REFERENCES
    )
    requests = [entry._asdict() for entry in entries]
    write_json(folder / _REQUESTS, {"format": FORMAT, "notes": notes, "requests": requests})


def read_entries(folder: Path) -> list[Entry]:
    return [Entry(**entry) for entry in read_versioned(folder / _REQUESTS, FORMAT)["requests"]]


def members_file(folder: Path) -> Path:
    return folder / _MEMBERS


def read_notes(folder: Path) -> dict[str, Any]:
    return read_json(folder / _REQUESTS)["notes"]


def read_references(folder: Path) -> dict[str, str]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(folder / _REFERENCES) as file:
        return dict(zip(*file.read().to_pydict().values(), strict=True))


def read_groups(folder: Path, digests: Iterable[str], texts: bool = True) -> dict[str, Group]:
    import pyarrow.parquet as pq

    wanted, groups = set(digests), {}
    columns = ["digest", "ids", "weights", *(["texts"] if texts else [])]
    with pq.ParquetFile(folder / _MEMBERS) as file:
        # A plan that an earlier version wrote has no points.
        points = ["point"] if texts and "point" in file.schema_arrow.names else []
        for batch in file.iter_batches(_GROUPS_AT_ONCE, columns=columns + points):
            for row, digest in enumerate(batch["digest"].to_pylist()):
                if digest in wanted:
                    lists: dict[str, Any] = {c: tuple(batch[c][row].as_py()) for c in columns[1:]}
                    groups[digest] = Group(**lists, **{c: batch[c][row].as_py() for c in points})
    return groups


def read_texts(folder: Path) -> Iterator[str]:
    """The texts of all the plan's members."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(folder / _MEMBERS) as file:
        for batch in file.iter_batches(_GROUPS_AT_ONCE, columns=["texts"]):
            yield from set(batch["texts"].flatten().to_pylist())


def read_requests(folder: Path, entries: Sequence[Entry]) -> list[Request]:
    digests = [d for e in entries for d in (e.parts["members"], e.parts.get("match"), *e.among)]
    groups = read_groups(folder, filter(None, digests))

    def request(entry: Entry) -> Request:
        named: dict[str, Any] = {
            key: groups[entry.parts[key]] for key in ("members", "match") if key in entry.parts
        }
        named["among"] = tuple(groups[digest] for digest in entry.among)
        return Request(**entry.parts | named)

    return [request(entry) for entry in entries]
