"""What the commands share in the way they print."""

import json
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")


def print_json(line: dict[str, Any]) -> None:
    click.echo(json.dumps(line, allow_nan=False))


def printable(text: str) -> str:
    """Keep text from a file or a message from steering the terminal."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from taking a CSV cell for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
