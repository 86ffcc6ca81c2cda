"""The kinds of value that keys take."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, Strict, WithJsonSchema
from pydantic_core import InitErrorDetails, ValidationError

from evalens.model.languages import path_error, pattern_error, read_number, schema_errors
from evalens.model.shapes import Mark, refuse
from evalens.model.templates import is_template
from evalens.syntax.values import Plain, as_text, typed


def _text(value: Any) -> Any:
    return as_text(value) if isinstance(value, (int, float)) else value


def _scalar(value: Any) -> Any:
    return value.value if isinstance(value, Plain) else value


def _whole(value: Any) -> Any:
    """Programs that have one kind of number write 12 as `12.0`."""
    value = _scalar(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _filled(text: str) -> str:
    if not text.strip():
        raise refuse("This cannot be empty.")
    return text


def _text_or_json(value: Any) -> Any:
    if value is None:
        return None
    return typed(value) if isinstance(value, (dict, list)) else str(_text(value))


def _reason(value: Any) -> Any:
    value = _scalar(value)
    if isinstance(value, bool):
        return "No reason was given." if value else None
    if not isinstance(text := _text(value), str):
        return text
    if text.strip().lower() in ("no", "off", "false", "none", "0", "0.0"):
        raise refuse(f"`{text}` would be taken as the reason. Write `false` with no quotes, or take this key out.")
    return text if text.strip() else None


def _checked(find_error: Callable[[str], str | None], code: str, rendered: bool = True) -> AfterValidator:
    """Text that must be valid in a small language. A template is checked once it has been rendered."""

    def check(text: str) -> str:
        if not (rendered and is_template(text)) and (error := find_error(text)):
            raise refuse(error, code=code)
        return text

    return AfterValidator(check)


def _number_error(text: str) -> str | None:
    return None if read_number(text) is not None else f"`{text}` is not a number. Write it like `1200.5` or `1,200.5`."


def _function_error(text: str) -> str | None:
    file, name = split_function(text)
    is_valid = file and all(part.isidentifier() for part in name.split("."))
    return None if is_valid else "Name a file or a module, and a function in it, as in `app.py:answer`."


def _schema(schema: Any) -> Any:
    errors = [
        InitErrorDetails(type=refuse(message, code="bad-schema"), loc=path, input=None)
        for path, message in schema_errors(schema)
    ]
    if errors:
        raise ValidationError.from_exception_data("schema", errors)
    return schema


def distinct(items: list[Any]) -> list[Any]:
    seen = set()
    for index, item in enumerate(items):
        if item in seen:
            raise refuse(f"`{item}` is given twice.", index)
        seen.add(item)
    return items


def split_function(reference: str) -> tuple[str, str]:
    """A function's file or module, and its name. The last colon splits them, so a drive letter is safe."""
    file, _, name = reference.rpartition(":")
    return file, name


_ANY_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})

Text = Annotated[str, BeforeValidator(_text), _ANY_SCALAR]
Name = Annotated[Text, AfterValidator(_filled)]
Template = Annotated[Text, Mark.TEMPLATE]
Reason = Annotated[str | None, BeforeValidator(_reason), WithJsonSchema({"type": ["string", "boolean", "null"]})]

Flag = Annotated[bool, Strict(), BeforeValidator(_scalar)]
Count = Annotated[int, Strict(), Field(ge=0), BeforeValidator(_whole)]
Positive = Annotated[int, Strict(), Field(ge=1), BeforeValidator(_whole)]
Amount = Annotated[float, Strict(), Field(ge=0), BeforeValidator(_scalar)]
Size = Annotated[float, Strict(), Field(gt=0), BeforeValidator(_scalar)]
Share = Annotated[float, Strict(), Field(gt=0, le=1), BeforeValidator(_scalar)]

Json = Annotated[Any, AfterValidator(typed)]
JsonTemplate = Annotated[Json, Mark.TEMPLATE]
# A list or a mapping is JSON, and anything else is text as it was typed.
Expected = Annotated[Any, AfterValidator(_text_or_json), Mark.TEMPLATE]

Pattern = Annotated[Template, _checked(pattern_error, "bad-pattern")]
JsonPath = Annotated[Text, _checked(path_error, "bad-path", rendered=False)]
JsonPathTemplate = Annotated[Template, _checked(path_error, "bad-path")]
JsonSchema = Annotated[Json, AfterValidator(_schema), WithJsonSchema({"type": "object"})]
Numeric = Annotated[Template, _checked(_number_error, "wrong-value")]
Function = Annotated[Text, _checked(_function_error, "wrong-value", rendered=False), Mark.FUNCTION]
Command = Annotated[list[Text], Field(min_length=1)]
Seeds = Annotated[list[Annotated[int, Strict()]], Field(min_length=1), AfterValidator(distinct)]
