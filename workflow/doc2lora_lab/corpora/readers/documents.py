"""One document in a text file."""

import re
import unicodedata
from pathlib import Path

from doc2lora_lab.errors import InputError

_MAX_CHARACTERS = 1_000_000
# Terminal colours, control characters, zero-width spaces and halves of surrogate pairs.
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")


def read_text_file(path: Path) -> str:
    """Its lines are kept. Other white space is collapsed, as in a table's cells."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give one document as a text file.")
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(_MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text or text.startswith("%PDF-"):
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text in that encoding.")
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{path} is over 1 MB. Give one document as a text file.")
    if not (text := INVISIBLE.sub("", text).strip()):
        raise InputError(f"{path} is empty. Write a document into it.")
    lines = (" ".join(line.split()) for line in text.splitlines())
    return unicodedata.normalize("NFC", "\n".join(lines))
