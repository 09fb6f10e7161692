"""Hugging Face, in the test's own process and with an empty cache: no request leaves it."""

import hashlib
import time
from contextlib import contextmanager

import httpx2
import huggingface_hub
from huggingface_hub.utils._http import default_client_factory

OLD, NEW = "a" * 40, "b" * 40
NEEDED = ["1_Pooling/config.json", "2_Dense/pytorch_model.bin", "config.json", "model.safetensors"]
UNNEEDED = ["README.md", "onnx/config.json", "pytorch_model.bin", "pytorch_model.bin.index.json"]


class MockHub:
    def __init__(self):
        self.files = NEEDED + UNNEEDED
        self.revisions = {"main": OLD, "refs/pr/1": NEW, OLD: OLD, NEW: NEW}
        self.unreachable = lambda path: False
        self.requests = 0
        self.repository = "lab/model"
        self.refusal = None

    def __call__(self, request):
        self.requests += 1
        path = request.url.path
        if self.unreachable(path):
            raise httpx2.ConnectError("no route")
        if self.refusal:
            return self.refusal
        if f"/{self.repository}" not in path:
            return httpx2.Response(401, headers={"X-Error-Code": "RepoNotFound"})
        if "/tree/" in path:
            listing = [{"type": "file", "path": f, "size": 1, "oid": OLD} for f in self.files]
            return httpx2.Response(200, json=listing)
        if "/resolve/" not in path:
            commit = self.revisions[path.partition("/revision/")[2] or "main"]
            return httpx2.Response(200, json={"id": self.repository, "sha": commit})
        revision, _, file = path.partition("/resolve/")[2].partition("/")
        commit = self.revisions[revision]
        body = f"{commit} {file}".encode()
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha1(body).hexdigest()}
        return httpx2.Response(200, headers=headers, content=body)


@contextmanager
def mock_hub(tmp_path, monkeypatch):
    mock = MockHub()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=httpx2.MockTransport(mock)))
    yield mock
    huggingface_hub.set_client_factory(default_client_factory)
