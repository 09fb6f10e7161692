"""The endpoint client against a real server, `transformers serve`, on loopback."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.tiny_models import language_model

from doc2lora_lab.models.chat.endpoint import EndpointChat
from doc2lora_lab.models.chat.local_chat import LocalChat

pytestmark = pytest.mark.environments


def test_a_served_model_replies_as_it_does_in_this_process(tmp_path):
    folder = str(language_model(tmp_path / "model"))
    # The server would apply its repetition penalty, even at temperature 0.
    Path(folder, "generation_config.json").unlink()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        *(Path(sys.executable).with_name("transformers"), "serve", folder),
        *("--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"),
    ]
    conversations = [[{"role": "user", "content": text}] for text in ["Spin waves", 'A "B" {c}']]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            expected = LocalChat.load(folder, "cpu", "float32").complete(conversations, 6)
            while not listening(port):
                assert server.poll() is None
                time.sleep(0.2)
            results = {}
            chat = EndpointChat(f"http://127.0.0.1:{port}/v1", folder)
            chat.ask(conversations, 6, results.__setitem__)
        finally:
            server.kill()
    assert any(expected)
    # A random model never ends its reply, so the server must be seen to have cut it off.
    for index, text in enumerate(expected):
        assert f"{text!r} was cut off" in results[index].reason


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
