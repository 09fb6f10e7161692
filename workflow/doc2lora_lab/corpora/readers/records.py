"""JSON records from bulk files, decoded only as far as a typed description asks."""

from typing import TypeVar

import msgspec

from doc2lora_lab.errors import InputError

# A paper with 15,000 authors, at a kilobyte or two each, stays well below this.
MAX_RECORD_BYTES = 128 * 2**20

_T = TypeVar("_T")


class BadRecord(ValueError):
    """One record cannot be used. `reason` is shared by its kind, and the message has the detail."""

    def __init__(self, reason: str, detail: object = "") -> None:
        super().__init__(str(detail)[:200])
        self.reason = reason

    def at(self, location: str) -> str:
        return f"{location}: {self}" if str(self) else location


def decode(decoder: "msgspec.json.Decoder[_T]", data: bytes | str | msgspec.Raw) -> _T:
    try:
        return decoder.decode(data)
    except msgspec.ValidationError as error:
        raise BadRecord("a field is missing or malformed", error) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadRecord("not JSON", error) from None
    except RecursionError:
        raise BadRecord("nested too deeply") from None


def check_size(size: int, where: str, limit: int = MAX_RECORD_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{where} is over the limit of {limit // 2**20:,} MiB. "
            "It is damaged or of another format: download it again."
        )
