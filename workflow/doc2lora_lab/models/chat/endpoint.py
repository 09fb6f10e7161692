"""A chat model behind any OpenAI-compatible endpoint."""

import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import tenacity

from doc2lora_lab.errors import InputError, MissingRepliesError, first_line

if TYPE_CHECKING:
    from doc2lora_lab.models.protocols import Message

_LONGEST_WAIT = 120.0
_WORTH_RETRYING = {408, 409, 425, 429}
_FAULT_OF_ONE_REQUEST = {400, 403, 413, 422}
"""Such as a text that is too long or that a filter refuses. The next one may pass."""
_MAY_MEAN_NO_SUCH_MODEL = {400, 404, 410}
_HARMLESS: list["Message"] = [{"role": "user", "content": "Reply with an empty JSON object."}]
_WHOLE = {"stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete"}
"""Servers' words for a reply that the model itself has ended."""
_ASKINGS = 3
"""How often `complete` asks while the reply is empty or cut off."""
_HEADERS = {
    *("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"),
    "x-stainless-raw-response",  # The library's note to itself.
}


class Reply(NamedTuple):
    text: str
    answered_by: dict[str, str]
    """The model, provider and fingerprint, as far as the endpoint names them."""


class Failure(NamedTuple):
    reason: str
    wait: float | None = None
    """The least number of seconds before another try. None if that would not help."""
    status: int | None = None
    """The HTTP status, if this one request was refused."""
    replied: bool = False
    """Whether the model ran, and its reply was empty or cut off. Such a call is paid for."""


class ModelGoneError(InputError):
    """The endpoint works, but does not offer the model."""


