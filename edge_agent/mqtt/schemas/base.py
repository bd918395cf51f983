"""The base class and field types of all messages."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field


class Message(BaseModel):
    """Readers ignore fields that they do not know, so version 1 can grow."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,  # or a child's code would reach the logs
        defer_build=True,
    )


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
"""A site, device or identifier: safe in a topic, an ACL and a file name."""

Label = Annotated[str, Field(max_length=200)]
Sentence = Annotated[str, Field(max_length=2000)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Age = Annotated[float, Field(gt=0, le=120)]
