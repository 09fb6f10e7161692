"""The one kind of failure that is the user's to fix."""


class InputError(ValueError):
    """A file, setting or download is wrong. Commands print the message without a traceback."""
