"""A chat model behind any OpenAI-compatible endpoint."""

import json
import os
import random
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

from doc2lora_lab.errors import InputError, first_line

if TYPE_CHECKING:
    from doc2lora_lab.models.protocols import Message

_LONGEST_WAIT = 120.0
_WORTH_RETRYING = {408, 409, 425, 429}
_FAULT_OF_ONE_REQUEST = {400, 403, 413, 422}
"""Such as a text that is too long or that a filter refuses. The next one may pass."""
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
        """Replies at temperature 0. Use `ask` to keep the others when one fails."""
        results: dict[int, Reply | Failure] = {}
        self.ask(conversations, max_new_tokens, results.__setitem__)
        if failures := [result for result in results.values() if isinstance(result, Failure)]:
            raise InputError(
                f"{self._model} gave no reply to {len(failures):,} of {len(results):,} requests "
                f"({failures[0].reason}). Check the endpoint and run again."
            )
        return [result.text for _, result in sorted(results.items()) if isinstance(result, Reply)]

    def ask(
        self,
        conversations: Sequence[Sequence["Message"]],
        max_new_tokens: int,
        receive: Callable[[int, Reply | Failure], None],
    ) -> None:
        """Call `receive` with each conversation's index and result, one at a time, as they come.

        After an error or an interrupt nothing more is sent, but what is under way is received.
        """
        stop, receiving, failed_in_a_row = threading.Event(), threading.Lock(), 0

        def ask_one(index: int) -> None:
            nonlocal failed_in_a_row
            if stop.is_set():
                return
            try:
                result = self._persist(conversations[index], max_new_tokens, stop)
                with receiving:
                    receive(index, result)
                    down = isinstance(result, Failure) and result.wait is not None
                    failed_in_a_row = failed_in_a_row + 1 if down else 0
                    if isinstance(result, Failure) and failed_in_a_row >= self._concurrency + 8:
                        raise InputError(
                            f"{self._model} at {self._url} keeps failing ({result.reason}). "
                            "Check the endpoint and run again."
                        )
            except BaseException:
                stop.set()
                raise

        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                list(pool.map(ask_one, range(len(conversations))))
            finally:
                stop.set()

    def _persist(
        self, messages: Sequence["Message"], max_new_tokens: int, stop: threading.Event
    ) -> Reply | Failure:
        result = self._request(messages, max_new_tokens)
        for retry in range(self._attempts - 1):
            if isinstance(result, Reply) or result.wait is None:
                break
            # At random, so that requests that were refused together do not return together.
            wait = max(result.wait, self._backoff * 2**retry * random.uniform(0.75, 1.25))
            if stop.wait(min(wait, _LONGEST_WAIT)):
                break
            result = self._request(messages, max_new_tokens)
        return result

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
            if isinstance(text, str) and choice.get("finish_reason") != "error":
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
            return Failure(reason)
        if status == 401:  # Its text is left out, because some services quote a part of the key.
            fault = f"refused the key in {self._key_variable}" if self._key else "wants a key"
            raise InputError(f"{self._url} {fault}. Check `key_variable` and its value.")
        raise InputError(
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
