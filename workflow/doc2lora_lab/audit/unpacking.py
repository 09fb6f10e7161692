"""Unpacks a bundle, which may come from anyone, into a run that builds from it."""

import contextlib
import hashlib
import json
import re
import shutil
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any

import yaml

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.experiments.retrieval.results import ESTIMATES
from doc2lora_lab.report.outline import TARGETS
from doc2lora_lab.runner.bundled import (
    CONFIG,
    CREDIT,
    FOLDERS,
    FORMAT,
    MANIFEST,
    SUMMARIES,
    refuse_superseded,
)
from doc2lora_lab.runner.checksums import contents
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.runner.provenance import record_path, write_record
from doc2lora_lab.runner.runs import REPORT
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.store.files import read_json, sha256_of, write_json, write_text

MAX_BYTES = 50 * 10**9
MAX_FILES = 100_000
_MAX_MANIFEST_BYTES = 32 * 2**20
_PART = r"/\w[\w.-]{0,200}"
_NAME = re.compile(
    rf"({'|'.join([*FOLDERS, SUMMARIES])})({_PART}){{1,8}}\.(json|parquet)|{re.escape(CREDIT)}"
)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, AttributeError)
_DAMAGE_TOO = (json.JSONDecodeError, UnicodeDecodeError, RuntimeError)


def unpack(archive: Path, workdir: Path) -> Path:
    """Returns the bundle's config file, relative to `workdir`. A failure leaves nothing behind."""
    if not archive.is_file():
        raise InputError(f"There is no file {archive}.")
    try:
        with zipfile.ZipFile(archive) as bundle:
            manifest = _manifest(bundle, archive)
            refuse_superseded(manifest["config"], archive)
            config = manifest["config"] | {"from_bundle": True}
            run = Path(RESULTS, load_settings(config).name)
            _extract(bundle, manifest, config, workdir / run)
    except (*_DAMAGE, *_DAMAGE_TOO) as error:
        raise InputError(
            f"{archive} is damaged, or is no bundle ({first_line(error)}). Get it again."
        ) from error

    job = {"step": "bundle.unpack", "settings": {"sha256": sha256_of(archive)}}
    with contextlib.chdir(workdir):
        written = [run / name for name in [*manifest["files"], MANIFEST]]
        outputs = {path.as_posix(): contents(path) for path in _with_folders_whole(written)}
        write_record(record_path(run, [run]), job | {"inputs": {}, "files": {}}, outputs)
    return run / CONFIG


def targets(run: Path) -> list[str]:
    """The targets that an unpacked bundle can build. Empty if it can build them all."""
    builds = read_json(run / MANIFEST).get("builds", [])
    return [] if REPORT in builds else [name for name in TARGETS if name in builds]


def _manifest(bundle: zipfile.ZipFile, archive: Path) -> dict[str, Any]:
    """Makes every check that needs no unpacking. zipfile reads no more than a declared size."""
    members = bundle.infolist()
    if (
        len(members) > MAX_FILES
        or sum(member.file_size for member in members) > MAX_BYTES
        or bundle.getinfo(MANIFEST).file_size > _MAX_MANIFEST_BYTES
    ):
        raise InputError(
            f"{archive} is larger than any bundle: the limits are {MAX_FILES:,} files and "
            f"{MAX_BYTES / 1e9:g} GB unpacked."
        )
    # With other methods of compression, one read could expand without limit.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise zipfile.BadZipFile("it is compressed in another way")
    with bundle.open(MANIFEST) as stream:
        manifest = json.loads(stream.read(_MAX_MANIFEST_BYTES))
    if manifest["format"] > FORMAT:
        raise InputError(f"{archive} was written by a newer doc2lora-lab. Upgrade to read it.")
    for name in manifest["files"]:
        if not _NAME.fullmatch(name):
            raise InputError(f"{archive} names the file {name!r}, which no bundle holds.")
    if sorted(bundle.namelist()) != sorted([*manifest["files"], MANIFEST]):
        raise zipfile.BadZipFile("its files are not those that it lists")
    return manifest


def _extract(
    bundle: zipfile.ZipFile, manifest: dict[str, Any], config: dict[str, Any], run: Path
) -> None:
    if run.exists():
        raise InputError(f"{run} exists. Move it, or unpack into another --workdir.")
    run.parent.mkdir(parents=True, exist_ok=True)
    needed = sum(member.file_size for member in bundle.infolist())
    if needed > shutil.disk_usage(run.parent).free:
        raise InputError(f"The bundle needs {needed / 1e9:.1f} GB, which {run.parent} lacks.")
    partial = run.with_name(f".partial-{uuid.uuid4().hex[:8]}-{run.name}")
    try:
        for name, sha256 in manifest["files"].items():
            if _copy(bundle, name, partial / name) != sha256:
                raise zipfile.BadZipFile(f"{name} fails its checksum")
        write_json(partial / MANIFEST, manifest)
        write_text(partial / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        partial.rename(run)
    except (FileExistsError, NotADirectoryError) as error:
        raise zipfile.BadZipFile("two of its files have one place") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _copy(bundle: zipfile.ZipFile, name: str, target: Path) -> str:
    """Always as a plain file, whatever the member's mode. Returns its SHA-256."""
    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with bundle.open(name) as source, target.open("xb") as stream:
        while chunk := source.read(2**20):
            digest.update(chunk)
            stream.write(chunk)
    return digest.hexdigest()


def _with_folders_whole(files: list[Path]) -> list[Path]:
    """A method's benchmark scores are read as one folder, so they are recorded as one."""
    folders = {path.parent for path in files if path.name == ESTIMATES}
    return [*sorted(folders), *(path for path in files if path.parent not in folders)]
