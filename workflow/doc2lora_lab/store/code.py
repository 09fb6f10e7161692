"""Digests of code: the syntax trees of a module and all that it imports, and libraries' versions.

Comments, docstrings, layout, the installation's place and the version of Python are not in them.
Nothing is imported to find them.
"""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.resources import PACKAGE, WORKDIR
from doc2lora_lab.store.files import digest_of
from doc2lora_lab.store.libraries import libraries_behind

# Its modules import every kind of model, so only the definitions that a step uses count.
_SETTINGS = f"{PACKAGE.name}.settings."
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class _Tree(NamedTuple):
    digest: str
    imports: list[str]
    """The dotted names of modules and of their members. Relative ones keep their leading dots."""


def code_digest(module: str, settings: Any = None) -> str:
    """The digest of a module of this package, and of the code of every model in the settings.

    A model is an object with `outside_code`. Its code is its class and all that the class uses.
    """
    if not _file_of(module, PACKAGE.parent):
        raise ModuleNotFoundError(module)
    digests = set(_in_package(module))
    for model in _models_in(settings):
        for own in type(model).__mro__:
            if own.__module__.startswith(_SETTINGS):
                digests |= _in_package(f"{own.__module__}.{own.__name__}", is_model=True)
        for entry in model.outside_code():
            digests |= _outside(entry)
    return digest_of(sorted(digests))[:16]


def pin_loaded_code() -> None:
    """Reads the loaded modules now, so that an edit during the job cannot change its digests."""
    for name, module in list(sys.modules.items()):
        if name.split(".")[0] == PACKAGE.name and module.__file__:
            _source(Path(module.__file__).resolve())


@cache
def _source(file: Path) -> bytes:
    return file.read_bytes()


def _models_in(value: Any) -> Iterator[Any]:
    if hasattr(value, "outside_code"):
        yield value
    if hasattr(value, "model_fields_set"):
        value = vars(value)
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _models_in(item)


@cache
def _in_package(start: str, is_model: bool = False) -> frozenset[str]:
    """The digests of a module or a model's class, and of all that it imports."""
    digests, seen, pending = set[str](), set[str](), [start]
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            digests |= libraries_behind(name)
            if tree := _tree_of(name, is_model and name == start):
                digests.add(f"{name} {tree.digest}")
                pending += tree.imports
    return frozenset(digests)


@cache
def _tree_of(name: str, is_model: bool) -> _Tree | None:
    """Of one of this package's modules, or of one definition under settings/."""
    if not name.startswith(_SETTINGS):
        file = _file_of(name, PACKAGE.parent) if name.split(".")[0] == PACKAGE.name else None
        return _parsed(_source(file)) if file else None
    module, _, own = name.rpartition(".")
    if not (node := (defined := _definitions(module)).get(own)):
        return None
    used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} & defined.keys()
    if isinstance(node, ast.Assign) and "discriminator=" in ast.unparse(node):
        return None  # It only lists the kinds that a config may name.
    if isinstance(node, ast.ClassDef) and not is_model:
        # A model's class counts only for the jobs that are given that model.
        if module.startswith(f"{_SETTINGS}models."):
            return None
        # The values of its fields are in the stamp, so a new setting outdates no other job.
        logic = [each for each in node.body if not _is_field(each)]
        tree = _tree([*logic, *map(ast.Expr, node.bases)])
    else:
        tree = _tree([node])
    return _Tree(tree.digest, [*tree.imports, *(f"{module}.{each}" for each in used)])


def _is_field(node: ast.stmt) -> bool:
    return isinstance(node, ast.AnnAssign) and "ClassVar" not in ast.unparse(node.annotation)


@cache
def _definitions(module: str) -> dict[str, ast.stmt]:
    """By name, the statement that defines or imports it at the top of a module."""
    file, found = _file_of(module, PACKAGE.parent), dict[str, ast.stmt]()
    for node in ast.parse(_source(file)).body if file else ():
        match node:
            case ast.ImportFrom():
                found |= {
                    a.asname or a.name: ast.ImportFrom(node.module, [a], 0) for a in node.names
                }
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                found[name] = node
            case ast.Assign() | ast.AnnAssign():
                names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
                found |= {each.id: node for each in names if isinstance(each.ctx, ast.Store)}
    return found


