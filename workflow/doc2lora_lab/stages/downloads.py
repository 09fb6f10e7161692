"""Downloads that take a job for each file, and so import no reader."""

from pathlib import Path

from doc2lora_lab.corpora.sources.download import download


def s2and(url: str, subset: str, file: Path) -> None:
    otherwise = "fetch the subset on another machine and give its `folder`"
    download(f"{url.rstrip('/')}/{subset}/{file.name}", file, otherwise)