class EndpointChat:
    def __init__(
        self,
        url: str,
        model: str,
        *,
        key_variable: str | None = None,
        body: Mapping[str, Any] | None = None,
        concurrency: int = 8,
        attempts: int = 6,
        backoff: float = 1.0,
        timeout: float = 300.0,
    ) -> None:
        """`body` is merged into each request, where None removes a field.

        Waits between attempts start near `backoff` seconds and double.
        """
        import openai

        self._url, self._model, self._body = url, model, dict(body or {})
        self._concurrency, self._attempts, self._backoff = concurrency, attempts, backoff
        self._key_variable, self._key = key_variable, read_key(key_variable, model)
        self._client = openai.OpenAI(
            base_url=url,
            api_key="set by _authorise",
            max_retries=0,
            timeout=timeout,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, event_hooks={"request": [self._authorise]}
            ),
        )

    def complete(
        self, conversations: Sequence[Sequence["Message"]], max_new_tokens: int
    ) -> list[str]:
        """Replies at temperature 0."""
        results: dict[int, Reply | Failure] = {}
        wanted = list(range(len(conversations)))
        for _ in range(_ASKINGS):
            new: dict[int, Reply | Failure] = {}
            self.ask([conversations[index] for index in wanted], max_new_tokens, new.__setitem__)
            results |= {wanted[position]: result for position, result in new.items()}
            wanted = [i for i, r in results.items() if isinstance(r, Failure) and r.replied]
        replies = {i: r.text for i, r in sorted(results.items()) if isinstance(r, Reply)}
        if failures := [result for result in results.values() if isinstance(result, Failure)]:
            raise MissingRepliesError(
                f"{self._model} gave no reply to {len(failures):,} of {len(results):,} requests "
                f"({failures[0].reason}). Check the endpoint and run again.",
                replies,
            )
        return list(replies.values())

    def ask(
        self,
        conversations: Sequence[Sequence["Message"]],
        max_new_tokens: int,
        receive: Callable[[int, Reply | Failure], None],
    ) -> None:
        """Call `receive` with each conversation's index and result, one at a time, as they come.

        After an error or an interrupt nothing more is sent, but what is under way is received.
        """
        stop, receiving = threading.Event(), threading.Lock()
        failed_in_a_row: list[Failure] = []

        def ask_one(index: int) -> None:
            if stop.is_set():
                return
            try:
                result = self._persist(conversations[index], max_new_tokens, stop)
                with receiving:
                    receive(index, result)
                    if isinstance(result, Reply) or result.replied:
                        failed_in_a_row.clear()
                    elif not stop.is_set():
                        failed_in_a_row.append(result)
                        none_passed = result.status and len(failed_in_a_row) == len(conversations)
                        if none_passed or len(failed_in_a_row) >= self._concurrency + 8:
                            self._require_service(result, max_new_tokens, stop)
                            failed_in_a_row.clear()
            except BaseException:
                stop.set()
                raise

        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                list(pool.map(ask_one, range(len(conversations))))
            finally:
                stop.set()

    def _require_service(self, last: Failure, max_new_tokens: int, stop: threading.Event) -> None:
        """After many failures in a row, stop unless they were the fault of their own texts."""
        if last.status is None:
            raise InputError(
                f"{self._model} at {self._url} keeps failing ({last.reason}). "
                "Check the endpoint and run again."
            )
        result = self._persist(_HARMLESS, max_new_tokens, stop)
        if isinstance(result, Failure) and not result.replied:
            raise self._refused(result.status, result.reason)

    def _persist(
        self, messages: Sequence["Message"], max_new_tokens: int, stop: threading.Event
    ) -> Reply | Failure:
        def attempt() -> Reply | Failure:
            return Failure("stopped") if stop.is_set() else self._request(messages, max_new_tokens)

        def last(state: Any) -> Any:
            return state.outcome.result()

        # At random, so that requests that were refused together do not return together.
        backoff = tenacity.wait_exponential(self._backoff) + tenacity.wait_random(0, self._backoff)
        return tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda r: isinstance(r, Failure) and r.wait is not None),
            stop=tenacity.stop_after_attempt(self._attempts),
            wait=lambda state: min(max(last(state).wait, backoff(state)), _LONGEST_WAIT),
            sleep=tenacity.sleep_using_event(stop),
            retry_error_callback=last,
        )(attempt)

    def _request(self, messages: Sequence["Message"], max_new_tokens: int) -> Reply | Failure:
        import openai

        fields = {"temperature": 0, "max_tokens": max_new_tokens} | self._body
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=list(messages),
                extra_body={name: value for name, value in fields.items() if value is not None},
            )
        except openai.APIStatusError as error:
            return self._refusal(error.response)
        except openai.APIConnectionError as error:
            return Failure(self._quote(first_line(error.__cause__ or error)), wait=0)
        return self._reply(self._redact(response.text))

    def _reply(self, body: str) -> Reply | Failure:
        # Routers report a provider's failure with status 200, in place of or within the choices.
        try:
            answer = json.loads(body)
            choice = answer["choices"][0]
            text = choice["message"].get("content") or ""
            finish, quoted = choice.get("finish_reason"), f"the reply {text[-60:]!r}"
            if finish == "length":
                advice = "raise `max_new_tokens`, which a model's hidden reasoning also uses up"
                return Failure(f"{quoted} was cut off at its token limit; {advice}", replied=True)
            if finish == "content_filter":
                return Failure(f"{quoted} was cut off by a content filter", replied=True)
            if isinstance(text, str) and finish != "error":
                if finish and str(finish).lower() not in _WHOLE:
                    return Failure(f"{quoted} was cut off by {self._quote(finish)}", replied=True)
                if not text.strip():
                    return Failure("the reply was empty", replied=True)
                names = ["model", "provider", "system_fingerprint"]
                return Reply(text, {name: str(answer[name]) for name in names if answer.get(name)})
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        return Failure(f"no reply in {self._quote(body)}", wait=0)

    def _refusal(self, response: Any) -> Failure:
        status = response.status_code
        reason = f"HTTP {status}: {self._quote(response.text)}"
        if status in _WORTH_RETRYING or status >= 500:
            asked = response.headers.get("retry-after", "")
            return Failure(reason, wait=float(asked) if asked.isdecimal() else 0)
        if status in _FAULT_OF_ONE_REQUEST:
            return Failure(reason, status=status)
        if status == 401:  # Its text is left out, because some services quote a part of the key.
            fault = f"refused the key in {self._key_variable}" if self._key else "wants a key"
            raise InputError(f"{self._url} {fault}. Check `key_variable` and its value.")
        raise self._refused(status, reason)

    def _refused(self, status: int | None, reason: str) -> InputError:
        """The error to raise when the endpoint would refuse every request."""
        import openai

        # A wrong url or a pinned provider gives these statuses too, so the endpoint's list decides.
        if status in _MAY_MEAN_NO_SUCH_MODEL:
            try:
                offered = model_names(self._client.models.with_raw_response.list().text)
            except openai.APIError:
                offered = set()
            if offered and self._model not in offered:
                return ModelGoneError(
                    f"{self._url} does not offer {self._model} ({reason}). Name another model."
                )
        return InputError(
            f"{self._url} refused to run {self._model} ({reason}). "
            "Check the url, the model's name and the account."
        )

    def _authorise(self, request: Any) -> None:
        """Send the named key and no other credential.

        Left alone, the library adds whatever the OPENAI_* variables hold, whichever the endpoint.
        """
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _redact(self, text: str) -> str:
        # A shorter one is a placeholder, and may well be a word of the reply.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _quote(self, text: str) -> str:
        return " ".join(self._redact(text).split())[:200]


def model_names(listing: str) -> set[str]:
    """The names in an endpoint's reply to `/models`; none if it is no such list."""
    try:
        return {model["id"] for model in json.loads(listing)["data"]}
    except (ValueError, KeyError, TypeError):
        return set()


def read_key(variable: str | None, model: str) -> str:
    """The key in an environment variable; empty if none is named."""
    if variable is None:
        return ""
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"Set the environment variable {variable} to the key for {model}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Copy the key again.")
    return key
