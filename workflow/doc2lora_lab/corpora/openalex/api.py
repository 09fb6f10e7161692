"""Works from the OpenAlex API. Every page is kept on disk, so no request is paid for twice."""

import gzip
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import msgspec
import tenacity

from doc2lora_lab.corpora.database import database
from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.openalex.selection import Query, Selection
from doc2lora_lab.corpora.openalex.works import FIELDS, WORKS, work_row, write_rows
from doc2lora_lab.corpora.readers.records import BadRecord, check_size, decode
from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import Progress
from doc2lora_lab.store.files import atomic, digest_of

KEY_VARIABLE = "OPENALEX_API_KEY"

_STAGE = "API records"
_FILTERS = {"issn": "primary_location.source.issn", "doi": "doi", "id": "ids.openalex"}
_SELECT = ",".join(dict.fromkeys(field.partition(".")[0] for field in FIELDS))
# The service's limits: 100 results a page, 100 values a filter, 100 requests a second, and URLs of
# 4,094 bytes, of which a cursor and the other parameters take up to 700.
_PER_PAGE = 100
_VALUES_PER_FILTER = 100
_SECONDS_BETWEEN_REQUESTS = 0.011
_FILTER_BYTES = 3300
_RETRY_SECONDS = (1, 4, 15, 60, 120)


class _PassingError(Exception):
    """A failure that waiting may cure."""


class _Meta(msgspec.Struct):
    count: int
    next_cursor: str | None = None


class _Page(msgspec.Struct):
    meta: _Meta
    results: list[msgspec.Raw]


class _Kept(msgspec.Struct):
    format: int
    date: str
    page: _Page


_PAGE, _KEPT = msgspec.json.Decoder(_Page), msgspec.json.Decoder(_Kept)


def fetch_works(
    query: Query, funnel: Funnel, selection: Selection, output: Path, *, pages: Path, url: str
) -> None:
    """Write the works that match a query to `output`, asking only for pages not yet in `pages`."""
    filters = list(_filters(query))
    progress = Progress("Asking OpenAlex", len(filters))
    dates: set[str] = set()

    def rows(client: httpx.Client) -> Iterator[tuple[Any, ...]]:
        place = 0
        for text in filters:
            parameters = {"filter": text, "select": _SELECT, "per_page": str(_PER_PAGE)}
            if query.xpac:
                parameters["corpus"] = "all"
            for name, kept in _pages(client, parameters, pages):
                dates.add(kept.date)
                funnel.read(_STAGE, len(kept.page.results))
                for number, record in enumerate(kept.page.results, 1):
                    place += 1
                    try:
                        yield work_row(record, place)
                    except BadRecord as error:
                        funnel.reject(_STAGE, error.reason, name, error.at(f"result {number}"))
            progress.advance()

    headers = {"Authorization": f"Bearer {key}"} if (key := _key()) else {}
    with httpx.Client(base_url=url, headers=headers, timeout=60, follow_redirects=True) as client:
        write_rows(output, WORKS, rows(client))
    with database(output.parent) as db:
        db.read_parquet(str(output), hive_partitioning=False).create_view("records")
        db.execute("""
            CREATE VIEW candidates AS
            FROM records WHERE place IN (SELECT max(place) FROM records GROUP BY id)
        """)
        funnel.drop(_STAGE, "older copy", len(db.table("records")) - len(db.table("candidates")))
        days = " to ".join(sorted({min(dates), max(dates)})) if dates else "no day"
        selection.choose(db, query, funnel, f"API, asked on {days}")


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):  # or httpx would quote it in an error
        raise InputError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
    return key


