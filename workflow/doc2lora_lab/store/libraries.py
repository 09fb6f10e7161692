"""The installed versions of the libraries behind an import. Nothing is imported to find them."""

import importlib.util
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

# These fetch, lock, schedule or print. Upgrading one cannot move a number.
_PLUMBING = {
    *("certifi", "doc2lora-lab", "filelock", "httpx", "huggingface-hub", "openai", "packaging"),
    *("pip", "psutil", "requests", "rich", "setuptools", "snakemake", "tenacity", "tqdm", "typer"),
}


def libraries_behind(module: str) -> frozenset[str]:
    """As `name==version`: the library that has the module, and all that this one requires."""
    top = module.split(".")[0]
    return _behind(top) if top and top not in sys.stdlib_module_names else frozenset()


@cache
def _behind(top: str) -> frozenset[str]:
    found, pending = dict[str, str](), _distributions_of(top)
    while pending:
        name = canonicalize_name(pending.pop())
        if name not in found and name not in _PLUMBING and (installed := _installed(name)):
            found[name] = installed[0]
            pending += installed[1]
    return frozenset(f"{name}=={version}" for name, version in found.items())


def _distributions_of(top: str) -> list[str]:
    if (name := canonicalize_name(top)) in _PLUMBING or _installed(name):
        return [name]
    # This search reads every library's file list, so it is only for names that differ.
    with suppress(ImportError, ValueError):
        if importlib.util.find_spec(top):
            return list(_by_module().get(top, []))
    return []


_by_module = cache(metadata.packages_distributions)


@cache
def _installed(name: str) -> tuple[str, list[str]] | None:
    """Its version, and the names of what it requires without any extra."""
    try:
        fields = metadata.metadata(name)
    except metadata.PackageNotFoundError:
        return None
    required = []
    for line in fields.get_all("Requires-Dist") or []:
        with suppress(InvalidRequirement):
            if "extra ==" not in line:
                wanted = Requirement(line)
                required += [wanted.name] if not wanted.marker or wanted.marker.evaluate() else []
    return fields["Version"], required
