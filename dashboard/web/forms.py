"""Fields that several forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask_wtf import FlaskForm
from wtforms import DateField, StringField, TextAreaField
from wtforms.validators import DataRequired, Length, Optional

from dashboard.errors import Refused
from dashboard.text import one_line, paragraphs


def line(label: str, longest: int, *checks: Any, required: bool = False, **options: Any) -> Any:
    needed = [DataRequired("Fill this in.")] if required else []
    validators = [*needed, Length(max=longest), *checks]
    return StringField(label, validators, filters=[lambda text: one_line(text or "")], **options)


def lines(label: str, longest: int, **options: Any) -> Any:
    filters = [lambda text: paragraphs(text or "")]
    return TextAreaField(label, [Length(max=longest)], filters=filters, **options)


def optional_date(label: str, **options: Any) -> Any:
    return DateField(label, [Optional()], **options)


@contextmanager
def refusals_on(form: FlaskForm) -> Iterator[None]:
    """Show a refusal above the form, which keeps what was typed."""
    try:
        yield
    except Refused as refusal:
        form.form_errors.append(str(refusal))
