"""Downloads that take a job for each file, and so import no reader."""

from pathlib import Path

from doc2lora_lab.corpora.sources.s2and_download import download


def s2and(url: str, subset: str, file: Path) -> None:
    download(f"{url.rstrip('/')}/{subset}/{file.name}", file)
