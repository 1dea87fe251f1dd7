"""The kinds of values that flags take."""

import argparse
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError


def validated(annotation: Any) -> Callable[[str], object]:
    """An argparse type that says what is wrong with a value in pydantic's words."""

    def parse(text: str) -> object:
        try:
            return TypeAdapter(annotation).validate_python(text)
        except ValidationError as error:
            raise argparse.ArgumentTypeError(f"{text!r}: {error.errors()[0]['msg']}") from error

    return parse


positive_integer = validated(Annotated[int, Field(gt=0, lt=2**31)])
positive_number = validated(Annotated[float, Field(gt=0, allow_inf_nan=False)])
non_negative_number = validated(Annotated[float, Field(ge=0, allow_inf_nan=False)])
