"""The real hub client against an in-process mock: no request leaves the test."""

import re
import shutil

import httpx2
import huggingface_hub
import pytest
from support.mock_hub import NEEDED, NEW, OLD, mock_hub

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.hub import Source, fingerprint, locate
from doc2lora_lab.settings.models.spaces import IcaeSpace
from doc2lora_lab.stages import models


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with mock_hub(tmp_path, monkeypatch) as mock:
        yield mock


def files_in(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())


def test_one_copy_of_the_weights_is_fetched_once(server):
    folder = locate("lab/model")
    assert files_in(folder) == NEEDED
    server.requests = 0
    assert locate("lab/model") == folder and fingerprint(Source("lab/model")) == OLD
    assert server.requests == 0


def test_an_interrupted_download_is_never_used_and_resumes(server):
    server.unreachable = lambda path: path.endswith("1_Pooling/config.json")
    with pytest.raises(InputError, match="Could not download lab/model"):
        locate("lab/model")
    server.unreachable = lambda path: True
    with pytest.raises(InputError, match="Could not download lab/model"):
        locate("lab/model")
    server.unreachable = lambda path: False
    assert files_in(locate("lab/model")) == NEEDED


def test_another_tools_partial_cache_is_completed_at_its_commit(server):
    for file in ("config.json", "model.safetensors"):
        huggingface_hub.hf_hub_download("lab/model", file)
    server.revisions["main"] = NEW
    folder = locate("lab/model")
    assert folder.name == OLD and files_in(folder) == NEEDED


def test_a_cache_that_cannot_be_checked_serves_offline_with_a_warning(server, capsys):
    for file in NEEDED:
        huggingface_hub.hf_hub_download("lab/model", file)
    server.unreachable = lambda path: True
    assert files_in(locate("lab/model")) == NEEDED
    assert "whether it is complete" in capsys.readouterr().err


def test_a_repository_needs_weights_but_no_config(server):
    server.files = ["README.md", "config.json"]
    with pytest.raises(InputError, match="no safetensors or PyTorch weights"):
        locate("lab/model")
    server.files = ["0_Transformer/pytorch_model.bin", "modules.json"]
    assert files_in(locate("lab/model")) == server.files


def test_named_files_come_alone_and_from_one_commit(server):
    assert files_in(locate("lab/model", NEEDED[:1])) == NEEDED[:1]
    server.revisions["main"] = NEW
    assert files_in(locate("lab/model", NEEDED[1:2])) == NEEDED[:2]
    with pytest.raises(InputError, match=r"has no file absent\.pt"):
        locate("lab/model", ["absent.pt"])
    server.unreachable = lambda path: True
    assert fingerprint(Source("lab/model", NEEDED[:2])) == OLD


@pytest.mark.parametrize("pin", [NEW, "refs/pr/1"])
def test_a_pin_is_kept_beside_main_and_works_offline(server, pin):
    assert (locate("lab/model").name, locate(f"lab/model@{pin}").name) == (OLD, NEW)
    server.unreachable = lambda path: True
    assert (locate("lab/model").name, locate(f"lab/model@{pin}").name) == (OLD, NEW)


@pytest.mark.parametrize("name", ["./m", "/no/m", "~/no-such", "a/b/c", "my m/x", "run/best.pt"])
def test_a_mistyped_path_does_not_go_to_the_hub(server, name):
    with pytest.raises(InputError, match="There is no model at"):
        locate(name)
    assert server.requests == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("models/sbret", r"Could not download .* there is no folder .*models/sbret"),
        ("", "name is empty"),
        ("https://example.org/lab/model", "as owner/name"),
    ],
)
def test_other_wrong_names_are_explained(name, message):
    with pytest.raises(InputError, match=message):
        locate(name)


def test_a_folders_fingerprint_follows_its_content_not_its_place(tmp_path):
    folder = tmp_path / "snapshots" / "best"
    folder.mkdir(parents=True)
    (folder / "weights").write_text("1")
    before = fingerprint(Source(str(folder)))
    (folder / "README.md").write_text("notes")
    assert fingerprint(Source(str(shutil.copytree(folder, tmp_path / "moved")))) == before
    (folder / "weights").write_text("2")
    assert fingerprint(Source(str(folder))) != before


def test_two_checkpoints_of_one_commit_are_two_models(server, tmp_path):
    server.files += ["tuned.safetensors", "pretrained.safetensors"]
    record, identities = tmp_path / "record.json", []
    for file in server.files[-2:]:
        space = IcaeSpace(kind="icae", checkpoint=f"lab/model/{file}", base_model="lab/model")
        models.fetch(space, record)
        identities.append(models.identity(record))
    assert identities[0] != identities[1]


def refusal(status, code=""):
    return httpx2.Response(status, headers={"X-Error-Code": code}, text="No.\nAsk us. Or not.")


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (None, "the connection to Hugging Face failed"),
        (refusal(403, "GatedRepo"), "it is gated"),
        (refusal(404, "RepoNotFound"), "no such model"),
        (refusal(404, "RevisionNotFound"), "does not have the revision v2"),
        (refusal(403), "answered 403 for the revision v2"),
        (refusal(503), "answered 503"),
    ],
)
def test_a_failed_download_is_one_sentence_with_its_cause(server, response, cause):
    server.refusal, server.unreachable = response, lambda path: response is None
    with pytest.raises(InputError, match=cause) as failure:
        locate("lab/model@v2")
    assert re.fullmatch(r"Could not download lab/model: [^.\n]+\.", str(failure.value))
