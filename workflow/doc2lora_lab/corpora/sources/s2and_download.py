"""Files of S2AND's release, over plain HTTPS."""

from pathlib import Path

import httpx

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.progress import Progress
from doc2lora_lab.store.files import atomic

_MEGABYTE = 1 << 20


def download(url: str, destination: Path) -> None:
    """Fetch one file of the release. It appears under its name only when it is whole."""
    if destination.exists():
        return
    try:
        with (
            httpx.stream("GET", url, follow_redirects=True, timeout=60) as response,
            atomic(destination) as temporary,
            temporary.open("wb") as stream,
        ):
            response.raise_for_status()
            megabytes = -(-int(response.headers.get("content-length", 0)) // _MEGABYTE)
            progress = Progress(f"Downloading {destination.name} (MB)", megabytes)
            for chunk in response.iter_bytes(_MEGABYTE):
                stream.write(chunk)
                if megabytes:
                    progress.advance()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        refused = error.response if isinstance(error, httpx.HTTPStatusError) else None
        cause = f"{refused.status_code} {refused.reason_phrase}" if refused else first_line(error)
        raise InputError(
            f"Could not download {url} ({cause}). Check the network and run again, or fetch the "
            "subset on another machine and give its `folder`."
        ) from error
