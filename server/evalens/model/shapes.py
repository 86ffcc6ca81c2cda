"""The base of all specs, and a view of their types that validation, completion, hover and docs share."""

# Annotations are not postponed here: pydantic would evaluate those of `Spec` again for each subclass.
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from evalens.model.templates import is_template
from evalens.syntax.spans import KeyPath

_NO_PLUGINS = "PYDANTIC_DISABLE_PLUGINS"
_building = threading.RLock()


class Spec(BaseModel):
    """Something that users write. Its docstring and its fields' descriptions are the docs that they see."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, protected_namespaces=())

    # The optional keys that its snippet starts with.
    usual: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def model_construct(cls, _fields_set: set[str] | None = None, **values: Any) -> Self:
        """Takes only the names of fields. Pydantic's own copies each default, which frozen specs can share."""
        defaults, required = _defaults(cls)
        fields = defaults | values
        for name in required - values.keys():
            del fields[name]
        spec = cls.__new__(cls)
        spec.__setstate__(
            {
                "__dict__": fields,
                "__pydantic_fields_set__": set(values),
                "__pydantic_extra__": {} if cls.model_config.get("extra") == "allow" else None,
                "__pydantic_private__": None,
            }
        )
        return spec


@cache
def _defaults(spec: type[Spec]) -> tuple[dict[str, Any], set[str]]:
    """Every field in order, with its default, and the names of those that have none."""
    fields = spec.model_fields
    defaults = {name: info.get_default(call_default_factory=True) for name, info in fields.items()}
    return defaults, {name for name, info in fields.items() if info.is_required()}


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
        shape = shape_of(source)
        members = dict(zip(shape.options, _members(source), strict=True))

        # A file uses few of the members, and building them all would take longer than reading it.
        @cache
        def validator_of(option: Shape) -> Callable[[Any], Any]:
            return adapter_of(members[option]).validator.validate_python

        def validate(value: Any) -> Any:
            if (option := shape.pick(value)) is None:
                raise PydanticCustomError("no_member", "{wants}", {"wants": self.wants})
            return validator_of(option)(value)

        def json_schema(_: CoreSchema, writer: Any) -> dict[str, Any]:
            write = writer.generate_json_schema.generate_inner
            # Not `oneOf`: an empty mapping or a number can fit two members.
            return {"anyOf": [write(adapter_of(member).core_schema) for member in members.values()]}

        return core_schema.no_info_plain_validator_function(validate, metadata={"pydantic_js_functions": [json_schema]})


@cache
def adapter_of(annotation: Any) -> TypeAdapter[Any]:
    with _without_plugins():
        adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        adapter.rebuild()
    return adapter


@contextmanager
def _without_plugins() -> Iterator[None]:
    """One of the project's, such as a tracer, would be slow to load, and would be shown every file that is read."""
    with _building:
        before = os.environ.get(_NO_PLUGINS)
        os.environ[_NO_PLUGINS] = "1"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_NO_PLUGINS]
            else:
                os.environ[_NO_PLUGINS] = before


class Key(Struct, eq=False):
    name: str
    attribute: str
    shape: "Shape"
    info: FieldInfo


class Shape(Struct, eq=False):
    kind: Literal["any", "text", "number", "flag", "list", "map", "spec", "either"]
    mark: Mark | None = None
    # The values that it can take, where they are few.
    choices: tuple[Any, ...] = ()
    # For a list or a map.
    item: "Shape | None" = None
    spec: type[Spec] | None = None
    keys: dict[str, Key] = {}
    # There is a mark on it or inside it, and text that is put here has a mark other than TEMPLATE.
    has_marks: bool = False
    marks_text: bool = False
    # For an either: its members, and those of them that are known by their `type`, by their only key, such as
    # `include`, or else by being a "scalar", a "list" or a "mapping".
    options: list["Shape"] = []
    types: dict[str, "Shape"] = {}
    by_key: dict[str, "Shape"] = {}
    by_form: dict[str, "Shape"] = {}

    def pick(self, value: Any) -> "Shape | None":
        """The member of an either that a value is meant as."""
        if not self.options:
            return self
        if not isinstance(value, dict):
            return None if value is None else self.by_form.get("list" if isinstance(value, list) else "scalar")
        if self.types and "type" in value:
            return self.types.get(name) if isinstance(name := value["type"], str) else None
        for name, option in self.by_key.items():
            if name in value:
                return option
        return None if self.types else self.by_form.get("mapping")

    def child(self, step: str | int) -> "Shape | None":
        if self.kind == "spec":
            return found.shape if (found := self.keys.get(str(step))) else None
        return self if self.kind == "any" else self.item

    def at(self, path: KeyPath, value: Any) -> tuple["Shape | None", Any]:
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

    def marked(self, value: Any, path: KeyPath = ()) -> list[tuple[KeyPath, Mark, str]]:
        """Each marked piece of text in a value, which need not be valid. What only could be a template is left out."""
        if (shape := self.pick(value)) is None:
            return []
        if not isinstance(value, (dict, list)):
            if shape.mark is None or value is None or (shape.mark is Mark.TEMPLATE and not is_template(str(value))):
                return []
            return [(path, shape.mark, str(value))]
        found = []
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            child = shape.child(step)
            # Most values are plain text in a slot that takes a template, and this runs for every case.
            if child and child.has_marks and (child.marks_text or type(item) is not str or "{" in item):
                found += child.marked(item, (*path, step))
        return found


_FORMS = {"text": "scalar", "number": "scalar", "list": "list", "map": "mapping", "spec": "mapping"}
_SCALARS: dict[Any, Any] = {str: "text", int: "number", float: "number", Any: "any"}


def shape_of(annotation: Any, metadata: tuple[Any, ...] = ()) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return shape_of(arguments[0], (*metadata, *arguments[1:]))
    if origin in (Union, UnionType):
        options = [shape_of(member, metadata) for member in _members(annotation)]
        return options[0] if len(options) == 1 else _either(options)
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
    return Shape(_SCALARS[annotation], mark, has_marks=mark is not None, marks_text=mark not in (None, Mark.TEMPLATE))


def _either(options: list[Shape]) -> Shape:
    either = Shape("either", options=options, has_marks=any(option.has_marks for option in options))
    for option in options:
        either.marks_text |= option.marks_text
        if "type" in option.keys:
            either.types.update(dict.fromkeys(option.keys["type"].shape.choices, option))
        elif option.kind in _FORMS:
            either.by_form.setdefault(_FORMS[option.kind], option)
            if len(option.keys) == 1:
                either.by_key.setdefault(next(iter(option.keys)), option)
    return either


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