def _filters(query: Query) -> Iterator[str]:
    """Filters that cover the query, each within the limits. The syntax cannot hold , or |."""
    values = (f"W{value}" if query.key == "id" else str(value) for value in query.values)
    batch: list[str] = []
    size = 0
    for value in dict.fromkeys(values):
        length = len(quote(f"|{value}", safe=""))
        if "," in value or "|" in value or length > _FILTER_BYTES:
            continue  # and is listed with the values that have no work
        if len(batch) == _VALUES_PER_FILTER or size + length > _FILTER_BYTES:
            yield f"{_FILTERS[query.key]}:{'|'.join(batch)}"
            batch, size = [], 0
        batch.append(value)
        size += length
    if batch:
        yield f"{_FILTERS[query.key]}:{'|'.join(batch)}"


def _pages(
    client: httpx.Client, parameters: dict[str, str], folder: Path
) -> Iterator[tuple[str, _Kept]]:
    cursor: str | None = "*"
    followed, seen = set(), 0
    while cursor:
        if cursor in followed:
            raise InputError(f"OpenAlex gave the same cursor twice. Delete {folder} and try again.")
        followed.add(cursor)
        request = parameters | {"cursor": cursor}
        path = folder / digest_of(parameters)[:16] / f"{digest_of(cursor)[:16]}.json.gz"
        kept = _recall(path)
        if kept is None:
            kept = _Kept(1, time.strftime("%Y-%m-%d", time.gmtime()), _ask(client, request))
            with atomic(path) as temporary:
                temporary.write_bytes(gzip.compress(msgspec.json.encode(kept), 3))
        yield f"{path.parent.name}/{path.name}", kept
        seen += len(kept.page.results)
        # The last full page still has a cursor, and following it would double the cost of DOIs.
        complete = not kept.page.results or (len(followed) == 1 and seen >= kept.page.meta.count)
        cursor = None if complete else kept.page.meta.next_cursor


def _recall(path: Path) -> _Kept | None:
    """A page from an earlier run. One that is absent or damaged is asked for again."""
    try:
        return decode(_KEPT, gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error, BadRecord):
        return None


def _ask(client: httpx.Client, parameters: dict[str, str]) -> _Page:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_PassingError),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, _RETRY_SECONDS)),
        stop=tenacity.stop_after_attempt(1 + len(_RETRY_SECONDS)),
        reraise=True,
    )
    time.sleep(_SECONDS_BETWEEN_REQUESTS)
    try:
        return retrying(_request, client, parameters)
    except _PassingError as error:
        raise InputError(
            f"OpenAlex keeps failing ({error}). Run again to continue from this page."
        ) from None


def _request(client: httpx.Client, parameters: dict[str, str]) -> _Page:
    try:
        with client.stream("GET", "/works", params=parameters) as response:
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                check_size(len(body), "A page from OpenAlex")
        if response.is_success:
            return decode(_PAGE, bytes(body))
    except httpx.RequestError as error:
        raise _PassingError(type(error).__name__) from error
    except BadRecord as error:
        raise _PassingError(f"a reply that is not a page: {error.reason}") from error
    _stop_if_final(response, body.decode(errors="replace"))
    raise _PassingError(f"HTTP {response.status_code}")


def _stop_if_final(response: httpx.Response, body: str) -> None:
    """Raise for the failures that waiting a minute does not cure."""
    status = response.status_code
    if status == 429 and _number(response, "X-RateLimit-Remaining") == 0:
        seconds = _number(response, "X-RateLimit-Reset")
        when = f"in {seconds / 3600:.1f} hours" if seconds else "at midnight UTC"
        advice = "" if _key() else f" A free key in {KEY_VARIABLE} gives ten times as much."
        raise InputError(
            f"Today's OpenAlex budget is spent; it is renewed {when}. "
            f"Run again then to continue from this page.{advice}"
        )
    if status == 401:
        raise InputError(f"OpenAlex refused the key. Check {KEY_VARIABLE}.")
    if status < 500 and status not in (408, 429):
        reply = " ".join((body.replace(_key(), "[key]") if _key() else body).split())
        raise InputError(f"OpenAlex refused a request with HTTP {status}: {reply[:300]}")


def _number(response: httpx.Response, header: str) -> float | None:
    try:
        return float(response.headers[header])
    except (KeyError, ValueError):
        return None
