"""An OpenAI-compatible endpoint on loopback that answers by a rule, and fails on demand."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A response that is sent as it is. A `body` of None drops the connection."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def by_shared_words(request):
    """Judges by the words that a label shares with the reference or the titles.

    Anything else, such as KeyLLM's prompt, gets the three longest words of the message.
    """
    text = request["messages"][-1]["content"]
    if len(quoted := re.findall(r'^  (?:[AB]\. )?"(.*)"$', text, re.M)) == 3:
        a, b = (len(_words(label) & _words(quoted[0])) for label in quoted[1:])
        return json.dumps({"choice": "tie" if a == b else "A" if a > b else "B"})
    if text.startswith("Candidate label:"):
        label, titles = text.removeprefix("Candidate label:").split("\n\nPapers:\n")
        belongs = "yes" if _words(label) & _words(titles) else "no"
        return json.dumps({"belongs": belongs, "altitude": "broad"})
    return ", ".join(sorted(_words(text), key=lambda word: (-len(word), word))[:3])


def finished(content, reason):
    return Raw(200, {"choices": [{"message": {"content": content}, "finish_reason": reason}]})


def always_a(request):
    return '{"choice": "A", "belongs": "yes"}'


@dataclass
class Endpoint:
    answer: object
    """From a request's JSON to the reply's text, or to a `Raw`. It may be replaced at any time."""
    url: str = ""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    pages: dict = field(default_factory=dict)
    """By path under the url, from a GET's `authorization` header to a `Raw`."""

    def offer(self, *models):
        self.pages["models"] = lambda _: Raw(200, {"data": [{"id": name} for name in models]})

    def settings(self, model="mock", **more):
        """A config entry for a judge or a chat."""
        return {"kind": "endpoint", "url": self.url, "model": model, "backoff": 0.001} | more


@contextmanager
def mock_endpoint(answer=by_shared_words):
    endpoint = Endpoint(answer)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = endpoint.pages.get(self.path.removeprefix("/v1/"), lambda _: Raw(404))
            self._send(page(self.headers["authorization"]))

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            endpoint.requests.append(request)
            endpoint.headers.append({name.lower(): text for name, text in self.headers.items()})
            reply = endpoint.answer(request) if self.path == "/v1/chat/completions" else Raw(404)
            if not isinstance(reply, Raw):
                choices = [{"message": {"role": "assistant", "content": reply}}]
                reply = Raw(
                    200, {"model": request["model"], "provider": "Mock", "choices": choices}
                )
            if reply.body is not None:
                with suppress(ConnectionError):  # The client may have been killed.
                    self._send(reply)

        def _send(self, reply):
            body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
            self.send_response(reply.status)
            headers = {"content-type": "application/json", "content-length": str(len(body))}
            for name, text in (headers | reply.headers).items():
                self.send_header(name, text)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        endpoint.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield endpoint
        finally:
            server.shutdown()


def _words(text):
    return set(re.findall(r"\w+", text.lower()))
