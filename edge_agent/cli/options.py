"""Options that several commands share."""

import math
from pathlib import Path

import click


def _years(_context: click.Context, _option: click.Parameter, typed: str | None) -> float | None:
    """Take 6.5, 6,5 or an SLP's 6;6."""
    if typed is None:
        return None
    years, _, months = typed.replace(",", ".").partition(";")
    try:
        age = float(years) + int(months or 0) / 12 if 0 <= int(months or 0) < 12 else math.nan
    except ValueError:
        age = math.nan
    if not 0 < age <= 120:
        raise click.BadParameter(f"{typed!r} is not an age in years, such as 7 or 6.5")
    return round(age, 2)


age_option = click.option("--age", metavar="YEARS", callback=_years, help="The child's age.")
config_option = click.option("--config", type=Path, help="A TOML file of settings.")
model_option = click.option(
    "--model",
    multiple=True,
    metavar="BUNDLE",
    help="A shipped bundle's name or a bundle's folder. Give it again for more; the first decides.",
)
words_option = click.option(
    "--words", metavar="LIST", help="A word list's file or name, or words with commas between them."
)
