"""The error that users can mend themselves."""


class InputError(ValueError):
    """Bad input or configuration. The message is one line that names the cause."""


def missing_extra(needed: str, extra: str) -> str:
    return (
        f"this needs {needed}, from the '{extra}' extra: in a checkout of speechscreen, "
        f'run pip install ".[{extra}]"'
    )
