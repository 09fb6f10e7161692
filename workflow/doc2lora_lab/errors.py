"""The one kind of failure that is the user's to fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or download is wrong. Commands print the message without a traceback."""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, to quote in a one-line message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """For the Snakefile and its steps, which have no command around them to print the message."""
    try:
        yield
    except InputError as error:
        raise SystemExit(f"Error: {error}") from error
