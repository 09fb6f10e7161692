"""Where the files of an S2AND subset are. Planning the workflow needs this, and no reader."""

from pathlib import Path

VECTORS = "specter.pickle"


def parts(vectors: bool) -> list[str]:
    """What follows `SUBSET_` in the names of the release's files."""
    return ["papers.json", "signatures.json", "clusters.json", *[VECTORS] * vectors]


def find_files(folder: Path, subset: str, vectors: bool) -> dict[str, Path]:
    """The parts that are there, given the release's folder or the subset's own."""
    found = {}
    for part in parts(vectors):
        names = [f"{subset}_{part}", part]
        names += [f"{name}.gz" for name in names if part != VECTORS]
        paths = [parent / name for parent in (folder / subset, folder) for name in names]
        if path := next(filter(Path.is_file, paths), None):
            found[part] = path
    return found
