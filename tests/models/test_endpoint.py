import threading
import time

import pytest
from support.mock_endpoint import Raw, finished, mock_endpoint

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.chat.endpoint import EndpointChat

KEY = "test-key-0123456789"


def said(*texts):
    return [[{"role": "user", "content": text}] for text in texts]


def echo(request):
    return request["messages"][0]["content"]


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("MOCK_KEY", f" {KEY}\n")
    with mock_endpoint(echo) as running:
        yield running


def chat(endpoint, **options):
    return EndpointChat(endpoint.url, "mock", **{"backoff": 0.001} | options)


def test_calls_are_concurrent_and_replies_keep_their_order(endpoint):
    together = threading.Barrier(4, timeout=20)
    endpoint.answer = lambda request: (together.wait(), echo(request))[1]
    assert chat(endpoint, concurrency=4).complete(said(*"abcdefgh"), 5) == list("abcdefgh")


def test_the_body_adds_and_removes_fields_and_the_reply_names_who_answered(endpoint):
    pinned = {"provider": {"order": ["one"], "allow_fallbacks": False}}
    results = {}
    chat(endpoint, body=pinned | {"temperature": None}).ask(said("a"), 5, results.__setitem__)
    assert endpoint.requests == [
        {"model": "mock", "messages": said("a")[0], "max_tokens": 5, **pinned}
    ]
    assert results[0].answered_by == {"model": "mock", "provider": "Mock"}


@pytest.mark.parametrize(
    "fault",
    [
        Raw(429),
        Raw(500),
        Raw(200, {"error": {"message": "upstream"}}),
        Raw(200, {"choices": []}),
        Raw(200, {"choices": None}),
        Raw(200, {"choices": [{"message": {"content": "ha"}, "finish_reason": "error"}]}),
        Raw(200, "<html>"),
        Raw(200, None),
    ],
)
def test_a_passing_fault_is_retried_and_a_lasting_one_reported(endpoint, fault):
    endpoint.answer = lambda request: fault if len(endpoint.requests) < 3 else "fine"
    assert chat(endpoint).complete(said("a"), 5) == ["fine"]
    endpoint.answer = lambda request: fault
    with pytest.raises(InputError, match="no reply to 1 of 1"):
        chat(endpoint, attempts=2).complete(said("a"), 5)
    assert len(endpoint.requests) == 3 + 2


def test_it_waits_as_long_as_the_endpoint_asks(endpoint):
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        return Raw(429, headers={"retry-after": "1"}) if len(times) == 1 else "fine"

    endpoint.answer = busy_once
    chat(endpoint).complete(said("a"), 5)
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("status", "most"), [(400, 13), (401, 2), (402, 2), (403, 13), (404, 2), (503, 24)]
)
def test_an_endpoint_that_serves_nobody_is_soon_left_alone(endpoint, status, most):
    endpoint.answer = lambda request: Raw(status)
    with pytest.raises(InputError, match=endpoint.url):
        chat(endpoint, concurrency=2, attempts=2).complete(said(*map(str, range(500))), 5)
    assert len(endpoint.requests) <= most


def test_only_the_named_key_is_sent(endpoint, monkeypatch):
    for name in ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"]:
        monkeypatch.setenv(f"OPENAI_{name}", "meant-for-another")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: meant-for-another")
    chat(endpoint).complete(said("a"), 5)
    chat(endpoint, key_variable="MOCK_KEY").complete(said("a"), 5)
    assert [sent.get("authorization") for sent in endpoint.headers] == [None, f"Bearer {KEY}"]
    assert "meant-for-another" not in str(endpoint.headers)


def test_a_redirect_is_not_followed(endpoint):
    with mock_endpoint() as other, pytest.raises(InputError, match="307"):
        endpoint.answer = lambda _: Raw(307, headers={"location": f"{other.url}/chat/completions"})
        chat(endpoint, key_variable="MOCK_KEY").complete(said("a"), 5)
    assert not other.requests


@pytest.mark.parametrize("status", [200, 400, 401, 404, 500])
def test_a_key_that_the_endpoint_quotes_reaches_no_message(endpoint, status, caplog):
    caplog.set_level("DEBUG")
    endpoint.answer = lambda request: Raw(status, {"error": f"bad key {KEY}"})
    with pytest.raises(InputError) as raised:
        chat(endpoint, key_variable="MOCK_KEY", attempts=1).complete(said("a"), 5)
    assert KEY not in str(raised.value) + caplog.text


@pytest.mark.parametrize("value", ["", "two\nlines", "“quoted”"])
def test_an_unusable_key_is_named_by_its_variable(endpoint, monkeypatch, value):
    monkeypatch.setenv("MOCK_KEY", value)
    with pytest.raises(InputError, match="MOCK_KEY"):
        chat(endpoint, key_variable="MOCK_KEY")


@pytest.mark.parametrize(
    ("content", "finish", "reason"),
    [
        ("", "length", "raise `max_new_tokens`"),
        (None, "length", "raise `max_new_tokens`"),
        ("quantum op", "length", "cut off"),
        ("quantum op", "content_filter", "cut off"),
        (" \n", "stop", "empty"),
        (None, None, "empty"),
    ],
)
def test_an_empty_or_cut_off_reply_is_no_result(endpoint, content, finish, reason):
    spoilt = finished(content, finish)
    endpoint.answer = lambda request: spoilt if len(endpoint.requests) == 2 else echo(request)
    assert chat(endpoint, concurrency=1).complete(said(*"abc"), 5) == list("abc")
    assert list(map(echo, endpoint.requests)) == list("abcb")
    endpoint.answer = lambda request: spoilt
    with pytest.raises(InputError, match=reason):
        chat(endpoint).complete(said("a"), 5)


def test_many_texts_that_a_filter_refuses_do_not_stop_the_rest(endpoint):
    endpoint.answer = lambda request: Raw(403) if echo(request) == "flagged" else "fine"
    results = {}
    chat(endpoint, concurrency=2).ask(said(*["flagged"] * 30, "a"), 5, results.__setitem__)
    assert len(results) == 31 and results[30].text == "fine"


def test_a_key_that_reaches_its_limit_halfway_stops_the_job(endpoint):
    endpoint.answer = lambda request: Raw(403) if len(endpoint.requests) > 5 else "fine"
    with pytest.raises(InputError, match=r"refused to run mock \(HTTP 403"):
        chat(endpoint, concurrency=1).complete(said(*map(str, range(500))), 5)
    assert len(endpoint.requests) == 5 + 9 + 1
