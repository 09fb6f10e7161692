"""Model files, by Hugging Face name or local path."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.errors import InputError

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.py"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "consolidated*"]


class Source(NamedTuple):
    """A local file or folder, or a hub repository written `owner/name` or `owner/name@revision`."""

    name: str
    files: Sequence[str] = ()
    """The files wanted from the repository. Empty: a whole model, with one copy of its weights."""


def locate(name: str | Path, files: Sequence[str] = ()) -> Path:
    """The local path of a source. The hub is asked only for what its cache lacks."""
    path = Path(name).expanduser()
    if path.exists():
        return path
    if path.is_absolute() or len(path.parts) > 2 or str(name).startswith("."):
        raise InputError(f"There is no model at {path}.")
    repository, _, revision = str(name).partition("@")
    return _cached(repository, revision or None, files) or _download(
        repository, revision or None, files
    )


def fingerprint(source: Source) -> str:
    """What identifies a source's content wherever it lies: its hub commit, or a SHA-256."""
    path = locate(*source)
    if path.parent.name == "snapshots":
        return path.name
    digest = hashlib.sha256()
    for file in local_files(source):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def local_files(source: Source) -> list[Path]:
    """The files of a source given by path; none for a hub name."""
    path = Path(source.name).expanduser()
    if not path.is_dir():
        return [path] if path.is_file() else []
    return sorted(
        file
        for pattern in source.files or ["**/*"]
        for file in path.glob(pattern)
        if file.is_file()
        and file.suffix != ".md"
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


def _cached(repository: str, revision: str | None, files: Sequence[str]) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    # `_download` fetches `config.json` last, so that its presence means a complete model.
    wanted = files or ["config.json"]
    found = [try_to_load_from_cache(repository, file, revision=revision) for file in wanted]
    if not all(isinstance(path, str) for path in found):
        return None
    snapshot = Path(str(found[0])).parents[len(Path(wanted[0]).parts) - 1]
    has_weights = any(snapshot.glob("*.safetensors")) or any(snapshot.glob("*.bin"))
    return snapshot if files or has_weights else None


def _download(repository: str, revision: str | None, files: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download

    try:
        if files:
            for file in files:
                path = Path(hf_hub_download(repository, file, revision=revision))
            return path.parents[len(Path(file).parts) - 1]
        names = list_repo_files(repository, revision=revision)
        safe = any(name.endswith(".safetensors") and "/" not in name for name in names)
        weights = ["*.safetensors", "*/pytorch_model.bin"] if safe else ["*pytorch_model*.bin"]
        snapshot_download(
            repository,
            revision=revision,
            allow_patterns=_SMALL_FILES + weights,
            ignore_patterns=[*_OTHER_RUNTIMES, "config.json"],
        )
        return Path(hf_hub_download(repository, "config.json", revision=revision)).parent
    except Exception as error:  # The hub client raises errors of several unrelated libraries.
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise InputError(
            f"Could not download {repository} from Hugging Face ({cause}). Check the name and "
            "the network. For a gated model, accept its licence and run `hf auth login`. "
            "Or download it elsewhere and give the folder's path in place of the name."
        ) from error
