"""Gets the files that are read: from a local copy, or from the record's bundles."""

import hashlib
import shutil
import tarfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import httpx
from pydantic import BaseModel, ValidationError

from doc2lora_lab.corpora.sources.download import download
from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.paper.archive.files import write_index
from doc2lora_lab.paper.archive.manifest import FOLDER, Member, members
from doc2lora_lab.store.files import atomic, sha256_of

try:
    from backports import zstd
except ImportError:  # From Python 3.14 on, it is in the standard library.
    from compression import zstd  # type: ignore[no-redef]

_OTHERWISE = "fetch the bundle on another machine and give it as `archive.local_copy`"
# A bundle may have been packed before the authors renamed their folders.
_FORMER_FOLDERS = {
    "data/uncertainty/": "exps/2026-06-10-uncertainty/",
    "data/labels/": "exps/2026-06-11-baseline-trees/",
    "data/general_adapter/": "exps/2026-06-10-general-adapter/",
    "data/s2and/": "exps/2026-06-09-s2and/",
}


class _RecordFile(BaseModel):
    key: str
    checksum: str
    links: dict[str, str]


class _Record(BaseModel):
    files: list[_RecordFile]


def fetch(tier: str, url: str, local_copy: Path | None, manifest: Path, index: Path) -> None:
    """Write where each file lies. Nothing is fetched that is at hand."""
    wanted = members(tier, manifest)
    found = {name: FOLDER / name for name in wanted if _is_whole(FOLDER / name, wanted[name])}
    if missing := {name: member for name, member in wanted.items() if name not in found}:
        if local_copy:
            found |= _from_copy(local_copy, tier, missing)
        else:
            bundle = _downloaded(url, tier)
            found |= _extracted(bundle, missing)
            bundle.unlink()
    write_index(index, {name: (found[name], wanted[name].sha256) for name in wanted})


def _downloaded(url: str, tier: str) -> Path:
    try:
        answer = httpx.get(url, follow_redirects=True, timeout=60).raise_for_status()
        files = _Record.model_validate_json(answer.content).files
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(
            f"Could not read the archive's record ({first_line(error)}). Check the network and "
            f"`archive.url`, or {_OTHERWISE}."
        ) from error
    except ValidationError as error:
        raise InputError(f"{url} is not a record of Zenodo's API. Check `archive.url`.") from error
    start = f"doc2lora-{tier}.tar"
    if not (
        file := next((f for f in files if f.key.startswith(start) and "self" in f.links), None)
    ):
        raise InputError(f"{url} has no bundle whose name starts with {start}.")
    # Its compression is told from its content, so no name of the server's becomes a path.
    download(file.links["self"], bundle := FOLDER / f"{tier}.bundle", _OTHERWISE, resumable=True)
    with bundle.open("rb") as stream:
        md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if md5 != file.checksum.removeprefix("md5:"):
        bundle.unlink()
        raise InputError(
            f"The download of {file.key} does not have the checksum that its record gives, so it "
            "was deleted; run the same command again."
        )
    return bundle


def _from_copy(copy: Path, tier: str, wanted: Mapping[str, Member]) -> dict[str, Path]:
    if copy.is_file():
        return _extracted(copy, wanted)
    if bundle := next(copy.glob(f"doc2lora-{tier}.tar*"), None):
        return _extracted(bundle, wanted)
    found = {
        name: copy / path for path, name in _by_path(wanted).items() if (copy / path).is_file()
    }
    _require_all(copy, wanted, found)
    for name, path in found.items():
        if not _is_whole(path, wanted[name]):
            raise _differs(name, copy)
    return found


def _extracted(bundle: Path, wanted: Mapping[str, Member]) -> dict[str, Path]:
    """Only regular files are taken, and they are written under the manifest's own names."""
    names, found = _by_path(wanted), {}
    with bundle.open("rb") as raw:
        is_zstd = raw.peek(4)[:4] == b"\x28\xb5\x2f\xfd"
        try:
            with tarfile.open(fileobj=zstd.ZstdFile(raw) if is_zstd else raw, mode="r|*") as tar:
                for entry in tar:
                    name = names.get(PurePosixPath(entry.name).as_posix())
                    if name and entry.isfile():
                        found[name] = _written(tar, entry, name, wanted[name], bundle)
        except (tarfile.TarError, zstd.ZstdError, zlib.error, EOFError) as error:
            raise InputError(
                f"{bundle} is cut short, or is no bundle ({first_line(error)}); fetch it again."
            ) from error
    _require_all(bundle, wanted, found)
    return found


def _written(
    tar: tarfile.TarFile, entry: tarfile.TarInfo, name: str, member: Member, bundle: Path
) -> Path:
    if entry.size != member.size or not (content := tar.extractfile(entry)):
        raise _differs(name, bundle)
    with atomic(FOLDER / name) as temporary:
        with temporary.open("wb") as stream:
            shutil.copyfileobj(content, stream)
        if not _is_whole(temporary, member):
            raise _differs(name, bundle)
    return FOLDER / name


def _by_path(wanted: Mapping[str, Member]) -> dict[str, str]:
    """The manifest's name for each path under which a wanted file may lie."""
    return {
        name.replace(now, former, 1) if name.startswith(now) else name: name
        for name in wanted
        for now, former in _FORMER_FOLDERS.items()
    }


def _is_whole(path: Path, member: Member) -> bool:
    return path.is_file() and (path.stat().st_size, sha256_of(path)) == member


def _require_all(source: Path, wanted: Mapping[str, Member], found: Mapping[str, Path]) -> None:
    if absent := [name for name in wanted if name not in found]:
        more = f" and {len(absent) - 1} more of the archive's files" if absent[1:] else ""
        raise InputError(f"{source} lacks {absent[0]}{more}.")


def _differs(name: str, source: Path) -> InputError:
    return InputError(
        f"{name} in {source} does not have the expected checksum; if the authors have replaced "
        "it, give their data/ARTIFACTS.tsv as `archive.manifest`."
    )
