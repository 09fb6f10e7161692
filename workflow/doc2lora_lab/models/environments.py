"""Virtual environments for the libraries that cannot share ours, built from `envs/NAME.txt`."""

import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import say
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.store.files import sha256_of, write_text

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
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not _is_complete(folder):
                _install(requirements, folder)
    return folder / "bin" / "python"


def _folder(requirements: Path) -> Path:
    version = f"py{sys.version_info.major}.{sys.version_info.minor}"
    return _location() / f"{requirements.stem}-{version}-{sha256_of(requirements)[:16]}"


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
    install = ["pip", "--python", str(folder), "install", "--no-compile", "-r", str(requirements)]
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
    write_text(folder / _COMPLETE, "")
