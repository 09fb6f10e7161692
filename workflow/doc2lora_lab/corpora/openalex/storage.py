"""The disk or the S3 bucket that holds a snapshot, behind one of pyarrow's file systems."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from doc2lora_lab.errors import InputError, first_line

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow.fs import FileInfo, FileSystem

S3 = "s3://"
_REGION = "us-east-1"
# The client pauses longer after each attempt, so these outlast about a minute without a network.
_ATTEMPTS = 8


class Storage(NamedTuple):
    in_bucket: bool = False
    """If so, a path starts with the bucket's name."""
    endpoint: str | None = None

    def entries(self, folder: Path, recursive: bool = False) -> list["FileInfo"]:
        """There are none if there is no such folder."""
        from pyarrow.fs import FileSelector

        if not (self.in_bucket or folder.is_dir()):
            return []
        selector = FileSelector(self._name(folder), allow_not_found=True, recursive=recursive)
        try:
            return self._system().get_file_info(selector)
        except OSError as error:
            raise self.unreadable(folder, error) from error

    def open(self, path: Path) -> "pa.NativeFile":
        return self._system().open_input_file(self._name(path))

    def show(self, path: Path) -> str:
        return f"{S3 * self.in_bucket}{path}"

    def unreadable(self, path: Path, error: Exception) -> InputError:
        advice = (
            "Run again to go on from this part. If this machine has no network, set "
            "`openalex.partition` or `openalex.on_submit_host`."
            if self.in_bucket
            else "Download it again."
        )
        return InputError(f"{self.show(path)} cannot be read ({first_line(error)}). {advice}")

    def _name(self, path: Path) -> str:
        return (path if self.in_bucket else path.absolute()).as_posix()

    def _system(self) -> "FileSystem":
        from pyarrow.fs import LocalFileSystem

        return _s3(self.endpoint) if self.in_bucket else LocalFileSystem()


DISK = Storage()


@cache
def _s3(endpoint: str | None) -> "FileSystem":
    # OpenAlex may refuse a signed request, so no credentials are looked for, nor is a region.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    from pyarrow.fs import AwsStandardS3RetryStrategy, S3FileSystem

    return S3FileSystem(
        anonymous=True,
        region=_REGION,
        endpoint_override=endpoint,
        connect_timeout=10,
        request_timeout=60,
        retry_strategy=AwsStandardS3RetryStrategy(_ATTEMPTS),
    )
