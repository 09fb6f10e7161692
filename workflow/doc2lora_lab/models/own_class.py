"""Finds, builds and calls a class in the user's own file."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.resources import WORKDIR
from doc2lora_lab.store.files import digest_of


def source_file(reference: str) -> Path:
    """The file of `module:Class` or `path/to/file.py:Class`, found without running it."""
    where, _ = _split(reference)
    if where.endswith(".py"):
        path = (WORKDIR.get() / Path(where).expanduser()).absolute()
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        return path
    _search_in(WORKDIR.get().absolute())
    try:
        spec = importlib.util.find_spec(where)
    except ImportError:
        spec = None
    if spec is None or not spec.has_location or spec.origin is None:
        raise InputError(
            f"There is no module {where}, installed or in {WORKDIR.get().absolute()}. "
            "Name a file as path/to/file.py:Class."
        )
    return Path(spec.origin)


def build(reference: str, options: Mapping[str, Any]) -> Any:
    """`Class(**options)`."""
    (where, name), path = _split(reference), source_file(reference)
    with _naming_failures(f"Importing {where}", path):
        module = _run(path) if where.endswith(".py") else importlib.import_module(where)
    make = getattr(module, name, None)
    if not callable(make):
        raise InputError(f"{where} has no class named {name}.")
    try:
        inspect.signature(make).bind(**options)
    except TypeError as error:
        raise InputError(f"The options do not fit {reference}: {error}.") from error
    with _naming_failures(reference, path):
        return make(**options)


def call(model: Any, reference: str, name: str, *arguments: Any, **optional: Any) -> Any:
    """Calls the model's method of this name, with those optional arguments that it names."""
    method = getattr(model, name)
    named = inspect.signature(method).parameters
    given = {key: value for key, value in optional.items() if key in named and value is not None}
    file = getattr(sys.modules.get(type(model).__module__), "__file__", None)
    with _naming_failures(f"{reference}.{name}", Path(file or "")):
        return method(*arguments, **given)


@contextmanager
def _naming_failures(what: str, file: Path) -> Iterator[None]:
    """A job prints one line of an error, so that line says where in the user's file it arose."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == file]
        place = f" at line {lines[-1]} of {file.name}" if lines else ""
        kind, said = type(error).__name__, first_line(error).rstrip(".")
        raise InputError(f"{what} raised {kind}{place}{f': {said}' * (said != kind)}.") from error


def _split(reference: str) -> tuple[str, str]:
    where, _, name = (part.strip() for part in reference.rpartition(":"))
    if not (where and name.isidentifier()):
        raise InputError(f"Write {reference!r} as module:Class or path/to/file.py:Class.")
    return where, name


def _run(path: Path) -> ModuleType:
    _search_in(path.parent)
    # A name of its own, so that a file called `tokenizers.py` hides no library.
    module = ModuleType(f"own_class_{digest_of(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Not through Python's bytecode cache, which misses an edit of the same size and second.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
