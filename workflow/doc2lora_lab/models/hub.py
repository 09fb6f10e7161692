"""Model files, by Hugging Face name or local path."""

import glob
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.models.revisions import COMMIT, resolved, revision_of
from doc2lora_lab.progress import say
from doc2lora_lab.store.files import digest_of, sha256_of

_REPOSITORY = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_CHECKPOINT_SUFFIXES = (".bin", ".pt", ".pth", ".safetensors")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_NEVER_READ = [
    *("onnx/*", "openvino/*", "coreml/*", "original/*", "consolidated*", "checkpoint-*/*", ".*"),
    *("*_results.json", "trainer_state.json", "data_config.json"),
]


class Source(NamedTuple):
    """A local file or folder, or a hub repository written `owner/name` or `owner/name@revision`."""

    name: str
    files: Sequence[str] = ()
    """The files wanted from the repository. Empty: a whole model, with one copy of its weights."""


class OwnFiles(Source):
    """What a user's class reads. Here a Markdown file may be a prompt, and not a model card."""


def locate(name: str | Path, files: Sequence[str] = ()) -> Path:
    """The local path of a source. The hub is asked only for what its cache lacks."""
    if not str(name).strip():
        raise InputError("A model's name is empty. Give a Hugging Face name or a path.")
    path = Path(name).expanduser()
    if path.exists():
        return path
    snapshot = _fetched(str(name), files)
    resolved(str(name), snapshot.name)
    return snapshot


def _fetched(name: str, files: Sequence[str]) -> Path:
    repository, pin = _on_hub(name)
    snapshot = _snapshot(repository, pin)
    if snapshot and _is_complete(snapshot, repository, files):
        return snapshot
    try:
        # Completing the cached commit keeps the fingerprint when the repository has moved on.
        return _download(repository, snapshot.name if snapshot else pin, files)
    except InputError:
        raise
    except Exception as error:  # The hub client raises errors of several unrelated libraries.
        if snapshot and not files and _looks_whole(snapshot, repository):
            say(f"Warning: using the cached {name}, without knowing whether it is complete.")
            return snapshot
        raise InputError(f"Could not download {repository}: {_why(error, name, pin)}.") from error


def is_at_hand(source: Source) -> bool:
    """Whether `locate` would find it without the network."""
    if Path(source.name).expanduser().exists():
        return True
    repository, pin = _on_hub(source.name)
    snapshot = _snapshot(repository, pin)
    return snapshot is not None and _is_complete(snapshot, repository, source.files)


def download_sizes(source: Source) -> dict[str, int]:
    """The bytes of each file that the cache lacks, if the user may have them. Fetches none."""
    from huggingface_hub import auth_check, model_info
    from huggingface_hub.errors import GatedRepoError

    repository, pin = _on_hub(source.name)
    snapshot = _snapshot(repository, pin)
    try:
        info = model_info(repository, revision=pin, files_metadata=True, timeout=20)
        if info.gated:
            auth_check(repository)
    except GatedRepoError as error:
        raise InputError(
            f"{repository} is gated. Accept its licence on Hugging Face and run `hf auth login`."
        ) from error
    except Exception as error:  # As in `locate`.
        if snapshot and not source.files and _looks_whole(snapshot, repository):
            return {}
        why = _why(error, source.name, pin)
        raise InputError(f"Could not find {repository}: {why}.") from error
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
    wanted = _wanted(repository, list(sizes), source.files)
    return {file: sizes[file] for file in wanted if not (snapshot and _holds(snapshot, [file]))}


def size(source: Source) -> int:
    """The bytes of a source's files."""
    return sum(f.stat().st_size for f in local_files(Source(str(locate(*source)), source.files)))


def fingerprint(source: Source) -> str:
    """What identifies a source's content wherever it lies: its hub commit, or a SHA-256."""
    path = locate(*source)
    if path.parent.name == "snapshots" and COMMIT.fullmatch(path.name):
        return path.name
    return digest_of(
        {file.relative_to(path).as_posix(): sha256_of(file) for file in local_files(source)}
    )


def cached_revision(name: str) -> str | None:
    """The commit that a hub name would load here, found without the network."""
    snapshot = _snapshot(name.partition("@")[0], revision_of(name))
    return snapshot.name if snapshot else None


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
        and (file.suffix != ".md" or isinstance(source, OwnFiles))
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


def _on_hub(name: str) -> tuple[str, str | None]:
    """The repository and revision that a name stands for, if it is not a path."""
    repository = name.partition("@")[0]
    if not _REPOSITORY.fullmatch(repository) or repository.endswith(_CHECKPOINT_SUFFIXES):
        if "://" in repository:
            raise InputError(f"Give {name} as owner/name, not as a web address.")
        raise InputError(f"There is no model at {Path(name).expanduser().absolute()}.")
    return repository, revision_of(name)


