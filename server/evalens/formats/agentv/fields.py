"""The kinds of value that AgentV's keys take. It turns nothing into text."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from evalens.model.fields import Amount
from evalens.model.shapes import Either, Mark, refuse
from evalens.syntax.values import as_text


def only_text(value: Any) -> Any:
    if isinstance(value, int | float):
        message = f"Put `{as_text(value)}` in quotes. AgentV needs text here, and otherwise drops what holds it."
        raise refuse(message)
    return value


def _filled(text: str) -> str:
    if not text:
        raise refuse("This is empty, so AgentV drops what holds it.", code="checks-nothing")
    return text


Prose = Annotated[str, BeforeValidator(only_text)]
Word = Annotated[Prose, AfterValidator(_filled)]
Words = Annotated[list[Word], Field(min_length=1)]
TargetName = Annotated[Word, Mark.TARGET]
Line = Annotated[Word | Words, Either("a line of text, or a list of a program and its arguments")]
Fraction = Annotated[Amount, Field(le=1)]
