"""The base of all specs, and a view of their types that validation, completion, hover and docs share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin

from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from evalens.syntax.spans import KeyPath

# Pydantic puts the branch of a union into an error's path. This prefix tells it from a key.
BRANCH = "\0"


class Spec(BaseModel):
    """Something that users write. Its docstring and its fields' descriptions are the docs that they see."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # The optional keys that its snippet starts with.
    usual: ClassVar[tuple[str, ...]] = ()


def key(description: str, example: Any, default: Any = None, **more: Any) -> Any:
    """A documented key. A default of `...` makes it required."""
    if isinstance(default, list | dict):
        return Field(default_factory=type(default), description=description, examples=[example], **more)
    return Field(default, description=description, examples=[example], **more)


def refuse(message: str, *at: str | int, code: str = "wrong-value") -> PydanticCustomError:
    """An error for a validator to raise. `at` leads from the validated value to the part that is wrong."""
    return PydanticCustomError("evalens", "{message}", {"message": message, "at": at, "code": code})


class Mark(Enum):
    """What a piece of text means to the rest of the project."""

    TEMPLATE = "template"
    CASES = "cases"
    ASSERTIONS = "assertions"
    TURNS = "turns"
    DATA = "data"
    CONTENT = "content"
    SCHEMA = "schema"
    FUNCTION = "function"
    FOLDER = "folder"
    CPP = "cpp"
    FILE = "file"
    TARGET = "target"
    LABEL = "label"


@dataclass(frozen=True)
class Either:
    """Marks a union whose member follows from the look of the value, so that errors name that member alone."""

    wants: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        shape, members = shape_of(source), _members(source)
        tags = {id(option): f"{BRANCH}{number}" for number, option in enumerate(shape.options)}

        def pick(value: Any) -> str | None:
            return tags.get(id(shape.pick(value)))

        return core_schema.tagged_union_schema(
            {tag: handler.generate_schema(member) for tag, member in zip(tags.values(), members, strict=True)},
            pick,
            custom_error_type="no_member",
            custom_error_message=self.wants,
        )


class Key(Struct, eq=False):
    name: str
    attribute: str
    shape: Shape
    info: FieldInfo


class Shape(Struct, eq=False):
    kind: Literal["any", "text", "number", "flag", "list", "map", "spec", "either"]
    mark: Mark | None = None
    # The values that it can take, where they are few.
    choices: tuple[Any, ...] = ()
    # For a list or a map.
    item: Shape | None = None
    spec: type[Spec] | None = None
    keys: dict[str, Key] = {}
    # For an either: its members, and those of them that have a `type`.
    options: list[Shape] = []
    types: dict[str, Shape] = {}
    has_marks: bool = False

    def pick(self, value: Any) -> Shape | None:
        """The member of an either that a value is meant as."""
        if self.kind != "either":
            return self
        if isinstance(value, dict):
            if self.types and "type" in value:
                return self.types.get(value["type"]) if isinstance(value["type"], str) else None
            return self._pick_mapping(value)
        if value is None:
            return None
        kinds = ("list",) if isinstance(value, list) else ("text", "number")
        return next((option for option in self.options if option.kind in kinds), None)

    def _pick_mapping(self, value: dict[str, Any]) -> Shape | None:
        untyped = [option for option in self.options if option.kind in ("spec", "map") and "type" not in option.keys]
        # A member with one key, such as `include`, is known by that key.
        known = next(
            (option for option in untyped if len(option.keys) == 1 and option.keys.keys() <= value.keys()), None
        )
        return known or (untyped[0] if untyped and not self.types else None)

    def child(self, step: str | int) -> Shape | None:
        if self.kind == "spec":
            return found.shape if (found := self.keys.get(str(step))) else None
        return self if self.kind == "any" else self.item

    def at(self, path: KeyPath, value: Any) -> tuple[Shape | None, Any]:
        """The shape at a path into `value`, with any either still open, and what `value` holds there."""
        shape: Shape | None = self
        for step in path:
            shape = shape.pick(value) if shape else None
            shape = shape.child(step) if shape else None
            try:
                value = value[step]
            except (LookupError, TypeError):
                value = None
        return shape, value

    def marked(self, value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Mark, str]]:
        """Each marked piece of text in a value. The value need not be valid."""
        shape = self.pick(value)
        if shape is None:
            return
        if isinstance(value, dict | list):
            for step, item in value.items() if isinstance(value, dict) else enumerate(value):
                if (child := shape.child(step)) and child.has_marks:
                    yield from child.marked(item, (*path, step))
        elif shape.mark and value is not None:
            yield path, shape.mark, str(value)


_SCALARS: dict[Any, Any] = {str: "text", int: "number", float: "number", Any: "any"}


def shape_of(annotation: Any, metadata: tuple[Any, ...] = ()) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return shape_of(arguments[0], (*metadata, *arguments[1:]))
    if origin in (Union, UnionType):
        options = [shape_of(member, metadata) for member in _members(annotation)]
        if len(options) == 1:
            return options[0]
        types = {
            name: option for option in options if "type" in option.keys for name in option.keys["type"].shape.choices
        }
        return Shape("either", options=options, types=types, has_marks=any(option.has_marks for option in options))
    if origin in (list, tuple, dict):
        item = shape_of(arguments[origin is dict])
        return Shape("map" if origin is dict else "list", item=item, has_marks=item.has_marks)
    if origin is Literal:
        return Shape("text", choices=arguments)
    if annotation is bool:
        return Shape("flag", choices=(True, False))
    if annotation not in _SCALARS:
        return _spec_shape(annotation)
    mark = next((item for item in metadata if isinstance(item, Mark)), None)
    return Shape(_SCALARS[annotation], mark, has_marks=mark is not None)


@cache
def _spec_shape(spec: type[Spec]) -> Shape:
    keys = {}
    # A spec's own keys come before those that it inherits, and `type` before all.
    for attribute in sorted(spec.model_fields, key=lambda name: (name != "type", _depth(spec, name))):
        info = spec.model_fields[attribute]
        name = info.alias or attribute
        keys[name] = Key(name, attribute, shape_of(info.annotation, tuple(info.metadata)), info)
    return Shape("spec", spec=spec, keys=keys, has_marks=any(one.shape.has_marks for one in keys.values()))


def _depth(spec: type[Spec], name: str) -> int:
    return next(depth for depth, base in enumerate(spec.__mro__) if name in getattr(base, "__annotations__", ()))


def _members(union: Any) -> list[Any]:
    return [member for member in get_args(union) if member is not NoneType]


@cache
def template_attributes(spec: type[Spec]) -> tuple[str, ...]:
    """The fields of a spec that are rendered before it is used."""

    def renders(shape: Shape) -> bool:
        inner = [*shape.options, *(one.shape for one in shape.keys.values()), *([shape.item] if shape.item else [])]
        return shape.mark is Mark.TEMPLATE or any(map(renders, inner))

    return tuple(one.attribute for one in _spec_shape(spec).keys.values() if renders(one.shape))
