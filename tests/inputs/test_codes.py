import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.mqtt.schemas.codes import new_code, parse_code


def test_a_code_may_be_typed_with_or_without_its_dashes():
    code = new_code()
    assert parse_code(code.replace("-", "")) == parse_code(f" {code.replace('-', ' ')}\n") == code


@given(st.integers(0, 11), st.integers(1, 9))
def test_any_wrong_digit_or_swap_is_caught(place, shift):
    digits = list("731789157779")
    wrong = [*digits[:place], str((int(digits[place]) + shift) % 10), *digits[place + 1 :]]
    swapped = [*digits[:place], *reversed(digits[place : place + 2]), *digits[place + 2 :]]
    assert parse_code("".join(digits))
    for typo in {"".join(wrong), "".join(swapped)} - {"".join(digits)}:
        with pytest.raises(ValueError, match="mistyped"):
            parse_code(typo)