def _why(error: BaseException, name: str, revision: str | None) -> str:
    """Why the hub gave nothing, and what to do. Its client's own messages run to paragraphs."""
    from huggingface_hub import errors

    wanted = f"the revision {revision}" if revision else "its latest revision"
    match error:
        case errors.LocalEntryNotFoundError(__cause__=BaseException() as cause):
            return _why(cause, name, revision)
        case errors.GatedRepoError():
            return "it is gated, so accept its licence on Hugging Face and run `hf auth login`"
        case errors.RepositoryNotFoundError():
            return (
                "Hugging Face has no such model that you may read, and there is no folder "
                f"{Path(name).absolute()}"
            )
        case errors.RevisionNotFoundError():
            return f"Hugging Face does not have {wanted}, so name another as NAME@REVISION"
        case errors.HfHubHTTPError():
            return (
                f"Hugging Face answered {error.response.status_code} for {wanted}, so try again "
                "later, name another as NAME@REVISION, or give the path of a copy"
            )
        case errors.OfflineModeIsEnabled():
            return f"HF_HUB_OFFLINE is set, and the cache does not hold {wanted}"
        case OSError(filename=str() as file, strerror=str() as cause):
            return f"{file} cannot be written ({cause.lower()})"
    return (
        f"the connection to Hugging Face failed ({first_line(error).partition('. ')[0]}), so check "
        "the network and try again, or give the path of a copy"
    )


def _is_complete(snapshot: Path, repository: str, files: Sequence[str]) -> bool:
    wanted = files or _listed_files(repository, snapshot.name)
    return bool(wanted and _holds(snapshot, wanted))


def _model_files(names: Sequence[str]) -> list[str]:
    """Settings, tokenizer and, in each folder, safetensors weights or else PyTorch's."""
    paths = [PurePosixPath(name) for name in names if not _matches(name, _NEVER_READ)]
    safe = {path.parent for path in paths if path.suffix == ".safetensors"}
    return [
        str(path)
        for path in paths
        if (
            path.parent not in safe
            if fnmatch(path.name, "pytorch_model*.bin*")
            else _matches(path.name, [*_SMALL_FILES, "*.safetensors"])
        )
    ]


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _holds(snapshot: Path, files: Sequence[str]) -> bool:
    return all((snapshot / file).is_file() for file in files)


def _snapshot(repository: str, revision: str | None) -> Path | None:
    """The cache's folder for this revision, however little it holds."""
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            repository, revision=revision, local_files_only=True, ignore_patterns="*"
        )
    except (OSError, ValueError):
        return None
    return Path(folder)


def _listed_files(repository: str, commit: str) -> list[str] | None:
    """A model's files by the cache's listing, which tools that fetch single files do not leave.

    Without it a partial model can pass for whole: sentence-transformers, for one, takes a missing
    `modules.json` to mean plain mean pooling.
    """
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    try:
        return _model_files([f.path for f in get_cached_repo_tree(repository, revision=commit)])
    except CachedRepoTreeNotFoundError:
        return None


def _looks_whole(snapshot: Path, repository: str) -> bool:
    """Whether a snapshot that has no listing to check against has settings and weights."""
    return (
        _listed_files(repository, snapshot.name) is None
        and _holds(snapshot, ["config.json"])
        and any(file.suffix in _CHECKPOINT_SUFFIXES for file in snapshot.iterdir())
    )


def _wanted(repository: str, names: Sequence[str], files: Sequence[str]) -> Sequence[str]:
    """Which of a repository's files a source stands for."""
    wanted = files or _model_files(names)
    if absent := [file for file in wanted if file not in names]:
        raise InputError(f"{repository} on Hugging Face has no file {absent[0]}.")
    if not files and not any(file.endswith(_CHECKPOINT_SUFFIXES) for file in wanted):
        raise InputError(f"{repository} on Hugging Face has no safetensors or PyTorch weights.")
    return wanted


def _download(repository: str, revision: str | None, files: Sequence[str]) -> Path:
    from huggingface_hub import list_repo_files, snapshot_download

    wanted = _wanted(repository, list_repo_files(repository, revision=revision), files)
    patterns = [glob.escape(file) for file in wanted]
    snapshot = Path(snapshot_download(repository, revision=revision, allow_patterns=patterns))
    # When the connection drops, the client may hand back whatever the cache holds.
    if not _holds(snapshot, wanted):
        raise ConnectionError("the download was interrupted")
    return snapshot
