"""Validates a value against its models, and puts each error into plain words at its own place."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from evalens.model.shapes import Shape, adapter_of, shape_of
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import as_text, column_key, read_scalar

_WANTS = {
    "string_type": "text",
    "bool_type": "`true` or `false`",
    "int_type": "a whole number",
    "float_type": "a number",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}
_BOUNDS = {
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "{ge:g} or more",
    "less_than_equal": "{le:g} or less",
}
# What people call things in other tools, where no spelling is close to ours.
_OTHER_WORDS = {
    "tests": "cases",
    "providers": "target",
    "provider": "target",
    "name": "id",
    "prompt": "input",
    "question": "input",
    "messages": "input",
    "ideal": "expected",
    "answer": "expected",
    "checks": "assert",
    "schema": "value",
    "pattern": "value",
    "rubric": "value",
    "criteria": "value",
    "threshold": "min_score",
    "arguments": "args",
    "llm-rubric": "judge",
    "matches": "regex",
    "exact": "equals",
    "cli": "command",
    "exec": "command",
}


class Checker:
    def __init__(self, annotation: Any, noun: str) -> None:
        self.annotation = annotation
        self.noun = noun

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.annotation)

    @cached_property
    def validate(self) -> Callable[[Any], Any]:
        """Gives the spec of a value that is known to be valid."""
        return adapter_of(self.annotation).validator.validate_python

    def check(self, value: Any) -> tuple[Any, list[Finding]]:
        """The spec, or None and every reason why not."""
        try:
            return self.validate(value), []
        except ValidationError as error:
            found = [self._explain(one, value) for one in error.errors(include_url=False)]
        return None, without_misspelt(found)

    def _explain(self, error: ErrorDetails, root: Any) -> Finding:
        path = error["loc"]
        kind, context, value = error["type"], error.get("ctx", {}), error["input"]
        subject = self._subject(path)
        if kind == "evalens":
            return Finding(context["code"], context["message"], (*path, *context["at"]))
        if kind in ("extra_forbidden", "missing"):
            shape, holder = self.shape.at(path[:-1], root)
            shape = shape.pick(holder) if shape else None
            assert shape is not None
            if kind == "extra_forbidden":
                return _unknown_key(path, [name for name in shape.keys if name not in holder], shape)
            what = (shape.keys[str(path[-1])].info.description or "").split(". ")[0].rstrip(".")
            message = f"`{path[-1]}` is missing: {what[:1].lower()}{what[1:]}."
            return Finding("missing-key", message, path[:-1], "first line", fix=str(path[-1]))
        shape = self.shape.at(path, root)[0]
        if kind == "no_member" and shape and shape.types and isinstance(value, dict):
            return _wrong_type(path, value, shape)
        if kind == "literal_error" and shape:
            return _not_one_of("wrong-value", f"{subject} cannot be {_describe(value)}.", path, value, shape.choices)
        if kind in _BOUNDS:
            return Finding("wrong-value", f"{subject} must be {_BOUNDS[kind].format(**context)}.", path)
        if kind == "too_short":
            return Finding("wrong-value", f"{subject} is empty, and needs at least one item.", path)
        if kind == "string_unicode":
            return Finding("wrong-value", f"{subject} has half of a surrogate pair, which is no character.", path)
        wants = error["msg"] if kind == "no_member" else _WANTS.get(kind, "something else")
        if value is None:
            return Finding("wrong-value", f"{subject} has no value. It takes {wants}.", path)
        is_quoted = (
            type(value) is str and read_scalar(value) != value and kind in ("bool_type", "int_type", "float_type")
        )
        advice = " Take off its quotes." if is_quoted else ""
        return Finding("wrong-value", f"{subject} must be {wants}, not {_describe(value)}.{advice}", path)

    def _subject(self, path: KeyPath) -> str:
        name = next((step for step in reversed(path) if isinstance(step, str)), None)
        if name is None:
            return self.noun
        return f"`{name}`" if name == path[-1] else f"An item of `{name}`"


def without_misspelt(findings: list[Finding]) -> list[Finding]:
    """A key that is misspelt is not also missing."""
    meant = {(*one.path[:-1], one.fix) for one in findings if one.code == "unknown-key"}
    return [one for one in findings if one.code != "missing-key" or (*one.path, one.fix) not in meant]


def nearest(word: str, choices: Iterable[str], by_start: bool = True) -> str | None:
    from rapidfuzz.distance import OSA

    folded = {column_key(choice): choice for choice in choices}
    wanted = column_key(word[:100])
    if (other := _OTHER_WORDS.get(word)) in folded.values() and wanted not in folded:
        return other
    best = min(folded, key=lambda choice: OSA.distance(wanted, choice), default=None)
    if best is not None and OSA.distance(wanted, best) <= max(1, len(wanted) // 3):
        return folded[best]
    # `asertions` for `assert`, or `expected_output` for `expected`.
    starts = [one for one in folded if len(one) > 3 and OSA.distance(wanted[: len(one)], one) <= len(one) // 3]
    return folded[max(starts, key=len)] if starts and by_start else None


def did_you_mean(fix: str | None) -> str:
    """A sentence to add to a message, or ""."""
    return f" Did you mean `{fix}`?" if fix else ""


def suggest(word: str, choices: Iterable[str], listing: str) -> tuple[str, str]:
    """The nearest right word or "", and a sentence that offers it or else lists the choices."""
    choices = list(choices)
    if best := nearest(word, choices):
        return best, did_you_mean(best)
    shown = ", ".join(f"`{choice}`" for choice in choices[:30] if not choice.startswith("not-"))
    return "", f" {listing} {shown}." if choices else ""


def _unknown_key(path: KeyPath, unused: list[str], shape: Shape) -> Finding:
    if len(shape.keys) == 1 and not unused:
        return Finding("unknown-key", f"`{next(iter(shape.keys))}` stands alone, with no `{path[-1]}`.", path, "key")
    fix, advice = suggest(str(path[-1]), unused, "The keys that fit here are")
    return Finding("unknown-key", f"Unknown key `{path[-1]}`.{advice}", path, "key", fix=fix)


def _wrong_type(path: KeyPath, value: dict[str, Any], shape: Shape) -> Finding:
    if value.get("type") is not None:
        return _not_one_of(
            "unknown-type", f"Unknown type `{as_text(value['type'])}`.", (*path, "type"), value["type"], shape.types
        )
    openers = ["type", *(name for option in shape.options if "type" not in option.keys for name in option.keys)]
    for written in value:
        if written != "type" and (fix := nearest(written, openers)):
            return Finding(
                "unknown-key", f"Unknown key `{written}`. Did you mean `{fix}`?", (*path, written), "key", fix=fix
            )
    example = next((name for name in value if name in shape.types), None)
    advice = (
        f" Write `type: {example}`, and its `value` on the next line."
        if example
        else suggest("", shape.types, "The types are")[1]
    )
    return Finding("missing-key", f"This needs a `type`.{advice}", path, "first line")


def _not_one_of(code: str, opening: str, path: KeyPath, value: Any, choices: Iterable[str]) -> Finding:
    fix, advice = suggest(as_text(value), choices, "The choices are")
    return Finding(code, opening + advice, path, fix=fix)


def _describe(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = as_text(value)
    # Longer text could be a key that was put in the wrong place.
    if isinstance(value, str) and (len(text) > 15 or "\n" in text):
        return "this text"
    if value in (None, ""):
        return "empty"
    return f"the text `{text}`" if type(value) is str else f"`{text}`"