def _outside(entry: Path | str) -> set[str]:
    """The digests of a user's file or module, and of what it imports from its folder or package.

    A folder is the `site-packages` of another Python, and stands for the libraries in it.
    """
    if isinstance(entry, Path) and entry.is_dir():
        return {library.name for library in entry.glob("*.dist-info")}
    roots = [WORKDIR.get().absolute(), *([entry.parent] if isinstance(entry, Path) else [])]
    followed = {PACKAGE.name, str(entry).split(".")[0]}
    pending = [entry] if isinstance(entry, Path) else _located(entry, roots, followed)
    found: dict[Path, str] = {}
    libraries = set[str]() if isinstance(entry, Path) else set(libraries_behind(entry))
    while pending:
        if (file := pending.pop()) in found or not file.is_file():
            continue
        tree = _parsed(file.read_bytes())
        found[file] = f"{file.name} {tree.digest}"
        for name in tree.imports:
            if level := len(name) - len(name.lstrip(".")):
                pending += _files_along(name[level:], file.parents[:level][-1])
            else:
                pending += _located(name, roots, followed)
                libraries |= libraries_behind(name)
    return {*found.values(), *libraries}


def _located(name: str, roots: Sequence[Path], followed: set[str]) -> list[Path]:
    if (top := name.split(".")[0]) in sys.stdlib_module_names:
        return []
    files = [file for root in roots for file in _files_along(name, root)]
    with suppress(ImportError, ValueError):
        if not files and (spec := importlib.util.find_spec(top)):
            for place in map(Path, spec.submodule_search_locations or [spec.origin or ""]):
                if top in followed or _LIBRARY_FOLDERS.isdisjoint(place.parts):
                    files += _files_along(name, place.parent)
    return files


def _files_along(name: str, root: Path) -> Iterator[Path]:
    """Importing `a.b` runs `a` first."""
    parts = name.split(".")
    names = (".".join(parts[: count + 1]) for count in range(len(parts)))
    return filter(None, (_file_of(name, root) for name in names))


def _file_of(name: str, root: Path) -> Path | None:
    path = root.joinpath(*name.split("."))
    # Some file systems ignore case, and would take the class `Points` for the module `points`.
    files = [path / "__init__.py", Path(f"{path}.py")]
    return next((f for f in files if f.is_file() and f in f.parent.iterdir()), None)


@cache
def _parsed(source: bytes) -> _Tree:
    try:
        return _tree(ast.parse(source).body)
    except (SyntaxError, ValueError):
        # A list of requirements, or a mistake that the job will report.
        return _Tree(hashlib.sha256(source).hexdigest(), [])


def _tree(statements: Sequence[ast.stmt]) -> _Tree:
    words: list[str] = []
    imports: list[str] = []

    def visit(node: Any) -> None:
        kind: type = type(node)
        if kind is ast.Name:
            words.append(node.id)
        elif kind is list:
            for item in node:
                visit(item)
        elif kind is ast.Constant:
            words.append(ascii([node.value]))
        elif kind is ast.If and getattr(node.test, "id", "") == "TYPE_CHECKING":
            visit(node.orelse)
        elif not hasattr(node, "_fields"):
            words.append(ascii(node))
        elif not (kind is ast.Expr and type(node.value) is ast.Constant):
            if kind is ast.Import or kind is ast.ImportFrom:
                imports.extend(_imported(node))
            words.append(f"({kind.__name__}")
            # Unlike `ast.dump`, this leaves out the empty fields that each Python adds.
            for field in node._fields:
                if field != "ctx" and (value := getattr(node, field, None)):
                    words.append(f"{field}=")
                    visit(value)
            words.append(")")

    visit(list(statements))
    return _Tree(hashlib.sha256(" ".join(words).encode()).hexdigest(), imports)


def _imported(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    origin = "." * node.level + (node.module or "")
    prefix = f"{origin}." if node.module else origin
    return [origin, *(prefix + alias.name for alias in node.names)]
