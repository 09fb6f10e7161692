"""Virtual environments for the libraries that cannot share ours, built from `envs/NAME.txt`.

They borrow this Python's torch, which is the build that the user chose for their GPUs.
"""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import say
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.store.files import digest_of, sha256_of, write_text
from doc2lora_lab.store.leases import exclusive

LOCATION_VARIABLE = "DOC2LORA_LAB_ENVIRONMENTS"
_COMPLETE = "complete"


def interpreter(name: str, python: str | Path | None = None) -> Path:
    """The Python that runs a worker: the user's own, or its environment's, built if absent."""
    if python is None:
        return build(workflow_root() / "envs" / f"{name}.txt")
    # Not resolved: a virtual environment's Python is a link, and only works under that name.
    path = Path(python).expanduser().absolute()
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise InputError(
            f"There is no Python at {path}. Give the interpreter itself, as in ENV/bin/python."
        )
    return path


def state(name: str, python: str | Path | None = None) -> str:
    """What `interpreter` would do, in words."""
    if python is not None:
        return f"runs in {interpreter(name, python)}"
    folder = _folder(workflow_root() / "envs" / f"{name}.txt")
    return f"{'runs in' if _is_complete(folder) else 'the run will build'} {folder}"


def build(requirements: Path) -> Path:
    """The Python of an environment that holds these requirements. Each is built once."""
    folder = _folder(requirements)
    if not _is_complete(folder):
        with exclusive(folder.parent, f".{folder.name}"):
            if not _is_complete(folder):
                _install(requirements, folder)
    return folder / "bin" / "python"


def _folder(requirements: Path) -> Path:
    version = f"py{sys.version_info.major}.{sys.version_info.minor}"
    torch = metadata.distribution("torch")
    key = digest_of([sha256_of(requirements), torch.version, str(torch.locate_file(""))])
    return _location() / f"{requirements.stem}-{version}-{key[:16]}"


def _is_complete(folder: Path) -> bool:
    # The link dangles once the interpreter that the environment was made from is gone.
    return (folder / _COMPLETE).exists() and (folder / "bin" / "python").exists()


def _location() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    chosen = os.environ.get(LOCATION_VARIABLE) or cache / "doc2lora-lab" / "environments"
    return Path(chosen).expanduser().absolute()


def isolated_variables() -> dict[str, str]:
    """Our environment variables, less those that would show another Python our packages."""
    return {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}


def _install(requirements: Path, folder: Path) -> None:
    say(f"Building the {requirements.stem} environment in {folder}. This happens once.")
    log = Path(f"{folder}.log")
    # Environments cannot be renamed, so it is built in place and marked complete at the end.
    # Our own pip fills it, because some distributions ship Python without ensurepip.
    create = ["venv", "--clear", "--without-pip", str(folder)]
    install = ["pip", "--python", str(folder), "install", "--no-compile", "--no-deps"]
    install += ["-r", str(requirements)]
    (folder / _COMPLETE).unlink(missing_ok=True)
    with log.open("wb") as stream:
        for arguments in (create, install):
            command = [sys.executable, "-m", *arguments]
            if subprocess.call(command, stdout=stream, stderr=stream, env=isolated_variables()):
                raise InputError(
                    f"Could not build the {requirements.stem} environment; {log} says why. It "
                    f"needs the network and disk space (${LOCATION_VARIABLE} moves it). Or "
                    f"install {requirements} yourself and give that interpreter as `python`."
                )
    _lend_torch(folder, requirements)
    write_text(folder / _COMPLETE, "")


def _lend_torch(folder: Path, requirements: Path) -> None:
    """Links to torch, and to what it needs that the environment has not pinned itself."""
    pinned = re.findall(r"^([\w.-]+)==", requirements.read_text("utf-8"), re.MULTILINE)
    seen, pending = {(canonicalize_name(name), "") for name in pinned}, [("torch", "")]
    lent: dict[str, Path] = {}
    while pending:
        name, extra = pending.pop()
        if (canonicalize_name(name), extra) in seen:
            continue
        seen.add((canonicalize_name(name), extra))
        for found in list(metadata.distributions(name=name))[:1]:
            # conda's packages may come without a list of their files.
            tops = {file.parts[0] for file in found.files or []} or {name, *_top_level(found)}
            lent |= {top: Path(str(found.locate_file(top))) for top in tops - {"..", "__pycache__"}}
            for needed in map(Requirement, found.requires or []):
                if not needed.marker or needed.marker.evaluate({"extra": extra}):
                    pending += [(needed.name, each) for each in ["", *needed.extras]]
    # In a folder of their own, so that nothing installed later writes through a link.
    (links := folder / "lent").mkdir()
    for top, target in lent.items():
        (links / top).symlink_to(target)
    (packages,) = folder.glob("lib/python*/site-packages")
    write_text(packages / "lent.pth", f"{links}\n")


def _top_level(distribution: metadata.Distribution) -> list[str]:
    return (distribution.read_text("top_level.txt") or "").split()
