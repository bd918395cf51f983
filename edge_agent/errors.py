"""The error that users can mend themselves."""


class InputError(ValueError):
    """Bad input or configuration. The message is one line that names the cause."""
