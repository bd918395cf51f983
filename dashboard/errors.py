"""The one error that users are meant to read."""

import traceback


class Refused(Exception):
    """What was asked cannot be done. The message says why, and holds no child's name or code."""


def without_data(error: BaseException) -> str:
    """A traceback that is safe to log: an error's own text may quote a name or a code."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
