"""The digest of each bucket's texts. Apart from the buckets, to be read without Arrow."""

from collections.abc import Mapping
from pathlib import Path

from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import write_json

FORMAT = 1
INDEX = "buckets.json"


def write_digests(folder: Path, digests: Mapping[str, str], papers: int) -> None:
    write_json(folder / INDEX, {"format": FORMAT, "digests": digests, "papers": papers})


def count_papers(folder: Path) -> int:
    return read_versioned(folder / INDEX, FORMAT)["papers"]


def read_digests(folder: Path, part: int = 0, parts: int = 1) -> dict[str, str]:
    """The digest of each non-empty bucket that falls to job `part` of `parts`."""
    digests = read_versioned(folder / INDEX, FORMAT)["digests"]
    return {bucket: digest for bucket, digest in digests.items() if int(bucket) % parts == part}
