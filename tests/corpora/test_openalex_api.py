import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.openalex_runs import from_api, rows, stage
from support.raw_corpora import work_record, write_aps

from doc2lora_lab.corpora.openalex import api
from doc2lora_lab.errors import InputError

KEY = "a-made-up-key"
SLICE = {"kind": "openalex", "issns": ["0012-345X"], "min_abstract": 0, "min_author_papers": 0}
SPENT = 429, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "5400"}, b"{}"


def page(papers, cursor=None, count=None):
    meta = {"count": count or len(papers), "next_cursor": cursor}
    return 200, {}, json.dumps({"meta": meta, "results": [*map(work_record, papers)]}).encode()


def paper(number, **more):
    return {"id": number, "title": f"T{number}", "issn": "0012-345X", **more}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.asked.append(query | {"url": self.path, "key": self.headers["Authorization"]})
        status, headers, body = self.server.replies.pop(0)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mock(tmp_path, monkeypatch):
    """A server on the loopback address that gives its `replies` in turn."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.replies = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("OPENALEX_API_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(api.KEY_VARIABLE, KEY)
        monkeypatch.setattr(api, "_RETRY_SECONDS", (0, 0, 0))
        yield server
        server.shutdown()


def test_real_pages_are_followed_and_resumed_after_the_budget_is_spent(mock, reference, capfd):
    first, last = (
        gzip.decompress((reference / f"data/openalex/api_2026/works_page_{n}.json.gz").read_bytes())
        for n in ("first", "last")
    )
    results = [*json.loads(first)["results"], *json.loads(last)["results"]]
    dois = {work["doi"] for work in results} - {None}
    issns = sorted({issn for work in results for issn in issns_of(work)})[:100]
    source = SLICE | {"issns": issns}

    mock.replies = [(200, {}, first), SPENT]
    with pytest.raises(InputError, match=r"budget is spent; it is renewed in 1\.5 hours"):
        from_api(source)
    mock.replies = [(200, {}, last)]
    corpus = from_api(source)

    cursor = json.loads(first)["meta"]["next_cursor"]
    assert [request["cursor"] for request in mock.asked] == ["*", cursor, cursor]
    assert mock.asked[0]["filter"] == "primary_location.source.issn:" + "|".join(issns)
    assert stage(corpus, "API records") == (200 + 49, {"older copy": 249 - 206})
    matching = {work["id"] for work in results if set(issns_of(work)) & set(issns)}
    assert stage(corpus, "matching works") == (len(matching), {})
    assert {f"https://doi.org/{doi}" for doi in corpus.read("papers")["doi"].dropna()} <= dois

    assert from_api(source).manifest == corpus.manifest
    assert len(mock.asked) == 3
    assert all(r["key"] == f"Bearer {KEY}" and KEY not in r["url"] for r in mock.asked)
    assert KEY not in "".join(capfd.readouterr())
    assert not any(KEY.encode() in gzip.decompress(p.read_bytes()) for p in Path().rglob("*.gz"))


def issns_of(work):
    source = (work["primary_location"] or {}).get("source") or {}
    return [issn for issn in [*(source.get("issn") or []), source.get("issn_l")] if issn]


def test_aps_dois_are_asked_for_within_the_limits_and_once_each(mock, tmp_path):
    dois = [f"10.1103/{'PhysRevB' if n < 120 else 'Z' * 60}.{n:03}" for n in range(200)]
    papers = [paper(n, doi=doi, abstract=f"About {n}", authors=[n]) for n, doi in enumerate(dois)]
    # Each full page comes with a cursor, which leads nowhere.
    mock.replies = [page(papers[:100], "more"), page(papers[100:199], "more"), *[page([])] * 3]
    corpus = from_api({"kind": "aps", **write_aps(tmp_path, papers)})

    batches = [request["filter"].removeprefix("doi:").split("|") for request in mock.asked]
    assert [doi for batch in batches for doi in batch] == [doi.lower() for doi in dois]
    assert max(map(len, batches)) == 100
    assert max(len(request["url"]) for request in mock.asked) < 4094 - 300
    assert rows(corpus, "papers", "abstract")[7] == ("About 7",)
    assert stage(corpus, "DOIs") == (200, {"no work in OpenAlex": 1})


def test_passing_failures_are_retried_and_never_kept(mock):
    too_fast = 429, {"X-RateLimit-Remaining": "900"}, b""
    mock.replies = [(503, {}, b""), too_fast, (200, {}, b"<html>"), page([paper(1)])]
    assert rows(from_api(SLICE), "papers", "paper_id") == [("W1",)]

    [kept] = Path().rglob("*.json.gz")
    kept.write_bytes(kept.read_bytes()[:30])
    mock.replies = [(500, {}, b"")] * 4
    with pytest.raises(InputError, match=r"keeps failing \(HTTP 500\)"):
        from_api(SLICE)


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(401, {}, b"")], "refused the key"),
        ([(403, {}, f"no filter for {KEY}".encode())], r"HTTP 403: no filter for \[key\]"),
        ([page([paper(1)], "same", 5)] * 2, "same cursor twice"),
        ([page([])], "No papers are left"),
    ],
)
def test_final_failures_stop_at_once(mock, replies, message):
    mock.replies = list(replies)
    with pytest.raises(InputError, match=message):
        from_api(SLICE)
    assert len(mock.asked) == len(replies)


def test_a_training_pool_comes_from_a_file_of_ids(mock, tmp_path):
    (tmp_path / "ids.csv").write_text("anchor,positive,hard_negative,easy_negative\n1,2,3,4\n")
    mock.replies = [page([paper(n, abstract="x" * 200) for n in (1, 2, 3, 4)])]
    corpus = from_api({"kind": "openalex_tuples", "file": tmp_path / "ids.csv"})
    assert mock.asked[0]["filter"] == "ids.openalex:W1|W2|W3|W4"
    assert rows(corpus, "tuples") == [("W1", "W2", "W3", "W4")]
