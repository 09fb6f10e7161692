import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest
import torch
from support.tiny_encoders import stand_in_models, stand_in_python

from doc2lora_lab.errors import InputError
from doc2lora_lab.models import environments
from doc2lora_lab.models.protocols import DecodableSpace
from doc2lora_lab.settings.models.spaces import Specter2Space, Vec2TextSpace


@pytest.fixture
def space(tmp_path):
    roles = ("model", "corrector", "embedder", "base_model")
    models = dict.fromkeys(roles, str(stand_in_models(tmp_path / "a model")))
    python = stand_in_python(tmp_path / "an env")
    return Vec2TextSpace(kind="vec2text", **models, python=python).load("auto")


def test_one_process_serves_every_call_and_ends_with_the_space(space):
    process, folder = space._worker._process, space._worker._folder
    texts = ["ψ", "two words", "ψ", "three\nwhole words"]
    z = space.embed(texts)
    assert z.shape == (4, 1, 1, 64)
    assert z.flatten(1).floor().sum(dim=1).tolist() == [1, 2, 1, 3]
    assert space.embed(texts, max_tokens=1).floor().sum() == 4
    assert space.embed([]).shape == (0, 1, 1, 64)
    assert isinstance(space, DecodableSpace)
    assert space.decode(torch.arange(64.0).view(1, 1, 1, 64), "ignored") == ["w63 w62 w61"]
    assert torch.equal(space.embed(texts[::-1]), z.flip(0))
    assert process.poll() is None
    space.close()
    assert process.poll() is not None and not folder.exists()


def test_a_failure_is_one_line_and_its_traceback_is_logged(space, capsys):
    with pytest.raises(InputError, match=r"^The vec2text worker failed: TypeError: slice [^\n]*$"):
        space.embed(["text"], max_tokens="many")
    assert "Traceback" in capsys.readouterr().err


def test_a_killed_worker_is_reported(space):
    os.kill(space._worker._process.pid, signal.SIGKILL)
    with pytest.raises(InputError, match="signal 9"):
        space.embed(["text"])


def test_a_python_without_the_library_is_told_what_it_needs(tmp_path):
    model = str(stand_in_models(tmp_path))
    with pytest.raises(InputError, match=r"No module named 'adapters'.*envs/specter2\.txt"):
        Specter2Space(kind="specter2", model=model, adapter=None, python=sys.executable).load("cpu")


def test_a_folder_is_not_an_interpreter(tmp_path):
    with pytest.raises(InputError, match="ENV/bin/python"):
        environments.interpreter("specter2", tmp_path)


def test_sources_name_every_model():
    names = [source.name for source in Specter2Space(kind="specter2").sources()]
    assert names == ["allenai/specter2_base", "allenai/specter2"]
    assert len(Specter2Space(kind="specter2", adapter=None).sources()) == 1
    assert len(set(Vec2TextSpace(kind="vec2text").sources())) == 4


@pytest.fixture
def requirements(tmp_path, monkeypatch):
    monkeypatch.setenv(environments.LOCATION_VARIABLE, str(tmp_path / "my environments"))
    path = tmp_path / "empty.txt"
    path.write_text("--no-index\n")
    return path


def test_concurrent_builds_make_one_environment(requirements, capsys):
    with ThreadPoolExecutor(3) as pool:
        (python,) = set(pool.map(environments.build, [requirements] * 3))
    assert capsys.readouterr().err.count("Building") == 1
    prefix = subprocess.check_output([python, "-c", "import sys; print(sys.prefix)"], text=True)
    assert prefix.strip() == str(python.parents[1])


def test_a_half_built_environment_is_built_again(requirements, monkeypatch):
    run, statuses = subprocess.call, [1, 0, 0]

    def without_pip(command, **options):
        return statuses.pop(0) if "pip" in command else run(command, **options)

    monkeypatch.setattr(subprocess, "call", without_pip)
    with pytest.raises(InputError, match=r"\.log says why"):
        environments.build(requirements)
    python = environments.build(requirements)
    assert environments.build(requirements) == python and statuses == [0]
    requirements.write_text("--no-index\n--pre\n")
    assert environments.build(requirements) != python


def test_an_environment_has_this_python_s_torch_and_no_other_of_its_libraries(requirements):
    script = """
import importlib.metadata, importlib.util, pathlib, torch
print(pathlib.Path(torch.__file__).resolve(), importlib.metadata.version("torch"))
print(importlib.util.find_spec("transformers"))
"""
    command = [environments.build(requirements), "-c", script]
    said = subprocess.check_output(command, text=True, env=environments.isolated_variables())
    assert said.split() == [os.path.realpath(torch.__file__), version("torch"), "None"]
