"""The one kind of failure that is the user's to fix."""


class InputError(ValueError):
    """A file, setting or download is wrong. Commands print the message without a traceback."""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, to quote in a one-line message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
